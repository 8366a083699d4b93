"""The library's only network code."""
