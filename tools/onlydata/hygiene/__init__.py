"""Axioms, drift and repairs."""
