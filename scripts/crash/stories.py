"""What people and programs do. Each story is a few steps, each safe to repeat."""

import itertools
import random
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import chat_service
from client import CHAT, Client
from evidence import Evidence, content_of

from bus import Envelope, Topic

FEED = {"topic": "ci/jobs", "thread_key": "{thread}", "digest_after": 100}
_THREADS = 4
_SEND_SECONDS = 3
_STARTS_SECONDS = 0.05

type Step = Callable[[], object]


class Stories:
    def __init__(
        self, home: Path, client: Client, chance: random.Random, evidence: Evidence
    ) -> None:
        self.tasks: set[str] = set()
        """Those that have been drawn, and want a reply."""
        self._bus = home / "bus"
        self._client = client
        self._chance = chance
        self._seen = evidence
        self._number = 0
        self._ids: dict[str, int] = {}
        self._retries = itertools.count()

    def deck(self) -> list[Callable[[], list[Step]]]:
        """Every story but those of coding jobs, shuffled."""
        deck: list[Callable[[], list[Step]]] = [self._ask] * 3
        deck += [self._hook, self._event, self._event, self._chat, self._remind]
        for is_chat, is_removed in itertools.product([True, False], repeat=2):
            deck.append(partial(self._line, is_chat=is_chat, is_deleted=is_removed))
        deck += [self._lost_line, self._item, self._steer]
        deck += [lambda: [self._client.approve_all]] * 2
        for flag in (True, False):
            deck.append(partial(self._chat_line, is_deleted=flag))
            for command in ("remember", "decide"):
                deck.append(partial(self._note, command, is_forgotten=flag))
            deck.append(partial(self._file, is_chat=flag))
        self._chance.shuffle(deck)
        return deck

    def _label(self, kind: str) -> str:
        self._number += 1
        return f"{kind}-{self._number}"

    def _thread(self, *, is_chat: bool = False) -> int:
        return CHAT if is_chat else self._chance.randrange(_THREADS)

    def _task(self, label: str, send: Step, repliers: list[str]) -> list[Step]:
        def step() -> None:
            send()
            self._seen.accepted[label] = repliers

        self.tasks.add(label)
        return [step]

    def _ask(self) -> list[Step]:
        label = self._label("api")
        named = self._chance.choice([["perf"], ["db"], ["perf", "db"], []])
        text = f"{', '.join(named)}: see to {label}".removeprefix(": ")
        send = partial(self._client.post, self._thread(), text, label)
        return self._task(label, send, named or ["perf"])

    def _steer(self) -> list[Step]:
        """A second task, which comes while perf is at work on the first."""
        first, second, thread = self._label("api"), self._label("api"), self._thread()

        def send() -> None:
            self._client.post(thread, f"perf: see to {first}", first)
            self._seen.accepted[first] = ["perf"]
            time.sleep(_STARTS_SECONDS)
            self._client.post(thread, f"see to {second}", second)

        self.tasks.add(first)
        return self._task(second, send, ["perf"])

    def _hook(self) -> list[Step]:
        label = self._label("hook")
        event = {"text": f"See to {label}", "thread": self._thread()}
        path = f"/hooks/{FEED['topic']}"
        send = partial(self._client.call, "POST", path, event, label)
        return self._task(label, send, ["perf"])

    def _event(self) -> list[Step]:
        label = self._label("bus")
        event = Envelope("job", {"text": f"See to {label}", "thread": self._thread()})

        def send() -> None:
            Topic(self._bus, *str(FEED["topic"]).split("/")).publish(event)

        return self._task(label, send, ["perf"])

    def _file(self, *, is_chat: bool) -> list[Step]:
        label, thread = self._label("file"), self._thread(is_chat=is_chat)
        words = {"name": "data.bin", "key": label, "text": f"db: see to {label}"}

        def send() -> None:
            path = f"{self._client.thread(thread)}/files?{urlencode(words)}"
            self._client.call("POST", path, content_of(label))

        return self._task(label, send, ["db"])

    def _chat(self) -> list[Step]:
        label = self._label("chat")
        text, file = f"perf: see to {label}", content_of(label)
        return self._task(
            label, partial(chat_service.act, "post", label, text, file), ["perf"]
        )

    def _line(self, *, is_chat: bool, is_deleted: bool) -> list[Step]:
        label, thread = self._label("line"), self._thread(is_chat=is_chat)
        client, lines = self._client, self._seen.lines

        def post() -> None:
            self._ids[label] = client.post(thread, f"First {label}.", label)["id"]

        def edit() -> None:
            text = lines[label] = f"Edited {label}."
            client.call("PATCH", f"/api/messages/{self._ids[label]}", {"text": text})

        def delete() -> None:
            client.call("DELETE", f"/api/messages/{self._ids[label]}")
            lines[label] = None
            self._seen.deleted_before[label] = self._number

        return [post, edit, delete] if is_deleted else [post, edit]

    def _lost_line(self) -> list[Step]:
        """As after a kill in mid-send: the service has it, and the room has no id."""
        label, client = self._label("line"), self._client
        text = f"{chat_service.LOST} {label}."

        def post() -> None:
            self._ids[label] = client.post(CHAT, text, label)["id"]

        def delete() -> None:
            deadline = time.monotonic() + _SEND_SECONDS
            while not chat_service.has(text) and time.monotonic() < deadline:
                time.sleep(0.02)
            client.call("DELETE", f"/api/messages/{self._ids[label]}")
            self._seen.lines[label] = None
            self._seen.deleted_before[label] = self._number

        return [post, delete]

    def _chat_line(self, *, is_deleted: bool) -> list[Step]:
        label = self._label("line")

        def act(kind: str, text: str) -> None:
            chat_service.act(kind, label, text)
            self._seen.lines[label] = text or None

        steps = [("post", f"First {label}."), ("edit", f"Edited {label}.")]
        steps += [("delete", "")] if is_deleted else []
        return [partial(act, *step) for step in steps]

    def _note(self, command: str, *, is_forgotten: bool) -> list[Step]:
        label, thread = self._label("note"), self._thread()

        def remember() -> None:
            line, key = f"/{command} Mind {label}.", label
            # A note that exists is not made again, so a cut-off command is repeated.
            while not (
                found := re.search(
                    r"\d+", self._client.post(thread, line, key)["answer"]
                )
            ):
                key = f"{label}/{next(self._retries)}"
            self._ids[label], self._seen.notes[label] = int(found[0]), True

        def forget() -> None:
            self._client.call("DELETE", f"/api/notes/{self._ids[label]}")
            self._seen.notes[label] = False
            self._seen.deleted_before[label] = self._number

        return [remember, forget] if is_forgotten else [remember]

    def _remind(self) -> list[Step]:
        label = self._label("reminder")

        def remind() -> None:
            self.command(f"/remind in 1 second {label}", label)
            self._seen.accepted[label] = []

        return [remind]

    def _item(self) -> list[Step]:
        label = self._label("item")

        def add() -> None:
            self.command(f"/todo Finish {label} by in 1 second", label)
            self._seen.items.append(label)

        return [add]

    def command(self, line: str, label: str) -> None:
        if "was cut off" in self._client.post(0, line, label)["answer"]:
            self._seen.doubtful.append(label)
