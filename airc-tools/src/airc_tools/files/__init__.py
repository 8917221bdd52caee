"""The file tools. They run in the server itself, confined by `Workspace`."""
