"""The web page, the HTTP API and the MCP door. FastAPI loads only once web is on."""
