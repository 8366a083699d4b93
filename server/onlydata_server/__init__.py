"""The ways in: thin adapters over one set of operations."""
