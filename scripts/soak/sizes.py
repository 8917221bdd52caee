"""Measures all that a room holds, and says what grew without a rule."""

import asyncio
import gc
import resource
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

type Sizes = dict[str, float]

KEPT = {
    "table model_calls": "a row a model call: the ledger is never pruned",
    "table notes": "a note stays until it is forgotten",
    "table threads": "a row a thread",
    "table conversations": "a row for each persona that spoke in a thread",
}
"""What docs/operating.md says is kept for good."""
_TOLERANCE = 1.1
_LEAST = {"table": 10, "folder": 50_000, "process": 5}
"""Growth below this is noise, in each kind's unit."""


def measure(home: Path) -> Sizes:
    """Tables in rows, folders and files in bytes."""
    sizes: Sizes = {}
    with closing(sqlite3.connect(home / "airc.db")) as db:
        sql = "SELECT name FROM pragma_table_list WHERE type = 'table' ORDER BY name"
        for [name] in db.execute(sql).fetchall():
            [sizes[f"table {name}"]] = db.execute(
                f"SELECT count(*) FROM {name}"
            ).fetchone()
    for path in sorted(home.iterdir()):
        files = [path, *path.rglob("*")]
        sizes[f"folder {path.name}"] = sum(
            file.stat().st_size for file in files if file.is_file()
        )
    gc.collect()
    return sizes | {
        "process objects": len(gc.get_objects()),
        "process tasks": len(asyncio.all_tasks()),
        "process threads": threading.active_count(),
        "process open files": len(list(Path("/dev/fd").iterdir())),
        "process peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    }


def peaks(weeks: list[Sizes]) -> Sizes:
    return {name: max(week.get(name, 0) for week in weeks) for name in weeks[-1]}


def report(earlier: Sizes, later: Sizes) -> bool:
    """Prints both. Returns whether all that grew has a rule."""
    is_sound = True
    for name, size in later.items():
        was = earlier.get(name, 0)
        has_grown = size > max(was * _TOLERANCE, was + _LEAST[name.split()[0]])
        verdict = KEPT.get(name, "GREW WITHOUT A RULE") if has_grown else ""
        is_sound &= name in KEPT or not has_grown
        if size or was:
            print(f"{name:28} {was:14,.0f} {size:14,.0f}  {verdict}")
    return is_sound
