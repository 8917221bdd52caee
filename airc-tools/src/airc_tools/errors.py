"""The one error that clients see."""


class RefusedError(Exception):
    """Says why something was not done, and what to try next."""
