"""The MCP server: operations as tools, skills as prompts."""
