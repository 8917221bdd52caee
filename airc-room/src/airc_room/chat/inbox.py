"""Turns what happens on a service into messages, changes, commands and approvals."""

import glob
import logging
from dataclasses import replace
from fnmatch import fnmatchcase

from airc_core import AircError
from airc_room.approvals import Approvals
from airc_room.chat.backfill import Backfill
from airc_room.chat.bots import may_wake
from airc_room.chat.callers import caller_of
from airc_room.chat.downloads import fetch_all
from airc_room.chat.imports import join_imported
from airc_room.chat.outbox import Outbox
from airc_room.chat.review import Review
from airc_room.chat.service import Incoming, Revision, Service
from airc_room.chat.store import BOT, IMPORT, ChatRecords, RemoteReaction
from airc_room.chat.thread_map import ThreadMap
from airc_room.commands import run_command
from airc_room.domain.changes import REDACTED, REDACTION
from airc_room.domain.messages import (
    ExternalId,
    Kind,
    Message,
    Reaction,
    RoutingMode,
    Thread,
)
from airc_room.domain.people import Profile
from airc_room.room import Caller, Right, Room

log = logging.getLogger(__name__)

_VERDICTS = {
    "\N{THUMBS UP SIGN}": "approve",
    "\N{WHITE HEAVY CHECK MARK}": "approve",
    "\N{THUMBS DOWN SIGN}": "reject",
    "\N{CROSS MARK}": "reject",
}


class Inbox:
    """Each call returns once its effect is on disk, and is safe to repeat.

    So a service stores its position, or acknowledges an event, after the call.
    """

    def __init__(self, room: Room, service: Service, outbox: Outbox) -> None:
        self.state = room.store.state(service.name)
        """For the service's own values, such as its position."""
        self._room = room
        self._service = service
        self._outbox = outbox
        self._threads = ThreadMap(room, service)
        self._backfill = Backfill(room, service, self._threads)
        self._records = ChatRecords(room.store.db)
        self.review = Review(room, service, self._revise)

    async def reconnected(self) -> None:
        """Events may have been missed. Call it before you pass on what was said since.

        The kit then asks `Service.recheck` about every message, in the background.
        """
        await self.review.request()

    async def thread_deleted(self, channel: str, thread: str) -> None:
        """Has `recheck` confirm it. `thread` is "" for a channel's top level."""
        if found := await self._threads.known_thread(channel, thread):
            await self.review.whole_thread(found)

    async def joined(self, channel: str, *, is_new: bool = False) -> None:
        """The bot serves a channel, and with `is_new` has just been let in.

        What was imported from an export of that channel then becomes part of it.
        """
        await join_imported(self._room.store, self._service.space_of(channel))
        if is_new:
            await self._backfill.forget(channel)

    async def profile(self, user: str, profile: Profile) -> None:
        """Call it before you pass on what that user does."""
        account = f"{self._service.name}:{user}"
        await self._room.people.set_profile(self._room.store, account, profile)

    async def message(self, incoming: Incoming) -> None:
        """Post a message, or run it if it is a command."""
        key = self._key(incoming.channel, incoming.id)
        if await self._threads.is_known(incoming.channel, incoming.id):
            return
        caller = await self._author(incoming)
        may_be_command = not (incoming.is_bot or incoming.files)
        if may_be_command and await self._run(caller, incoming.text, key):
            await self._hide_secret_command(incoming)
        else:
            await self._post(caller, incoming, is_shown=True)

    async def asked(self, incoming: Incoming) -> None:
        """A question that was put through a menu or a native command, so that the
        service does not show it. It is sent there too, and some persona answers."""
        caller = await self._author(incoming)
        await self._post(caller, replace(incoming, is_mention=True), is_shown=False)

    async def command(self, incoming: Incoming, prefix: str) -> str | None:
        """Run its text as a command of the service's own, which people start with
        `prefix`. Show the answer to the caller alone. None if it is no command."""
        caller = replace(await self._author(incoming), prefix=prefix)
        line = prefix + (incoming.text.strip() or "help")
        answer = await run_command(
            caller, line, key=self._key(incoming.channel, incoming.id)
        )
        return "Done." if answer == "" else answer

    async def replayed(self, incoming: Incoming) -> None:
        """An old message that the service tells unasked. It wakes nobody."""
        thread = await self._backfill.thread_for(incoming)
        await self._backfill.add(thread, [incoming])

    async def mention_added(self, incoming: Incoming) -> None:
        """An edit has made a message mention the bot. Call `edited` first."""
        if not (found := await self._find(incoming.channel, incoming.id)):
            await self.message(incoming)
            return
        message, thread = found
        is_author = message.account == f"{self._service.name}:{incoming.user}"
        if not is_author or message.kind is not Kind.HUMAN:
            return
        for each in (message, *await self._threads.copies_of(message)):
            decision = await self._room.store.routing.decision(each.id)
            if each.routing is RoutingMode.ALWAYS or (decision and decision.repliers):
                return
        await self._threads.copy(message, thread, "mention", routing=RoutingMode.ALWAYS)

    async def edited(
        self, channel: str, message: str, user: str, text: str, at: float | None = None
    ) -> None:
        """`user` changed a message's text. Only its author's edit counts.

        `at` is its time. An old edit that is told again undoes no later change.
        """
        if found := await self._find(channel, message):
            edited, thread = found
            if await self._is_outdated(edited, text, at):
                return
            is_imported = edited.origin == IMPORT  # An export names no accounts.
            if is_imported or self._caller(thread, user).can(Right.EDIT, edited):
                try:
                    await self._room.edit(edited, text, via=self._service.name)
                except AircError as error:
                    log.info("An edit of #%d was passed over: %s", edited.id, error)

    async def files_left(self, channel: str, message: str, names: list[str]) -> None:
        """The files that a message still has, after one may have been deleted."""
        found = await self._find(channel, message)
        if not found or len(names) >= len(found[0].attachments):
            return
        copies = await self._threads.copies_of(found[0])
        async with self._room.transaction() as writer:
            for each in (*copies, found[0]):
                await writer.keep_files(each.id, names, self._service.name)
        self._room.store.scrubber.start()

    async def deleted(self, channel: str, message: str) -> None:
        """A message is gone, or a reaction with an id of its own. Anybody's."""
        space = self._service.space_of(channel)
        if found := await self._find(channel, message):
            await self._room.delete(found[0], via=self._service.name, patience=0)
        elif reaction := await self._records.reaction_called(message, space):
            target = await self._room.store.log.get(reaction.message_id)
            if target and reaction.user != BOT:
                await self._react(target, reaction.user, reaction.emoji, on=False)
            await self._records.drop_reaction(reaction)

    async def reacted(
        self,
        channel: str,
        message: str,
        user: str,
        emoji: str,
        *,
        on: bool = True,
        id: str = "",
    ) -> None:
        """`id` is the reaction's own, if it has one. A thumb answers a request."""
        if not (found := await self._find(channel, message)):
            return
        target, thread = found
        remote = RemoteReaction(target.id, emoji, user, id)
        if on and id:
            await self._records.add_reaction(thread.space, remote)
        await self._react(target, user, emoji, on=on)
        if not on:
            return
        caller, prefix = self._caller(thread, user), self._service.command_prefix
        key = self._key(channel, id or f"{message}:{user}:{emoji}")
        verdict = _VERDICTS.get(emoji[:1])  # A skin tone may follow.
        if verdict and (request := await Approvals(self._room).by_notice(target.id)):
            await self._run(caller, f"{prefix}{verdict} {request.id}", key)
        for command in self._room.commands.values() if target.is_reply else ():
            if command.reaction and command.reaction == emoji[:1]:
                await self._run(caller, f"{prefix}{command.name} {target.id}", key)

    async def pressed(
        self, channel: str, message: str, user: str, *, approves: bool, id: str
    ) -> None:
        """A button under a request was pressed. `id` is that of the press."""
        if not (found := await self._find(channel, message)):
            return
        notice, thread = found
        key, prefix = self._key(channel, id), self._service.command_prefix
        if request := await Approvals(self._room).by_notice(notice.id):
            line = f"{prefix}{'approve' if approves else 'reject'} {request.id}"
            await self._run(self._caller(thread, user), line, key)
        else:
            await self._outbox.answer(thread, "That request no longer waits.", key)

    async def notice(self, about: Incoming, text: str, key: str) -> None:
        """Say something, once for each `key`, where `about` would have been posted."""
        thread = await self._threads.thread_for(about.channel, about.thread, about.id)
        key = f"notice:{self._service.name}:{thread.id}:{key}"
        await self._room.notice(thread.id, text, key=key)

    async def _is_outdated(self, message: Message, text: str, at: float | None) -> bool:
        """Whether `text` is what a redaction, or an edit in airc, has replaced."""
        editor = await self._records.last_editor(message.id)
        if editor == REDACTION:
            kept = map(glob.escape, message.text.split(REDACTED))
            return fnmatchcase(text, "*".join(kept))
        is_older = at is not None and at < (message.edited or 0)
        return is_older and editor != self._service.name

    async def _revise(self, channel: str, to: Revision) -> None:
        if to.text is None:
            await self.deleted(channel, to.id)
        else:
            await self.edited(channel, to.id, to.user, to.text, to.at)

    def _key(self, channel: str, message: str) -> str:
        return self._threads.key_of(channel, message)

    def _caller(self, thread: Thread, user: str, name: str = "") -> Caller:
        return caller_of(self._room, self._service, thread, user, name)

    async def _author(self, incoming: Incoming) -> Caller:
        """In the message's thread, which is brought up to date for it."""
        if incoming.thread or incoming.reply_to:
            await self._outbox.caught_up(incoming.channel)
        thread = await self._backfill.thread_for(incoming)
        await self.review.before_a_message(thread.id)
        return self._caller(thread, incoming.user, incoming.name)

    async def _post(self, caller: Caller, said: Incoming, *, is_shown: bool) -> None:
        thread, name = caller.thread, self._service.name
        key = self._key(said.channel, said.id)
        routing = RoutingMode.ALWAYS if said.is_mention else None
        if said.is_bot:
            wakes = said.wakes and await may_wake(self._room, thread)
            routing = None if wakes else RoutingMode.ELSEWHERE
        files, warnings = await fetch_all(said.files)
        # Agents are told too. But a note must not make a question of a lone file.
        notes = warnings if said.is_bot or said.text.strip() else []
        text = "\n".join(filter(None, [said.text, *notes]))
        try:
            if files or text.strip():
                reply_to, to = await self._replied_to(said, thread)
                await self._room.post(
                    thread.id,
                    caller.person.name,
                    Kind.EVENT if said.is_bot else Kind.HUMAN,
                    text,
                    key=key,
                    origin=name,
                    to=None if said.is_bot else to,
                    reply_to=reply_to,
                    files=files,
                    account=caller.account,
                    via=name if is_shown else "",
                    routing=routing,
                    external_id=ExternalId(thread.space, said.id) if is_shown else None,
                    may_merge=not said.is_bot,
                )
        except AircError as error:
            warnings.append(str(error))
        if warnings and not said.is_bot:
            text = "\n".join(warnings)
            await self._room.notice(thread.id, text, key=f"warning:{key}")

    async def _run(self, caller: Caller, line: str, key: str) -> bool:
        """Run `line` if it is a command. Answers may quote, so they are not posted."""
        answer = await run_command(caller, line, key=key)
        if answer:
            await self._outbox.answer(caller.thread, answer, key)
        return answer is not None

    async def _hide_secret_command(self, incoming: Incoming) -> None:
        service = self._service
        name = incoming.text.split()[0].removeprefix(service.command_prefix).lower()
        command = self._room.commands.get(name)
        if command and command.is_secret and service.supports("delete"):
            try:
                await service.delete(incoming.channel, incoming.id)
            except Exception as error:  # The answer has told them to see to it.
                log.info("A line with a secret stays on %s: %s", service.name, error)

    async def _find(self, channel: str, message: str) -> tuple[Message, Thread] | None:
        await self._outbox.caught_up(channel)
        found = await self._threads.message_of(channel, message)
        thread = await self._room.store.threads.get(found.thread_id) if found else None
        return (found, thread) if found and thread else None

    async def _replied_to(
        self, incoming: Incoming, thread: Thread
    ) -> tuple[int | None, str | None]:
        """The message that it replies to in this thread, and the agent so addressed."""
        channel, replied = incoming.channel, incoming.reply_to
        if not replied:
            return None, None
        if (target := await self._threads.message_of(channel, replied)) is None:
            return None, await self._threads.drafter_of(channel, replied)
        return (
            target.id if target.thread_id == thread.id else None,
            target.sender if target.kind is Kind.AGENT else None,
        )

    async def _react(self, target: Message, user: str, emoji: str, *, on: bool) -> None:
        if thread := await self._room.store.threads.get(target.thread_id):
            caller = self._caller(thread, user)
            name, via = caller.person.name, self._service.name
            try:
                reaction = Reaction(emoji, name, caller.account, via)
                await self._room.react(target, reaction, on=on)
            except AircError as error:
                log.info("A reaction to #%d was passed over: %s", target.id, error)
