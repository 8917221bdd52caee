"""What a plugin module may define. PLUGINS.md shows how."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from fastapi import APIRouter
    from langchain_core.tools import BaseTool

    from airc_core.budgets import Limit
    from airc_core.tools.toolset import Toolset
    from airc_room.config import Config
    from airc_room.domain.audience import Audience
    from airc_room.domain.branches import BranchNews
    from airc_room.domain.corrections import Correction
    from airc_room.domain.messages import Message, RoutingMode, Thread
    from airc_room.domain.people import Person
    from airc_room.domain.precedents import Precedent
    from airc_room.room import Command, Room
    from airc_room.room.delivery import AnyTransport
    from airc_room.room.hooks import Context, TurnRun, TurnStart
    from airc_room.store import Columns, Store, Tables, View
    from airc_room.subscribers.base import Subscriber
    from airc_room.turns.context import FollowUp

PLUGIN_API_VERSION = 1

type Check = Callable[[], Awaitable[str]]
"""Says in a line what it found, or raises AircError with the fix."""


@dataclass(frozen=True)
class Subcommand:
    name: str
    help: str
    module: str
    """Imported when it is used. It has `async run(args)`, which may return an exit
    status, and `add_arguments(parser)` if it takes any."""
    prints_json: bool = False
    """Whether it takes --json."""
    json_help: str = "print JSON"
    """What its help says of --json. With "", the flag is taken but not shown."""
    uses: str = "--config --agents-dir --db --model"
    """The common flags that its help shows. The others are taken, and ignored."""


@dataclass(frozen=True)
class DataFolder:
    """Files that a plugin keeps beside the database, in airc's data folder."""

    name: str
    prune: Callable[[float], int] | None = None
    """Removes what is older than this time, and says how many items that was."""
    items: str = "files"
    """What `airc prune` calls them."""
    foreign: str = ""
    """A pattern for the start of the paths in it that hold other people's files. A
    backup copies those byte for byte, even if they look like a database in use."""
    transient: Sequence[str] = ()
    """Paths in it that a backup leaves out. A `*` stands for anything, `/` too."""
    shared: str = ""
    """A pattern like `foreign`, for copies of what was sent in a chat. A redaction
    removes those that hold its text, lists other foreign files, and rewrites the rest.
    """
    columns: Mapping[str, Columns] = field(default_factory=dict)
    """As `Tables.columns`, for the SQLite files in it whose names end in `.db`."""


class Redacted(Protocol):
    """The text that is being redacted."""

    text: str

    def is_in(self, value: str | bytes) -> bool:
        """Whether the value holds the text, also escaped or in base64."""


@dataclass(frozen=True)
class Findings:
    """What a plugin tells the operator of its part in a redaction."""

    done: Sequence[str] = ()
    """Whole sentences, such as that a token was revoked."""
    left: Sequence[str] = ()
    """Places that still hold the text."""


type Redactor = Callable[[Store, Redacted], Awaitable[Findings]]


@runtime_checkable
class Service(Protocol):
    """Runs as long as the room does, and is restarted if it raises."""

    name: str

    async def run(self) -> None: ...


class Hooks(Protocol):
    """A plugin is a module with `PLUGIN_API_VERSION = 1` and any of these functions."""

    def parse_config(self, cfg: Config) -> object:
        """Check the `[airc.<name>]` tables. The result is `cfg.plugin_config`."""

    def config_template(self) -> str:
        """TOML that `airc --init-config --plugin` appends."""

    def personas_dir(self) -> Path | str | None:
        """The folder of the app's personas."""

    def prompt_parts(self, cfg: Config) -> Mapping[str, str]:
        """Text for the holes in the room's own prompts."""

    def build_transport(
        self, cfg: Config, room: Room, store: Store, kind: str
    ) -> AnyTransport | None:
        """The transport for a `[transport] kind`, or None if it has none."""

    def build_local_tools(
        self, cfg: Config, *, room: Room
    ) -> Mapping[str, Sequence[BaseTool]]:
        """Tools by group. A persona gets those of the groups that it names."""

    def build_follow_ups(
        self, cfg: Config, store: Store, *, agents_dir: Path
    ) -> Mapping[str, FollowUp]:
        """What the keys stand for that subscribers post as `follow_up`."""

    def build_subscribers(
        self, cfg: Config, room: Room, store: Store, toolset: Toolset
    ) -> Sequence[Subscriber]:
        """What brings events in. `--no-watch` leaves these out."""

    def aux_services(self, cfg: Config, room: Room, store: Store) -> Sequence[Service]:
        """Anything else that runs beside the room."""

    def build_commands(self, cfg: Config, room: Room) -> Sequence[Command]:
        """Slash commands, which work on every transport."""

    def build_tables(self) -> Sequence[Tables]:
        """Its tables in the room's database: migrations, purge and retention."""

    def build_folders(self) -> Sequence[DataFolder]:
        """Its files in the data folder, for backups, pruning and redaction."""

    def build_redactors(self, cfg: Config) -> Sequence[Redactor]:
        """What a redaction does first, for a text outside your tables and folders."""

    def build_routes(self, cfg: Config, room: Room) -> Sequence[APIRouter]:
        """HTTP routes, for people with a token. It is called only if the web is on."""

    def panel_dir(self) -> Path | str:
        """A folder of code for the page, whose `panel.js` the page imports."""

    def bus_topics(self, cfg: Config) -> Sequence[str]:
        """The topics that it reads by itself, which then don't count as unread."""

    def build_budgets(self, cfg: Config) -> Sequence[Limit]:
        """Its own daily limits. Each model call asks, so it must be quick."""

    def build_checks(self, cfg: Config, *, is_running: bool) -> Mapping[str, Check]:
        """What `airc doctor` tries, by name. A running room may hold your ports."""

    def build_slow_checks(self, cfg: Config) -> Mapping[str, Check]:
        """What `airc doctor --slow` also tries. Each keeps to a limit of its own."""

    def build_subcommands(self) -> Sequence[Subcommand]:
        """Subcommands of `airc`."""

    def build_flags(self) -> Mapping[str, str]:
        """Kinds of transport that `airc --<kind>` turns on, each with its help."""

    def slow_imports(self, cfg: Config) -> Sequence[str]:
        """Modules to import in a thread at the start, while the prompt takes input."""

    def build_hooks(self, cfg: Config, room: Room) -> object:
        """An object whose methods are further hooks, for hooks that share state."""


class RoomHooks(Protocol):
    """What a running room asks. These may stand beside the others, and are async."""

    async def turn_context(self, room: Room, turn: TurnStart) -> Sequence[Context]:
        """What bears on the message that a turn answers."""

    async def turn_ran(self, room: Room, run: TurnRun) -> None:
        """A turn has ended, failed, or begun to wait. Its reply is not posted yet."""

    async def explain_reply(
        self, room: Room, reader: Person, reply: Message
    ) -> Sequence[str]:
        """Lines for `/why`, about the outcome of a turn."""

    async def page_address(self, room: Room) -> str | None:
        """Where people open the room's page, if you serve it."""

    async def routing_mode(
        self, room: Room, thread: Thread, message: Message
    ) -> RoutingMode | None:
        """How a message is routed, if not as usual. The most reserved answer counts."""

    async def routing_cases(
        self, room: Room, audience: Audience
    ) -> Sequence[Correction]:
        """Earlier messages that routing got wrong, oldest first."""

    async def routing_precedents(
        self, room: Room, audience: Audience, messages: Sequence[Message]
    ) -> Sequence[Precedent]:
        """What is settled and bears on the last of these, the closest first.

        If a persona is to speak up for one, its `TurnStart.against` is that `said.id`.
        """

    async def discussion_concluded(self, room: Room, conclusion: Message) -> None:
        """A discussion has ended. After a crash it may be told again."""

    async def catch_up_lines(
        self, room: Room, view: View, since: float
    ) -> Sequence[str]:
        """Lines for the end of `/catchup`."""

    async def has_guests(self, room: Room, thread: Thread) -> bool:
        """Whether outsiders read the thread. Its turns then read nothing else."""

    async def outside_agents(self, room: Room, thread: Thread) -> Sequence[str]:
        """The names of agents that are no personas, and can be addressed there."""

    async def local_people(self, room: Room) -> Sequence[Person]:
        """Those whom you let into the local threads."""

    async def thread_labels(
        self, room: Room, threads: Sequence[Thread]
    ) -> Mapping[int, str]:
        """By thread id, a few words to show with the title."""

    async def message_marks(self, room: Room, thread: Thread) -> Mapping[int, str]:
        """By message id, how far each recent one has got. The console shows these."""

    async def read_marks(self, room: Room, person: Person) -> Mapping[int, int]:
        """By thread id, the last message that you have shown them, for `/catchup`."""

    async def stop_work(
        self, room: Room, thread: Thread, person: Person
    ) -> Sequence[str]:
        """At `/stop`, end your own work in the thread. Returns a name for each."""

    async def hear_of_branch(self, room: Room, news: BranchNews) -> bool:
        """What a feed has read of a branch. True if the branch is yours to mend.

        The feed then asks for no job. After a crash the same news may come again.
        """
