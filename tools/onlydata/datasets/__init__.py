"""Datasets: definitions, taxonomies and metrics."""
