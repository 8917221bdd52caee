"""Compares what a room stored and sent with what those outside it saw."""

import json
import re
import sqlite3
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from evidence import (
    ITEM,
    JOB,
    QUESTION,
    REMARK,
    SCHEDULED,
    TASK,
    Evidence,
    content_of,
    tool_runs,
)

_EXPECTED_NOTICE = re.compile(
    r"(made|recorded|removed) (note|decision) \d|added item \d|Item \d+ is due"
    r"|Reminder \d|start (job|round) \d|^Job \d+ (is|has its own) "
)


def faults(folder: Path) -> list[str]:
    """`folder` holds the room's `home`, and all that is outside the room."""
    evidence = Evidence(**json.loads((folder / "evidence.json").read_text()))
    found = list(_of_calls(evidence, tool_runs(folder)))
    found += _of_deleted(evidence, folder / "home")  # Before SQLite tidies the files.
    try:
        with closing(sqlite3.connect(folder / "home/airc.db")) as db:
            db.execute("ATTACH ? AS chat", [str(folder / "chat.db")])
            found += _of_integrity(db)
            found += _of_tasks(evidence, db)
            found += _of_questions(evidence, db)
            found += _of_lines(evidence, db)
            found += _of_files(db)
            found += _of_notes(evidence, db)
            found += _of_items(evidence, db)
            found += _of_jobs(evidence, db, folder / "repo")
            found += _of_chat(evidence, db)
    except sqlite3.DatabaseError as error:
        found.append(f"the database is damaged: {error}")
    return found


def _of_integrity(db: sqlite3.Connection) -> Iterator[str]:
    for (line,) in db.execute("PRAGMA integrity_check"):
        if line != "ok":
            yield f"the database is damaged: {line}"
    for (lost,) in db.execute(
        "SELECT id FROM messages WHERE NOT deleted"
        " AND id NOT IN (SELECT id >> 16 FROM passages)"
        " AND id NOT IN (SELECT message_id FROM unindexed)"
    ):
        yield f"message {lost} will never be searchable"
    # Raises if the search index and its passages differ.
    db.execute("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")


def _of_tasks(evidence: Evidence, db: sqlite3.Connection) -> Iterator[str]:
    stored = Counter[str]()
    replies = defaultdict[str, list[str]](list)
    sql = "SELECT sender, kind, text FROM messages WHERE NOT deleted"
    for sender, kind, text in db.execute(sql):
        if kind == "notice" and not _EXPECTED_NOTICE.search(text):
            yield f"a notice was posted: {text}"
        for task in TASK.findall(text):
            if kind == "agent":
                replies[task].append(sender)
            else:
                stored[task] += 1
    owed = evidence.accepted | {SCHEDULED: ["perf"] * evidence.hours}
    for task in sorted({*owed, *stored, *replies}):
        times = evidence.hours if task == SCHEDULED else 1
        if task not in owed:
            yield f"{task} was never sent"
        elif task in evidence.doubtful and not (stored[task] or replies[task]):
            continue
        elif stored[task] != times:
            yield f"{task} is stored {stored[task]} times, not {times}"
        elif sorted(replies[task]) != sorted(owed[task]):
            yield f"{task} was answered by {replies[task]}, not {owed[task]}"


def _of_calls(evidence: Evidence, runs: list[str]) -> Iterator[str]:
    counts = Counter(runs)
    for call, count in counts.items():
        known = count - (call in evidence.undone_calls)
        told = evidence.told.get(call, "")
        if known > 1:
            yield f"the call {call} ran {count} times"
        elif known and not re.match(r"run \d+|.*outcome is unknown", told):
            yield f"the call {call} ran, and the model was not told"
    for call, result in evidence.told.items():
        if result.startswith("run ") and call not in counts:
            yield f"the call {call} has a result, and never ran"


def _by_label(
    db: sqlite3.Connection, sql: str, labels: re.Pattern[str] = REMARK
) -> defaultdict[str, list[str]]:
    texts = defaultdict[str, list[str]](list)
    for (text,) in db.execute(sql):
        for label in set(labels.findall(text)):
            texts[label].append(text)
    return texts


def _of_questions(evidence: Evidence, db: sqlite3.Connection) -> Iterator[str]:
    sql = "SELECT text FROM messages WHERE sender = '{}'"
    asked, answered = (
        _by_label(db, sql.format(who), QUESTION) for who in ("perf", "db")
    )
    for label in sorted({*asked, *answered}):
        if (counts := (len(asked[label]), len(answered[label]))) != (1, 1):
            yield "{} was asked {} times, and answered {}".format(label, *counts)
        elif label not in evidence.answers.get(label, ""):
            yield f"the asker of {label} went on without its answer"


def _of_lines(evidence: Evidence, db: sqlite3.Connection) -> Iterator[str]:
    stored = _by_label(db, "SELECT text FROM messages WHERE kind = 'human'")
    for label, text in evidence.lines.items():
        if stored[label] != ([text] if text else []):
            yield f"{label} reads {stored[label]}, not {text}"


def _of_deleted(evidence: Evidence, home: Path) -> Iterator[str]:
    kept = evidence.lines | evidence.notes
    for file in home.glob("airc.db*"):
        for label in set(REMARK.findall(file.read_bytes().decode("latin-1"))):
            if not kept.get(label, True):
                yield f"the deleted {label} is still in {file.name}"
    for label in set(evidence.leaks):
        yield f"the deleted {label} was shown to the model"


def _of_files(db: sqlite3.Connection) -> Iterator[str]:
    sql = "SELECT id, text FROM messages WHERE kind = 'human'"
    for message, text in db.execute(sql).fetchall():
        labels = re.findall(r"\b(?:file|chat)-\d+", text)
        rows = db.execute(
            "SELECT data FROM attachments WHERE message_id = ?", [message]
        )
        if [data for (data,) in rows] != [content_of(label) for label in labels]:
            yield f"the files of '{text}' are not as they were sent"


def _of_notes(evidence: Evidence, db: sqlite3.Connection) -> Iterator[str]:
    notes = _by_label(db, "SELECT text FROM notes")
    notices = _by_label(db, "SELECT text FROM messages WHERE kind = 'notice'")
    for label, is_wanted in evidence.notes.items():
        count = len(notes[label])
        if count != is_wanted and (count or label not in evidence.doubtful):
            yield f"{label} is kept {count} times"
        elif len(notices[label]) != count:
            yield f"{label} is announced {len(notices[label])} times"


def _of_items(evidence: Evidence, db: sqlite3.Connection) -> Iterator[str]:
    said = "SELECT text FROM messages WHERE text LIKE "
    queries = ["SELECT text FROM action_items", f"{said} '% added item %'"]
    found = [_by_label(db, sql, ITEM) for sql in (*queries, f"{said} '% is due: %'")]
    for label in set(evidence.items):
        counts = [len(each[label]) for each in found]
        if counts != [1, 1, 1] and (any(counts) or label not in evidence.doubtful):
            yield "{} is kept {}, shown {} and due {} times".format(label, *counts)


def _of_jobs(evidence: Evidence, db: sqlite3.Connection, repo: Path) -> Iterator[str]:
    jobs = defaultdict[str, list[tuple[int, str, str]]](list)
    sql = "SELECT spec ->> 'task', id, outcome, branch_commit FROM jobs"
    for task, *row in db.execute(sql):
        jobs[JOB.findall(task)[0]].append(tuple(row))
    for label, changes in evidence.jobs.items():
        if label in evidence.doubtful and not jobs[label]:
            continue
        if (outcomes := [outcome for _, outcome, _ in jobs[label]]) != ["complete"]:
            yield f"{label} ended as {outcomes}"
            continue
        [(number, _, commit)] = jobs[label]
        sql = "SELECT outcome FROM job_rounds WHERE job_id = ?"
        rounds = [outcome for (outcome,) in db.execute(sql, [number])]
        # Changes that wait together share a round.
        if set(rounds) != {"complete"} or len(rounds) > 1 + len(changes):
            yield f"the rounds of {label} ended as {rounds}"
        sql = "SELECT id FROM messages WHERE kind = 'event' AND sender = ?"
        if (count := len(db.execute(sql, [f"job {number}"]).fetchall())) != len(rounds):
            yield f"{label} had {len(rounds)} rounds, and posted {count} results"
        yield from _of_branch(repo, commit, len(rounds), [label, *changes])


def _of_branch(repo: Path, commit: str, rounds: int, asked: list[str]) -> Iterator[str]:
    """Each command of a job adds a line: what it was asked for, and a new number."""
    label, lines = asked[0], _git(repo, "show", f"{commit}:done.txt").split()
    if not _git(repo, "branch", "--points-at", commit):
        yield f"{label} has no branch"
    if (commits := len(_git(repo, "rev-list", f"HEAD..{commit}").split())) != rounds:
        yield f"{label} had {rounds} rounds, and made {commits} commits"
    if (done := {line.partition("/")[0] for line in lines}) != set(asked):
        yield f"the branch of {label} holds {sorted(done)}, not {asked}"
    if len(set(lines)) < len(lines):
        yield f"a command of {label} ran twice"


def _git(repo: Path, *args: str) -> str:
    command = ["git", "-C", str(repo), *args]
    return subprocess.run(command, capture_output=True, text=True).stdout


def _of_chat(evidence: Evidence, db: sqlite3.Connection) -> Iterator[str]:
    """The service shows each text and file that the room has for it, and no other."""
    outgoing = (
        "FROM messages m WHERE NOT deleted AND via != 'service'"
        " AND thread_id IN (SELECT id FROM threads WHERE space LIKE 'service:%')"
    )
    rows = db.execute(
        f"SELECT text {outgoing} UNION ALL SELECT data FROM attachments"
        f" WHERE message_id IN (SELECT id {outgoing})"
    )
    owed = Counter(content for (content,) in rows)
    sql = "SELECT id, coalesce(file, text) FROM chat.posts WHERE NOT deleted"
    posts, undone = db.execute(sql).fetchall(), set(evidence.undone_posts)
    for n, content in posts:
        for label in REMARK.findall(content) if isinstance(content, str) else []:
            if n not in undone and not evidence.lines.get(label, True):
                yield f"the deleted {label} is still on the chat service"
    for content in owed - Counter(content for _, content in posts):
        yield f"the chat service lacks {content[:40]!r}"
    for content in Counter(content for n, content in posts if n not in undone) - owed:
        yield f"the chat service has one too many of {content[:40]!r}"
