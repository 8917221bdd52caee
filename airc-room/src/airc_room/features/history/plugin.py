"""The hooks of import and export."""

from airc_room.plugins import Subcommand

PLUGIN_API_VERSION = 1


def build_subcommands() -> list[Subcommand]:
    return [
        Subcommand(
            "import",
            "add history from JSON lines or a Slack export",
            f"{__package__}.import_command",
            uses="--config --db",
        ),
        Subcommand(
            "export",
            "print the history as JSON lines or Markdown",
            f"{__package__}.export_command",
            prints_json=True,
            json_help="",  # JSON is its default.
            uses="--db",
        ),
    ]
