"""Coding tools as a stdio MCP server. Its interface is the `airc-tools` command."""
