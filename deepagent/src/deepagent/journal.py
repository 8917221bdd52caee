"""Append-only JSON Lines that any process may read or add to."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

type Entry = dict[str, Any]


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0

    def append(self, kind: str, **fields: Any) -> None:
        """On disk when it returns."""
        line = json.dumps({"ts": round(time.time(), 3), "kind": kind, **fields})
        with self.path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            is_torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * is_torn + line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def read_new(self) -> Iterator[Entry]:
        """The entries that this object has not given yet. Torn lines are skipped."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                entry = _parse(line)
                if entry is None and not line.endswith(b"\n"):
                    return  # It may still be being written.
                if entry:
                    yield entry
                self._offset += len(line)


def _parse(line: bytes) -> Entry | None:
    try:
        entry = json.loads(line)
    except ValueError:
        return None
    return entry if isinstance(entry, dict) and "kind" in entry else None
