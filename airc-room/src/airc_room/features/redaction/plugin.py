"""The hooks of redaction."""

from dataclasses import replace

from airc_room import Config, Right, Room, Store
from airc_room.commands import Caller, Command
from airc_room.features.redaction.secret import Secret
from airc_room.features.redaction.service import NAMESPACE, redact
from airc_room.features.redaction.watcher import Watcher
from airc_room.plugins import Subcommand, Tables
from airc_room.plugins.host import PluginHost

PLUGIN_API_VERSION = 1


def build_tables() -> list[Tables]:
    return [Tables("redaction", {}, states={NAMESPACE: ""})]


def build_subcommands() -> list[Subcommand]:
    text = "remove a string, such as a password, from all that airc stores"
    return [
        Subcommand("redact", text, f"{__package__}.subcommand", uses="--config --db")
    ]


def build_hooks(cfg: Config, room: Room) -> "_Hooks":
    return _Hooks(Watcher(room))


class _Hooks:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def aux_services(self, cfg: Config, room: Room, store: Store) -> list[Watcher]:
        return [self._watcher]

    def build_commands(self, cfg: Config, room: Room) -> list[Command]:
        async def run(caller: Caller, argument: str) -> str:
            """Remove a string, such as a password, from all that airc stores."""
            caller.require(Right.REDACT)
            secret, plugins = Secret(argument), PluginHost(cfg.model_copy())
            await self._watcher.catch_up()
            outcome = await redact(room.store, cfg, plugins, secret)
            await self._watcher.catch_up()
            for line in outcome.done:
                room.report(line)
            # On a chat service, the whole channel reads the answer.
            is_private = caller.can(Right.OPERATE) and caller.thread.is_local
            return outcome.for_operator() if is_private else outcome.for_admin()

        return [replace(Command.of("redact <text>", run), is_secret=True)]
