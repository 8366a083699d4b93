"""Pure functions that say when two spellings mean the same thing."""
