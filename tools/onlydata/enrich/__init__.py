"""Enrichment: the queue, its workers, and the models that turn a domain into a profile."""
