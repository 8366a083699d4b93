"""What people do about their own profiles: claims, sessions and the co-op feed."""
