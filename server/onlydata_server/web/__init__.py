"""The HTTP server: MCP, the REST API and the pages, all over the same operations."""
