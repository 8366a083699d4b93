"""Deciding which records describe the same entity."""
