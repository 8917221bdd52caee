"""A short run of scripts/crash, and proof that its checker sees each kind of fault."""

import json
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from airc_core.testing.needs import require_program

HARNESS = Path(__file__).parents[2] / "scripts/crash"
FIRST_COMMIT = "SELECT commit_id FROM job_rounds WHERE number = 1"


def sql(statement, file="home/airc.db"):
    def damage(folder):
        with closing(sqlite3.connect(folder / file, autocommit=True)) as db:
            db.executescript(statement)

    return damage


def drop(where):
    first = f"SELECT min(id) FROM messages WHERE {where}"
    return sql(f"DELETE FROM messages WHERE id = ({first})")


def repeat(where):
    columns = "thread_id, sender, kind, text, ts, origin"
    return sql(
        f"INSERT INTO messages ({columns})"
        f" SELECT {columns} FROM messages WHERE {where} LIMIT 1"
    )


def runs(change):
    def damage(folder):
        lines = (folder / "runs").read_text().splitlines()
        (folder / "runs").write_text("\n".join(change(lines)))

    return damage


def leave_a_deleted_line(statement, file="home/airc.db"):
    def damage(folder):
        lines = json.loads((folder / "evidence.json").read_text())["lines"]
        label = next(label for label, text in lines.items() if text is None)
        sql(f"{statement} SELECT 'Edited {label}.'", file)(folder)

    return damage


def run_an_undone_call_thrice(folder):
    evidence = json.loads((file := folder / "evidence.json").read_text())
    file.write_text(json.dumps(evidence | {"undone_calls": ["api-1/0"]}))
    runs(lambda lines: [*lines, *["api-1/0"] * 3])(folder)


DAMAGES = [
    (repeat("text LIKE '% is due: %'"), "and due 2 times"),
    (drop("text LIKE '%see to api-%'"), "is stored 0 times"),
    (repeat("text LIKE '%See to bus-%'"), "is stored 2 times"),
    (repeat("text LIKE '%See to schedule-%'"), "schedule-1 is stored"),
    (drop("text LIKE 'Finished %api-%'"), "was answered by"),
    (repeat("text LIKE 'Finished %api-%'"), "was answered by"),
    (repeat("text LIKE 'db: question-%'"), "was asked 2 times"),
    (drop("text LIKE 'Finished %question-%'"), "and answered 0"),
    (runs(lambda lines: [*lines, "api-1/0", "api-1/0"]), "ran 2 times"),
    (run_an_undone_call_thrice, "ran 3 times"),
    (runs(lambda lines: [*lines, "api-1/0"]), "the model was not told"),
    (runs(lambda lines: []), "never ran"),
    (sql("UPDATE messages SET text = replace(text, 'Edited', 'First')"), "not Edited"),
    (leave_a_deleted_line("CREATE TABLE stray AS"), "is still in airc.db"),
    (leave_a_deleted_line("INSERT INTO posts (text)", "chat.db"), "still on the chat"),
    (sql("UPDATE attachments SET data = substr(data, 2)"), "not as they were sent"),
    (sql("DELETE FROM notes"), "is kept 0 times"),
    (sql("UPDATE jobs SET outcome = 'failed'"), "ended as ['failed']"),
    # A job has two rounds or three, since changes that wait together share one.
    (repeat("kind = 'event' AND sender = 'job 1'"), "rounds, and posted"),
    (sql("DELETE FROM job_rounds WHERE number = 2"), "rounds, and made"),
    (sql(f"UPDATE jobs SET branch_commit = ({FIRST_COMMIT})"), "holds ['job-1'], not"),
    (sql("DELETE FROM posts", "chat.db"), "the chat service lacks"),
    (sql("INSERT INTO posts (id, text) VALUES (999, 'x')", "chat.db"), "one too many"),
    (sql("DELETE FROM passages; DELETE FROM unindexed"), "never be searchable"),
    (sql("INSERT INTO search (rowid, terms, tags) VALUES (1, 'x', '')"), "damaged"),
    (
        sql(
            "PRAGMA writable_schema = ON; UPDATE sqlite_schema"
            " SET sql = replace(sql, '(thread_id)', '(ts)')"
            " WHERE name = 'messages_by_thread'"
        ),
        "missing from index",
    ),
]


def test_kills_lose_and_repeat_nothing_and_the_checker_would_tell(
    tmp_path, monkeypatch
):
    require_program("bwrap")
    folder = tmp_path / "run"
    command = [sys.executable, HARNESS / "run.py", "--rounds", "5", "--keep", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["kills that left unfinished"]["a turn"]
    assert report["restores"] == 1
    kinds = "api hook bus chat file line note timer reminder item job change"
    assert set(report["accepted"]) == set(kinds.split())

    monkeypatch.syspath_prepend(HARNESS)
    faults = runpy.run_path(str(HARNESS / "check.py"))["faults"]
    for number, (damage, finding) in enumerate(DAMAGES):
        damage(copy := shutil.copytree(folder, tmp_path / str(number)))
        assert finding in "\n".join(faults(copy))
