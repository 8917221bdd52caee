"""One redaction from start to end, in the room's process or beside it."""

import asyncio
import secrets
from contextlib import suppress
from pathlib import Path

from airc_core import paths
from airc_core.supervision import finish_in_thread
from airc_room import Config, Store
from airc_room.features.redaction import databases
from airc_room.features.redaction.files import Files
from airc_room.features.redaction.messages import redact_messages
from airc_room.features.redaction.outcome import Outcome
from airc_room.features.redaction.secret import Secret
from airc_room.plugins.host import PluginHost
from airc_room.store.lock import is_locked
from airc_room.store.tables import columns_of
from bus.location import is_server

NAMESPACE, LATEST = "redaction", "latest"
"""A value in `Store.state` that changes with each redaction."""
_TURN_SECONDS = 60
_ROUNDS = 4
_DONE_ELSEWHERE = {
    "messages.text",
    "messages.sender",
    "attachments",
    "passages",
    "vectors",
    "migrations",
}
"""Messages and their files are edited, and the search index follows from that."""


async def redact(
    store: Store, config: Config, plugins: PluginHost, secret: Secret
) -> Outcome:
    outcome = Outcome()
    for redactor in plugins.redactors():
        findings = await redactor(store, secret)
        outcome.done += findings.done
        outcome.left.update(findings.left)
    for rounds_left in reversed(range(_ROUNDS)):
        pending = await store.work.under_way()
        if not await _in_database(store, secret, outcome):
            break
        # What is under way has read the secret, and may still write it down.
        pending |= await store.work.under_way()
        if not (pending and is_locked(store.db.path)):
            break
        if not (rounds_left and await _have_ended(store, pending)):
            outcome.left.add("what turns that still run will write (run this again)")
            break
    bus = None
    if is_server(config.bus.url):
        outcome.left.add("the NATS server's streams (not searched)")
    else:
        bus = Path(config.bus.url or paths.data_dir() / "bus").expanduser()
    files = Files(secret, outcome)
    await asyncio.to_thread(files.redact, store.db.path, plugins.folders(), bus)
    await store.db.write(store.scrubber.mark)
    store.scrubber.start()
    await store.scrubber.wait()
    if await store.scrubber.is_due():
        outcome.left.add(f"{store.db.path}-wal (in use; run this again)")
    return outcome


async def _in_database(store: Store, secret: Secret, outcome: Outcome) -> bool:
    """Whether anything was found."""
    edits = await redact_messages(store, secret, outcome)
    states = {name: words for t in store.tables for name, words in t.states.items()}
    declared = databases.Declared(columns_of(store.tables), states)
    count, left = await finish_in_thread(
        databases.sweep, store.db.path, secret, declared, _DONE_ELSEWHERE
    )
    outcome.records += count
    outcome.left.update(f"{store.db.path} ({place})" for place in left)
    await store.db.write(store.scrubber.mark)  # So that agents reload their history.
    store.history.revision += 1
    await store.state(NAMESPACE).set(LATEST, secrets.token_hex(8))
    return bool(edits or count)


async def _have_ended(store: Store, pending: set[int]) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(_TURN_SECONDS):
            while pending & await store.work.under_way():
                await asyncio.sleep(0.2)
            return True
    return False
