"""The `airc` command. Each subcommand is a module, imported when it is used."""
