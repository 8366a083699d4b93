"""Each operation once. MCP and the command line are thin adapters over these."""
