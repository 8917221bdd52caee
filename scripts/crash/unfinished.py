"""Reads from a room's database what it has yet to do."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

JOB, FIRING = "a job", "the schedule's turn"
_QUERIES = {
    "a turn": "SELECT 1 FROM open_turns",
    "a wait for a colleague": "SELECT 1 FROM waits WHERE kind = 'answer'",
    "routing": "SELECT 1 FROM threads WHERE routed < last_id",
    "a tool call": "SELECT 1 FROM tool_calls WHERE finished IS NULL",
    "a timer or reminder": "SELECT 1 FROM timers WHERE schedule = ''",
    "an action item": "SELECT 1 FROM action_items WHERE NOT reminders",
    "a send to the chat service": """
        SELECT 1 FROM changes JOIN cursors USING (space)
        WHERE space LIKE 'service:%' AND changes.seq > cursors.seq""",
    JOB: """
        SELECT 1 FROM jobs WHERE stage != 'ended'
        UNION SELECT 1 FROM job_feedback WHERE asks AND round = 0""",
    "a job's later round": """
        SELECT 1 FROM jobs WHERE stage != 'ended' AND spec ->> 'round' > 1""",
    FIRING: """
        SELECT 1 WHERE :hours > (SELECT count(*) FROM messages
        WHERE kind = 'agent' AND text LIKE '%schedule-1.')""",
}


def unfinished(home: Path, hours: int) -> list[str]:
    with closing(sqlite3.connect(home / "airc.db")) as db:
        return [
            name
            for name, sql in _QUERIES.items()
            if db.execute(sql, {"hours": hours}).fetchone()
        ]


def cut_off(home: Path, hours: int) -> list[str]:
    """Reads a copy, so that the next room finds the files as the kill left them."""
    with tempfile.TemporaryDirectory() as copy:
        for file in home.glob("airc.db*"):
            shutil.copy(file, copy)
        return unfinished(Path(copy), hours)
