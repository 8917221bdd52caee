"""The command that shows spending, and its table."""

from itertools import chain

from airc_core.ledger import Grouping, Total
from airc_room.commands.registry import command
from airc_room.room import Caller, Right, Room
from airc_room.store import Store

_ROWS = 15


@command("usage")
async def usage(caller: Caller, argument: str) -> str:
    """Show tokens and dollars spent."""
    room = caller.room
    if not caller.can(Right.OPERATE):
        return await usage_report(room.store, caller.thread.id)
    return "\n".join([await usage_report(room.store), *await budget_lines(room)])


async def budget_lines(room: Room) -> list[str]:
    lines = []
    for limit in room.limits.listed():
        spent = await room.store.ledger.spent_today(limit.agent, limit.payer)
        lines.append(f"{limit}: ${spent:.2f} spent.")
    return lines


async def usage_tables(
    store: Store, thread_id: int | None = None
) -> dict[Grouping, list[Total]]:
    thread = None if thread_id is None else str(thread_id)
    groupings: tuple[Grouping, ...] = ("agent", "payer", "model", "thread", "day")
    return {by: await store.ledger.totals(by, thread) for by in groupings}


async def usage_report(store: Store, thread_id: int | None = None) -> str:
    """Spending in the whole room, or in one thread."""
    tables = await usage_tables(store, thread_id)
    if not tables["day"]:
        return "No model has been called yet."
    cells = {
        by: [(by, "calls", "in", "out", "usd"), *map(_cells, totals[-_ROWS:])]
        for by, totals in tables.items()
    }
    columns = zip(*chain(*cells.values()), strict=True)
    first, *others = (max(map(len, column)) for column in columns)
    lines = []
    for by, totals in tables.items():
        for name, *numbers in cells[by]:
            lines.append(
                " ".join([name.ljust(first), *map(str.rjust, numbers, others)])
            )
        lines += [f"and {len(totals) - _ROWS} more"] * (len(totals) > _ROWS) + [""]
    days = tables["day"]
    if failed := sum(day.failed for day in days):
        lines.append(f"{failed} of the calls failed or were cut off.")
    if any(day.unpriced for day in days):
        lines.append("? marks calls with no known price. Set one under [prices].")
    return "\n".join(lines).rstrip()


def _cells(total: Total) -> tuple[str, ...]:
    usd = "?" if total.unpriced == total.calls else f"{total.usd:.4f}"
    usd += "+?" * (0 < total.unpriced < total.calls)
    counts = (total.calls, total.input_tokens, total.output_tokens)
    return (total.name or "(none)", *(f"{count:,}" for count in counts), usd)
