"""A chat room that people share with expert agents."""

from airc_room.messages import Kind, Message, Thread
from airc_room.room import Room
from airc_room.transports.base import Transport

__all__ = ["Kind", "Message", "Room", "Thread", "Transport"]
