"""Peers and messages as lines for a terminal."""

from collections.abc import Mapping
from datetime import datetime

from lanchat import text
from lanchat.records import Message, Peer


def peer_line(peer: Peer, unread: int = 0) -> str:
    state = "offline" if not peer.online else "busy" if peer.agent_busy else "online"
    details = [
        peer.team and f"team {peer.team}",
        peer.project_name,
        "+".join(peer.languages[:3]),
        peer.endpoint,
        peer.id,
        "always approved" if peer.always else "",
        f"{unread} unread" if unread else "",
    ]
    return f"{peer.label}: {', '.join(filter(None, [state, *details]))}"


def message_lines(message: Message, labels: Mapping[str, str]) -> str:
    """The text is indented, so that it can't pass for another message."""
    to = labels.get(message.peer, message.peer) if message.outgoing else "you"
    to += "'s agent" if message.to_role == "agent" else ""
    place = "" if message.conversation[:3] == "dm:" else f" in {message.conversation}"
    status = ": ".join(filter(None, [message.status, message.reason]))
    head = (
        f"{datetime.fromtimestamp(message.ts):%m-%d %H:%M} {message.from_nick} ->"
        f" {to.replace("you's", 'your')}{place} [{status}] {message.id[:8]}"
    )
    body = [*text.inert(message.content).splitlines(), *map(str, message.files)]
    return "\n    ".join([head, *body])
