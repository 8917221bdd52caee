"""What a node does with each request, once its sender has been checked."""

import asyncio
import base64
import time
from contextlib import aclosing, suppress

from lanchat import addresses, files, limits, wire
from lanchat.errors import Refusal
from lanchat.link import Unreachable
from lanchat.records import APP, EVERYBODY, File, Message, Peer, Role, Status
from lanchat.station import Station

_FETCH_DELAYS = (0, 1, 5, 30, 120, 600)


class Inbox:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._downloads = asyncio.Semaphore(4)

    def resume(self) -> None:
        for message in self._station.mail.awaiting_files():
            self._station.spawn(self._fetch_all(message))

    def presence(self, presence: wire.Participant, source: str) -> None:
        station = self._station
        endpoint = addresses.believed(presence.endpoint, source)
        known = station.peers.by_node(presence.node_id)
        # A signature covers the claimed address, and not the one the request came from.
        if known and (not endpoint or (known.signed and endpoint != presence.endpoint)):
            endpoint = known.endpoint or endpoint
        if not endpoint:
            raise Refusal(400, "invalid presence: endpoint must be http://HOST:PORT")
        station.wake(station.hear(presence, endpoint).id)

    def nick(self, change: wire.NickChange) -> None:
        if peer := self._station.peers.by_node(change.node_id):
            names = change.model_dump(exclude={"node_id", "timestamp"})
            self._station.peers.update(peer, **{k: v for k, v in names.items() if v})

    def receipt(self, receipt: wire.Receipt) -> None:
        """Only the peer that a message went to can move it on."""
        mail = self._station.mail
        peer = self._station.peers.by_node(receipt.from_node_id)
        message = peer and mail.find(receipt.message_id, peer, outgoing=True)
        if message and receipt.status in Status:
            mail.advance(message.seq, Status(receipt.status), receipt.reason or "")

    async def message(self, body: wire.Message) -> None:
        station, mail = self._station, self._station.mail
        if body.to_node_id not in ("", station.me.node_id):
            raise Refusal(404, "this message is for another node")
        if len(body.content.encode()) > limits.BODY:
            raise Refusal(413, "a message can hold at most 1 MB")
        if not (body.content.strip() or body.attachments or body.app):
            raise Refusal(400, "invalid message: it is empty")
        peer = station.peers.sender_of(body)
        if mail.find(body.id, peer, outgoing=False):
            return
        message = self._read(body, peer)
        if body.attachments:
            message.files = await asyncio.to_thread(self._unpack, body.attachments)
            if mail.find(body.id, peer, outgoing=False):
                return
        with station.db.transaction(flush=True):
            mail.add(message)
            # For our own nodes, the signed answer to this request is the receipt.
            if body.to_node_id and not peer.signed:
                mail.enqueue(message, Status.DELIVERED)
            if message.to_role == "agent":
                self._hold(message, peer)
        if any(file.is_awaited for file in message.files):
            station.spawn(self._fetch_all(message))

    def _read(self, body: wire.Message, peer: Peer) -> Message:
        mail = self._station.mail
        app = body.app if peer.signed else None
        is_for_agent = bool(body.to_node_id and body.to_role == "agent" and not app)
        from_role: Role = "agent" if body.from_role == "agent" else "human"
        hops = min(max(body.hops or 0, 0), limits.HOPS)
        if is_for_agent:
            own, total = mail.count_pending(peer)
            if own >= limits.PENDING_PER_PEER or total >= limits.PENDING:
                raise Refusal(
                    409,
                    f"too many messages wait for approval (the limits are"
                    f" {limits.PENDING_PER_PEER} a peer and {limits.PENDING} in all)",
                )
            if from_role == "agent" and (body.hops is None or not peer.signed):
                hops = max(hops, mail.next_hop(peer, outgoing=False))
        return Message(
            id=body.id,
            peer=peer.id,
            conversation=APP if app else self._conversation(body, peer, is_for_agent),
            outgoing=False,
            from_nick=peer.label_as(from_role),
            from_role=from_role,
            to_role="agent" if is_for_agent else "human",
            content=body.content,
            ts=time.time(),
            status=Status.DELIVERED,
            hops=hops,
            unread=not (is_for_agent or app),
            app=app,
        )

    def _conversation(self, body: wire.Message, peer: Peer, is_for_agent: bool) -> str:
        """An agent's answer goes to whoever asked, so its question is always a DM."""
        team = self._station.me.nick.team.casefold()
        if not is_for_agent and (not body.to_node_id or body.scope == EVERYBODY):
            return EVERYBODY
        if not is_for_agent and body.scope == "team" and peer.team.casefold() == team:
            return f"team:{team}"
        return peer.conversation

    def _hold(self, message: Message, peer: Peer) -> None:
        mail = self._station.mail
        if message.hops >= limits.HOPS:
            reason = f"the agents have exchanged {limits.HOPS} messages in a row"
            mail.advance(message.seq, Status.REJECTED, reason)
        elif peer.always and self._station.settings.grants:
            mail.advance(message.seq, Status.APPROVED)
        else:
            mail.advance(message.seq, Status.PENDING)

    def _unpack(self, offers: list[wire.Attachment]) -> list[File]:
        try:
            inline = [base64.b64decode(o.data or "", validate=True) for o in offers]
        except ValueError as error:
            raise Refusal(
                400, "invalid message: an attachment is not Base64"
            ) from error
        pairs = list(zip(offers, inline, strict=True))
        if sum(max(o.size, len(data)) for o, data in pairs) > limits.FILE_BYTES:
            raise Refusal(413, files.TOO_LARGE)
        save = self._station.files.save
        return [
            files.expected(o) if o.data is None else save(files.expected(o), data)
            for o, data in pairs
        ]

    async def _fetch_all(self, message: Message) -> None:
        fetched = [await self._fetch(message, file) for file in message.files]
        self._station.mail.set_files(message, fetched)

    async def _fetch(self, message: Message, file: File) -> File:
        """From the sender's own endpoint, whatever URL it offered."""
        station = self._station
        if not file.is_awaited:
            return file
        if not files.ID.fullmatch(file.id):
            return files.failed(file, "it has no usable id")
        for delay in _FETCH_DELAYS:
            await asyncio.sleep(delay)
            peer = station.peers.get(station.mail.get(message.seq).peer)
            if not (peer and peer.endpoint):
                continue
            with suppress(Unreachable):
                async with self._downloads, aclosing(station.link()) as link:
                    reply = await link.download(peer.endpoint, file.id)
                if reply.status == 200:
                    return await asyncio.to_thread(station.files.save, file, reply.body)
                if reply.status == 413:
                    return files.failed(file, files.TOO_LARGE)
                if reply.status < 429:
                    return files.failed(file, f"its sender answered {reply.status}")
        return files.failed(file, "its sender can't be reached")
