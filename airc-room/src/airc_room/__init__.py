"""A chat room that people share with expert agents."""

from airc_room.config import Config
from airc_room.messages import Kind, Message, Thread
from airc_room.room import Room
from airc_room.store import Store
from airc_room.transports.base import Transport

__all__ = ["Config", "Kind", "Message", "Room", "Store", "Thread", "Transport"]
