"""The scripted model. It counts each task with a tool, and does the coding jobs."""

import itertools
import json
import re
import threading
from typing import Any

from evidence import CHANGE, JOB, QUESTION, REMARK, SCHEDULED, TASK, Evidence

from airc_core.testing import Reply, Request
from airc_room.testing import ScriptedRoom

type Results = list[tuple[dict[str, str], str]]
"""The arguments and result of each call."""

_TURN_START = "(Today is "
_MESSAGE = re.compile(r"<msg ([^>]*)>(.*?)</msg>", re.DOTALL)
_SAVED = re.compile(" (?:note|decision)=")


class Actor:
    """Goes by the request alone, as a real model must."""

    def __init__(self, room: ScriptedRoom, evidence: Evidence) -> None:
        self.answered: set[str] = set()
        self.steered: set[str] = set()
        """The tasks that came during a turn, and were answered by it."""
        self.calls: list[str] = []
        """The labels of the counting tool's calls."""
        self.made: set[str] = set()
        """The timers and notes whose result it has been told."""
        self.steps = threading.Semaphore(0)
        """Released at each request for a persona's next step."""
        self._room = room
        self._evidence = evidence
        self._numbers = itertools.count(1_000_000)  # Clear of the senders' numbers.
        room.script("Verdict", then=self._route)
        room.script("perf", then=lambda request: self._act("perf", request))
        room.script("db", then=lambda request: self._act("db", request))
        room.script("other", then=self._code)

    def _route(self, request: Request) -> str:
        newest = request.last.rpartition("<msg ")[2]
        is_task = 'kind="agent"' not in newest and TASK.search(newest)
        return self._room.verdict(*(["perf"] if is_task else []))

    def _act(self, persona: str, request: Request) -> Reply | str:
        self._room.model.requests.clear()
        self.steps.release()
        (trigger, *news), results = _turn_of(request)
        if CHANGE.search(trigger):  # The feed's own post of a review.
            return "The job will see to it."
        task = (QUESTION.findall(trigger) or TASK.findall(trigger))[-1]
        source, number = task.split("-")
        if source in ("api", "file"):
            self._look_for_deleted(request, int(number))
        for arguments, result in results:
            self._record(persona, arguments, result)
        label = next(self._numbers)
        if not any(result.startswith("run ") for _, result in results):
            self.calls.append(call := f"{task}/{label}")
            return Reply.call("lab__count", label=call)
        is_fresh = all("label" in arguments for arguments, _ in results)
        if is_fresh and source not in ("timer", "question"):
            if int(number) % 4 == 0:
                return Reply.call("timer_create", note=f"timer-{label}", seconds=1)
            if int(number) % 16 == 2:
                return Reply.call("remember", text=f"Mind note-{label}.")
            if persona == "perf" and task != SCHEDULED and int(number) % 2:
                return Reply.call("ask", agents=["db"], question=f"question-{number}?")
        taken = [
            each
            for line in news
            if _is_for(persona, line)
            for each in TASK.findall(line)[:1]  # Its file repeats the label.
        ]
        self.answered.update([*taken, task])
        self.steered.update(taken)
        return f"Finished {', '.join([*taken, task])}."

    def _record(self, persona: str, arguments: dict[str, str], result: str) -> None:
        seen = self._evidence
        if call := arguments.get("label"):
            seen.told[call] = result
            return
        if question := arguments.get("question"):
            seen.answers[QUESTION.findall(question)[0]] = result
            return
        if label := arguments.get("note", ""):
            seen.accepted[label] = [persona]
        else:
            seen.notes[label := REMARK.findall(arguments["text"])[0]] = True
        self.made.add(label)
        if "outcome is unknown" in result:
            seen.doubtful.append(label)

    def _look_for_deleted(self, request: Request, number: int) -> None:
        deleted_before = self._evidence.deleted_before
        for label in REMARK.findall(json.dumps(request.body["messages"])):
            if deleted_before.get(label, number) < number:
                self._evidence.leaks.append(label)

    def _code(self, request: Request) -> Reply | str:
        told = [m for m in request.body["messages"] if m["role"] in ("system", "user")]
        text, results = json.dumps(told), _results(request.body["messages"])
        if not request.tools:
            return "A summary."
        written = {said.split()[1] for _, said in results if said.startswith("written")}
        for label in CHANGE.findall(text) or JOB.findall(text)[-1:]:
            if label not in written:
                line = f"{label}/{next(self._numbers)}"
                command = f"echo {line} >> done.txt && echo written {label}"
                return Reply.call("code__shell", command=command)
        self.answered.update(written)
        return Reply.call("report", status="complete", summary="Written.")


def _turn_of(request: Request) -> tuple[list[str], Results]:
    """What began the turn, what people have written since, and the turn's calls."""
    messages = request.body["messages"]
    start = max(n for n, m in enumerate(messages) if _TURN_START in str(m["content"]))
    told = "".join(str(m["content"]) for m in messages[start:] if m["role"] == "user")
    entries = _MESSAGE.findall(told.rpartition(_TURN_START)[2])
    first, *later = (entry for entry in entries if not _SAVED.search(entry[0]))
    news = [text for marks, text in later if not re.search("kind=|answer=", marks)]
    return [first[1], *news], _results(messages[start:])


def _results(messages: list[dict[str, Any]]) -> Results:
    calls = {
        call["id"]: json.loads(call["function"]["arguments"])
        for sent in messages
        for call in sent.get("tool_calls", ())
    }
    return [
        (calls[sent["tool_call_id"]], str(sent["content"]))
        for sent in messages
        if sent["role"] == "tool"
    ]


def _is_for(persona: str, line: str) -> bool:
    """A task that names nobody is routed to perf."""
    names, _, _ = line.rpartition(": see to ")
    return persona in (names.split(", ") if names else ["perf"])
