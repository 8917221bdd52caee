"""Changes to the log within one transaction. Their events wait for the commit."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from pathvalidate import sanitize_filename

from airc_core import AircError
from airc_core.database import Transaction
from airc_room.domain.changes import ChangeKind
from airc_room.domain.errors import NotFoundError
from airc_room.domain.events import (
    Decided,
    Deleted,
    Edited,
    Event,
    Finished,
    Logged,
    Posted,
    Reacted,
    Resumed,
)
from airc_room.domain.messages import (
    DELETED,
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_MESSAGE_BYTES,
    Attachment,
    Decision,
    ExternalId,
    File,
    Kind,
    Message,
    Reaction,
    Thread,
    Turn,
)
from airc_room.room.people import People
from airc_room.room.revision import forget_files, revise
from airc_room.store import Store, changes, routing, waits, work, writes
from airc_room.store.external_ids import ExternalIds
from airc_room.store.log import Log
from airc_room.store.threads import find_thread
from airc_room.text import inert, storable

_LONGEST_TITLE = 200
_MOST_REACTIONS = 500
_LONGEST_EMOJI = 64
"""A joined emoji has a dozen code points, and a service's own may be a `:name:`."""


class Writer:
    def __init__(self, store: Store, people: People, tx: Transaction) -> None:
        self.tx = tx
        """For a component's own rows, which then commit along with the message."""
        self.events: list[Event] = []
        self._store = store
        self._people = people
        self._messages = Log(tx)

    async def thread(self, thread_id: int) -> Thread:
        if thread := await find_thread(self.tx, thread_id):
            return thread
        raise NotFoundError(f"There is no thread {thread_id}.")

    async def post(
        self,
        draft: Message,
        files: Sequence[File] = (),
        external_id: ExternalId | None = None,
    ) -> Message:
        """Store `draft` under a new id. A repeat gives the first post."""
        text = _checked_text(draft.text, has_files=bool(files))
        if len(files) > MAX_FILES:
            raise AircError(f"A message can hold at most {MAX_FILES} files.")
        thread = await self.thread(draft.thread_id)
        if thread.space == DELETED:  # Such as the last words of a job that ran there.
            return replace(draft, text="", is_deleted=True)
        if draft.turn and (known := await self._messages.outcome(draft.turn)):
            return known
        if draft.key and (known := await self._messages.by_key(draft.key)):
            if draft.turn is None:
                return known
            draft = replace(draft, key=None)  # No other post can suppress an outcome.
        draft = await self._linked(draft)
        awaited = await self._waits_for(draft)
        if awaited and (question := await self._messages.get(awaited[0][2])):
            draft = replace(draft, routing=question.routing)
        draft = replace(
            draft, sender=storable(draft.sender), text=text, ts=draft.ts or time.time()
        )
        message_id = await writes.insert(self.tx, draft)
        if external_id:
            await ExternalIds(self.tx).add(message_id, external_id)
        message = replace(
            draft,
            id=message_id,
            exchange=draft.exchange or message_id,
            attachments=tuple([await self.attach(message_id, f) for f in files]),
        )
        self.events += [Posted(message), Logged(thread.space)]
        if draft.turn:
            await self.finish(draft.turn)
        for asker, wait, _ in () if draft.turn else awaited:
            await self.resume(asker, wait)
        return message

    async def decide(
        self,
        message: Message,
        decision: Decision,
        turns: int,
        *,
        parent: Turn | None = None,
    ) -> None:
        """Open the decision's turns, and add `turns` to its exchange's count."""
        if await routing.decide(
            self.tx, message, decision, turns, parent or message.turn
        ):
            self.events.append(Decided(message, decision))

    async def finish(self, turn: Turn) -> None:
        """Close a turn, and resume whoever has asked it. Its outcome does that too."""
        if await work.close(self.tx, turn):
            self.events.append(Finished(turn))
        for asker, wait, _ in await waits.for_answers_of(
            self.tx, turn.thread_id, turn.persona, turn.trigger
        ):
            await self.resume(asker, wait)

    async def resume(self, turn: Turn, wait: waits.Wait) -> None:
        """End one wait of a turn. Once it has no other, the turn runs again."""
        await waits.end(self.tx, turn, wait)
        self.events.append(Resumed(turn))

    async def attach(self, message_id: int, file: File) -> Attachment:
        """Store a file with a message, under a name that is safe on any disk."""
        name = _stored_name(file.name)
        if len(file.data) > MAX_FILE_BYTES:
            raise AircError(f"A file can hold at most 10 MB. {name} was not sent.")
        stored = await writes.attach(self.tx, message_id, replace(file, name=name))
        return Attachment(stored, name, len(file.data))

    async def keep_files(self, message_id: int, names: Sequence[str], via: str) -> None:
        """Purge its other files, also from agents' history. They read its text anew."""
        message, kept = await self._message(message_id), [*map(_stored_name, names)]
        gone = []
        for file in message.attachments:
            if file.name in kept:
                kept.remove(file.name)
            else:
                gone.append(file.id)
        if len(gone) == len(message.attachments) and not message.text:
            await self.delete(message, via=via)
        elif gone:
            for file_id in gone:
                await self.tx.all("DELETE FROM attachments WHERE id = ?", file_id)
            await forget_files(self._store, self.tx, message)
            await self._log(ChangeKind.EDIT, message, via)

    async def edit(self, message_id: int, text: str, *, via: str = "") -> Message:
        message = await self._message(message_id)
        text = _checked_text(text, has_files=bool(message.attachments))
        if text == message.text:
            return message
        await writes.set_text(self.tx, message.id, text)
        edited = await self._log(ChangeKind.EDIT, message, via)
        await revise(self._store, self.tx, message, edited)
        return edited

    async def react(self, message_id: int, reaction: Reaction, *, on: bool) -> Message:
        """A person has each emoji on a message once, whichever account they use."""
        message, emoji = await self._message(message_id), reaction.emoji.strip()
        if not 0 < len(emoji) <= _LONGEST_EMOJI or inert(storable(emoji)) != emoji:
            raise AircError("A reaction is one emoji.")
        accounts = self._people.find(reaction.account, reaction.sender).accounts
        own = [
            r
            for r in message.reactions
            if r.emoji == emoji
            and (r.account in accounts if r.account else r.sender == reaction.sender)
        ]
        if on == bool(own):
            return message
        if not on:
            await writes.remove_reaction(self.tx, message.id, own[0])
        elif len(message.reactions) < _MOST_REACTIONS:
            added = replace(reaction, emoji=emoji, sender=storable(reaction.sender))
            await writes.add_reaction(self.tx, message.id, added)
        else:
            raise AircError(f"A message can have at most {_MOST_REACTIONS} reactions.")
        return await self._log(ChangeKind.REACT, message, reaction.via, emoji)

    async def delete(self, message: Message, *, via: str = "") -> None:
        """The notices that quote it, or what its turns did, go with it."""
        before = await changes.last_seq(self.tx)
        await self._store.delete(self.tx, message.id, via=via)
        for thread_id, id, space in await changes.deletes_after(self.tx, before):
            self.events += [Deleted(thread_id, id), Logged(space)]

    async def _waits_for(self, draft: Message) -> list[tuple[Turn, waits.Wait, int]]:
        """An outside agent has no turns, so its next words count as its answer."""
        if draft.kind is not Kind.AGENT or not (draft.is_reply or draft.account):
            return []
        question_id = draft.reply_to if draft.is_reply else None
        return await waits.for_answers_of(
            self.tx, draft.thread_id, draft.sender, question_id
        )

    async def _linked(self, draft: Message) -> Message:
        """Checks what `draft` replies to. A reply to an agent addresses it."""
        if draft.reply_to is None or draft.is_reply:
            return draft
        target = await self._messages.get(draft.reply_to)
        if target is None or target.thread_id != draft.thread_id:
            raise NotFoundError(f"This thread has no message {draft.reply_to}.")
        if draft.kind is Kind.HUMAN and target.kind is Kind.AGENT:
            return replace(draft, to=draft.to or target.sender)
        return draft

    async def _message(self, message_id: int) -> Message:
        if message := await self._messages.get(message_id):
            return message
        raise NotFoundError(f"There is no message {message_id}.")

    async def _log(
        self, kind: ChangeKind, message: Message, via: str, emoji: str = ""
    ) -> Message:
        thread = await self.thread(message.thread_id)
        await changes.append(self.tx, kind, thread, message.id, via=via, emoji=emoji)
        changed = await self._message(message.id)
        event = Edited(changed) if kind is ChangeKind.EDIT else Reacted(changed)
        self.events += [event, Logged(thread.space)]
        return changed


def tidy_title(title: str) -> str:
    return " ".join(storable(title).split())[:_LONGEST_TITLE] or "untitled"


def _stored_name(name: str) -> str:
    name = sanitize_filename(inert(storable(name)), "_", max_len=200)
    return re.sub(r"^\.\.+|\.+$", "", name) or "file"


def _checked_text(text: str, *, has_files: bool) -> str:
    text = storable(text)
    if len(text.encode()) > MAX_MESSAGE_BYTES:
        raise AircError("A message can hold at most 1 MB. This one was not sent.")
    if text.strip():
        return text
    if has_files:
        return ""
    raise AircError("A message can't be empty.")
