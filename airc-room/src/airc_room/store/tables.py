"""How a component declares the tables that it keeps in the room's database."""

import sqlite3
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from airc_core.database import Queries, Transaction

type Migration = str | Callable[[sqlite3.Connection], object]
"""An SQL script, or a function. Either runs once, inside a transaction."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What a table's text columns hold. Separate the names in a list with spaces."""

    words: str = ""
    """People's words, which a redaction rewrites. `ask.diff` is a member of the JSON in
    the column `ask`, whose other members are then ids. A `*` stands for any members."""
    ids: str = ""
    """Keys, spaces, handles and other names that code depends on. Never rewritten."""
    accounts: str = ""
    """Ids that say whose a row is. They follow a person whose name is given away."""
    message: str = ""
    """The column with the id of the message that a row is deleted or pruned with."""
    thread: str = ""
    """The column with the id of the thread that a row is deleted with."""
    keeps_rows: bool = False
    """Whether a row outlives its message, and only loses its words."""
    spares: str = ""
    """The column with the id of a message that pruning must leave."""

    @property
    def word_columns(self) -> dict[str, list[str]]:
        """Each with the patterns of its JSON members. With none, all of it is words."""
        found: dict[str, list[str]] = {}
        for name in self.words.split():
            column, _, member = name.partition(".")
            found.setdefault(column, []).extend(filter(None, [member]))
        return found


@dataclass(frozen=True)
class Keepsake:
    """Something in a thread that a person expects to last, such as a note."""

    kind: str
    """A noun that takes an `s` in the plural."""
    label: str
    """Tells its owner which one it is, without its words."""
    account: str
    """Its owner's. Empty if no person owns it."""


@dataclass(frozen=True)
class Tables:
    component: str
    """Names its migrations in the database, so it must never change."""
    migrations: Mapping[str, Migration]
    """By name, in the order in which they run. Append; never edit a released one."""
    purge: Callable[[Transaction, Sequence[int]], Awaitable[object]] | None = None
    """Removes what `columns` can't say of these messages, as they are deleted or
    pruned."""
    prune: Callable[[Transaction, float], Awaitable[object]] | None = None
    """Its retention rule: removes what is older than this time, at `airc prune`."""
    purge_thread: Callable[[Transaction, int], Awaitable[object]] | None = None
    """Removes what it still holds of a deleted thread, once its messages are purged."""
    _: KW_ONLY
    columns: Mapping[str, Columns] = field(default_factory=dict)
    """By table. In a table that is left out, all but the keys count as words."""
    states: Mapping[str, str] = field(default_factory=dict)
    """By namespace of `Store.state`, the members of its values that are words; "" for
    none. In a namespace that is left out, all values count as words."""
    credentials: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By namespace of `Store.state`, the keys that a backup leaves out."""
    after_restore: str = ""
    """SQL that keeps a restore from giving back access that was taken away since. It
    runs in the restored database, and can read the one that is replaced as `later`."""
    quotes: Callable[[Queries, int], Awaitable[Iterable[int]]] | None = None
    """The messages of its own that quote this one, and are deleted with it."""
    busy_threads: str = ""
    """A SELECT of the ids of the threads that pruning must pass over for now."""
    keepsakes: Callable[[Queries, int], Awaitable[Iterable[Keepsake]]] | None = None
    """What would be lost with this thread. Its deleter and the owners are told."""


def columns_of(components: Iterable[Tables]) -> dict[str, Columns]:
    """The declarations of all the components, by table."""
    return {name: c for tables in components for name, c in tables.columns.items()}
