"""The door by which apps, and airc's own optional features, enter the room."""

from airc_room.plugins.contract import PLUGIN_API_VERSION, FollowUp, Hooks, Service

__all__ = ["PLUGIN_API_VERSION", "FollowUp", "Hooks", "Service"]
