"""Files in and out, and the one path by which rows become entities."""
