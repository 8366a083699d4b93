"""Our table of business types, and the ways to find a company in it."""
