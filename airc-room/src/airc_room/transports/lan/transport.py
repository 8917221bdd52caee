"""A built-in plugin: the `lan` kind of transport."""

from airc_core.errors import SetupError
from airc_room import Config, Room, Store
from airc_room.transports.lan.lan import Lan
from lanchat import LanError
from lanchat.addresses import parse_url
from lanchat.identity import Nick

PLUGIN_API_VERSION = 1


def build_transport(cfg: Config, room: Room, store: Store, kind: str) -> Lan:
    try:
        if cfg.lanchat.nick:
            Nick.parse(cfg.lanchat.nick)
        for url in cfg.lanchat.peers:
            parse_url(url)
    except LanError as error:
        raise SetupError(f"[lanchat]: {error}") from error
    return room.parts.add(Lan(room, cfg.lanchat, is_on=True))
