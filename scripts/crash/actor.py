"""The scripted model. It calls the counting tool for each job, and sets timers."""

import itertools
import json
import threading

from check import JOB, Evidence

from airc_core.testing import Reply, Request
from airc_room.testing import ScriptedRoom

_TIMER_EVERY = 4


class Actor:
    """Goes by the request alone, as a real model must."""

    def __init__(self, room: ScriptedRoom, evidence: Evidence) -> None:
        self.answered: set[str] = set()
        self.steps = threading.Semaphore(0)
        """Released at each request for a persona's next step."""
        self._room = room
        self._evidence = evidence
        self._numbers = itertools.count(1)
        room.script("Verdict", then=self._route)
        room.script("perf", then=lambda request: self._act("perf", request))
        room.script("db", then=lambda request: self._act("db", request))

    def _route(self, request: Request) -> str:
        after_agent = 'kind="agent"' in request.last.rpartition("<msg ")[2]
        return self._room.verdict(*([] if after_agent else ["perf"]))

    def _act(self, persona: str, request: Request) -> Reply | str:
        self._room.model.requests.clear()
        self.steps.release()
        job, results = _turn_of(request)
        is_counted = has_timer = False
        for arguments, result in results:
            if call := arguments.get("label"):
                self._evidence.told[call] = result
                is_counted |= result.startswith("run ")
            else:
                has_timer = True
                seen = self._evidence
                timers = seen.accepted if "is set" in result else seen.doubtful
                timers[arguments["note"]] = [persona]
        if not is_counted:
            return Reply.call("lab__count", label=f"{job}/{next(self._numbers)}")
        source, number = job.split("-")
        if source != "timer" and not has_timer and int(number) % _TIMER_EVERY == 0:
            note = f"timer-{next(self._numbers)}"
            return Reply.call("timer_create", note=note, seconds=1)
        self.answered.add(job)
        return f"Finished {job}."


def _turn_of(request: Request) -> tuple[str, list[tuple[dict[str, str], str]]]:
    """The newest job, and the arguments and result of each call made since."""
    job, calls, results = "", {}, []
    for sent in request.body["messages"]:
        text = str(sent.get("content"))
        if sent["role"] == "user" and (jobs := JOB.findall(text)):
            job, results = jobs[-1], []
        elif sent["role"] == "tool":
            results.append((calls[sent["tool_call_id"]], text))
        for call in sent.get("tool_calls", ()):
            calls[call["id"]] = json.loads(call["function"]["arguments"])
    return job, results
