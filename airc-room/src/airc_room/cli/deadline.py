"""Bounds how long a room takes to close."""

import os
import threading

_SECONDS = 3


def exit_at_the_latest(status: int) -> None:
    """A thread that imports can't be cancelled, and a room is safe to cut off."""
    timer = threading.Timer(_SECONDS, os._exit, [status])
    timer.daemon = True
    timer.start()
