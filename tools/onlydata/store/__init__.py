"""Connections, the embedded PostgreSQL and migrations."""
