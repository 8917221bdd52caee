"""Which thread of a space an announcement goes to."""

from airc_room.messages import LOCAL, Thread
from airc_room.room import Room

MAIN = "main"
"""The key of a flat space's one thread, and of the console's first."""


class _Threaded(set[str]):
    pass


def open_threads_in(room: Room, transport: str) -> None:
    """Say, in `build_transport`, that announcements get threads of their own there.

    Until then, each space of a transport is flat: all goes to its thread `MAIN`.
    """
    (room.parts.get(_Threaded) or room.parts.add(_Threaded())).add(transport)


async def thread_for(
    room: Room, space: str, title: str, shared_key: str, own_key: str
) -> Thread:
    is_threaded = space.partition(":")[0] in (room.parts.get(_Threaded) or ())
    if is_threaded or (space == LOCAL and shared_key):
        return await room.open_thread(title, space=space, key=shared_key or own_key)
    return await room.open_thread(MAIN, space=space, key=MAIN)
