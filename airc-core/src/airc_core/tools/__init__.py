"""Tools from MCP servers and from this process, and who may use which."""
