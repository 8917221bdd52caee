"""LAN chat as a transport. `lanchat` itself is imported only once LAN is on."""

from airc_room.transports.lan.lan import Conversation, Lan, LanChanged, Receipt

__all__ = ["Conversation", "Lan", "LanChanged", "Receipt"]
