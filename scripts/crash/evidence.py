"""What those outside the room saw. None of it comes from the room's database."""

import re
from dataclasses import dataclass, field
from pathlib import Path

TASK = re.compile(r"\b(?:api|hook|bus|file|chat|timer|reminder|schedule)-\d+\b")
"""Each task has a label, which its message names and each reply repeats."""
REMARK = re.compile(r"(?:First|Edited|Mind) ((?:line|note)-\d+)\.")
"""The label of a note, or of a line that nobody answers, within its sentence. Alone it
is also an id, which outlasts a delete."""
QUESTION = re.compile(r"\bquestion-\d+\b")
"""What perf asks db in the course of a task, whose number it has."""
ITEM = re.compile(r"\bitem-\d+\b")
JOB = re.compile(r"(?<!airc-)\bjob-\d+\b")
CHANGE = re.compile(r"\bchange-\d+\b")
"""What a job's later round is asked for."""
SCHEDULED = "schedule-1"
"""The one task that is posted again and again."""


@dataclass
class Evidence:
    accepted: dict[str, list[str]] = field(default_factory=dict)
    """Each task that was acknowledged, with the personas that owe it a reply."""
    lines: dict[str, str | None] = field(default_factory=dict)
    """The text of each line after its last edit. None if it was deleted."""
    notes: dict[str, bool] = field(default_factory=dict)
    """Whether each note or decision is still wanted."""
    items: list[str] = field(default_factory=list)
    jobs: dict[str, list[str]] = field(default_factory=dict)
    """Each job, with the changes that it was asked for later."""
    doubtful: list[str] = field(default_factory=list)
    """Those of the above whose making was cut off or undone. They may exist, once."""
    hours: int = 0
    """How often the schedule has come due."""
    told: dict[str, str] = field(default_factory=dict)
    """The result that the model was given for each call of the counting tool."""
    answers: dict[str, str] = field(default_factory=dict)
    """The result that the model was given for each question to a colleague."""
    deleted_before: dict[str, int] = field(default_factory=dict)
    """For a deleted line or note, the number from which tasks were sent after it."""
    leaks: list[str] = field(default_factory=list)
    """Those that the model was shown for such a task."""
    undone_calls: list[str] = field(default_factory=list)
    """Calls from between a backup and its restore. The room can't know of them."""
    undone_posts: list[int] = field(default_factory=list)
    """The same for the bot's messages on the chat service."""


def tool_runs(folder: Path) -> list[str]:
    """The label of each run of the counting tool."""
    return (folder / "runs").read_text().splitlines()


def content_of(label: str) -> bytes:
    """A file of several database pages, which is no text."""
    return f"\0{label}".encode() * 2000
