"""Runs a discovery skill with Claude against the MCP tools."""
