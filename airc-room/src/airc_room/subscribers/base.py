"""What a subscriber is."""

from typing import Protocol


class Subscriber(Protocol):
    name: str

    async def run(self) -> None:
        """Post events with `Room.post`. It is restarted if it raises."""
