"""What can go wrong, for the user and for a peer."""


class LanError(Exception):
    """Its text names the cause and the fix."""


class Refusal(Exception):
    """A request that gets an HTTP error."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status
