"""Peer-to-peer chat on the LAN, for people and their agents."""

from lanchat.errors import LanError
from lanchat.node import Node
from lanchat.records import File, Message, Peer, Status
from lanchat.settings import Settings

__all__ = ["File", "LanError", "Message", "Node", "Peer", "Settings", "Status"]
