"""The shell tool: its sandbox, its limits, and running one command."""
