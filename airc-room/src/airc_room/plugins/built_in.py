"""airc's own plugins. Each is imported late, and only if it is needed."""

TRANSPORTS: dict[str, str] = {}
"""`[transport] kind` -> module. All its hooks apply while that kind is on."""

FEATURES = [
    "airc_room.subscribers.feeds",
    "airc_room.timers.tools",
]
"""Modules whose hooks always apply. They are imported along with LangChain."""
