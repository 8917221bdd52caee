"""Takes the old text of an edited message out of what agents remember."""

import html
import re

from airc_core.database import Transaction
from airc_room.domain.messages import Kind, Message, source_of
from airc_room.prompts.transcript import QUOTED_CHARS, quote
from airc_room.store import Store, routing
from airc_room.text import excerpt

_TELLING_WORD = re.compile(r"\w{6,}")
"""Long enough that finding it in a tool call is no chance."""


async def revise(store: Store, tx: Transaction, old: Message, new: Message) -> None:
    if old.kind is Kind.NOTICE or old.text in new.text:
        return
    await store.history.revise(tx, source_of(old.id), _forms(old, new))
    if old.turn:
        await store.history.revise(tx, old.turn.key, [(old.text, new.text)])
    removed = [word for word in _TELLING_WORD.findall(old.text) if word not in new.text]
    for turn in await routing.turns_of(tx, old) if removed else ():
        await store.history.forget_steps(
            tx, str(old.thread_id), turn.persona, source_of(old.id), holding=removed
        )
    await store.scrubber.mark(tx)


async def forget_files(store: Store, tx: Transaction, message: Message) -> None:
    """Whatever quotes the message may hold a file of it that is gone."""
    await store.history.revise(tx, source_of(message.id), [])
    for turn in await routing.turns_of(tx, message):
        await store.history.forget_steps(
            tx, str(message.thread_id), turn.persona, source_of(message.id)
        )
    await store.scrubber.mark(tx)


def _forms(old: Message, new: Message) -> list[tuple[str, str]]:
    """Each way in which a prompt quotes a message, before and after."""

    def forms(message: Message) -> list[str]:
        text = quote(message.text)
        replied_to = html.escape(excerpt(message.full_text, QUOTED_CHARS))
        return [f">{text}</msg>", f">{text}\n", f': {replied_to}"']

    return list(zip(forms(old), forms(new), strict=True))
