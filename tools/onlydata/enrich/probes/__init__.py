"""What sites and DNS say about a domain. Every answer is present, absent or unknown."""
