"""What holds in the spaces of each transport."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from airc_room.domain.messages import Decision, Message, Mode, transport_of

type Privacy = Literal["open", "closed", "direct"]
"""A public channel, a private one or one of which that is not known, or a DM."""


@dataclass(frozen=True)
class SpaceRules:
    command_prefix: str = "/"
    has_threads: bool = False
    """Whether announcements get threads of their own. If not, a space is one thread."""
    resolve: Callable[[str], Awaitable[str]] | None = None
    """From any name of a space, such as an alias in a feed's `to`, to its one name."""
    mode: Mode = "auto"
    """Until `/mode` sets another for a space or a thread."""
    is_approver: Callable[[str], bool] | None = None
    """Whether the transport lets an account approve now. If None, that never ends."""
    shared_with: Callable[[str], Awaitable[set[str]]] | None = None
    """The other spaces that the service proves all of this one's readers may read."""
    privacy_of: Callable[[str], Awaitable[Privacy]] | None = None
    """If None, each space is open."""
    name_of: Callable[[str], Awaitable[str]] | None = None
    """What people call a space, such as `#arch`."""
    link_to: Callable[[Message], Awaitable[str | None]] | None = None
    """A message's address on the service."""
    divert: Callable[[Message, Decision], Awaitable[bool]] | None = None
    """Sees the decision on each message that the transport brought in. True if it has
    stored one itself, to have the message answered in another thread."""


class Spaces:
    def __init__(self) -> None:
        self._by_transport: dict[str, SpaceRules] = {}

    def register(self, transport: str, rules: SpaceRules) -> None:
        self._by_transport[transport] = rules

    def rules_of(self, space: str) -> SpaceRules:
        """An account, which starts with its transport's name too, does as well."""
        return self._by_transport.get(transport_of(space)) or SpaceRules()

    async def privacy_of(self, space: str) -> Privacy:
        privacy_of = self.rules_of(space).privacy_of
        return await privacy_of(space) if privacy_of else "open"

    async def name_of(self, space: str) -> str:
        """Empty if its transport has no names for its spaces."""
        name_of = self.rules_of(space).name_of
        return await name_of(space) if name_of else ""

    async def origin(self, space: str, message: Message | None) -> dict[str, str]:
        """For readers elsewhere: its `channel` and, where there is one, its `link`."""
        rules = self.rules_of(space)
        found = {"channel": await self.name_of(space) or space}
        link = await rules.link_to(message) if rules.link_to and message else None
        return found | ({"link": link} if link else {})
