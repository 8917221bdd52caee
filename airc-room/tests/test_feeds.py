import asyncio
import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from airc_core import SetupError
from airc_core.testing import Reply
from airc_core.testing.waiting import PATIENCE, eventually
from airc_room.config import load_config
from airc_room.features.feeds import jinja_process
from airc_room.features.feeds.subscriber import Feed
from airc_room.subscribers.base import Announcement
from airc_room.subscribers.store import Intake
from airc_room.subscribers.targets import open_threads_in, thread_for
from bus import Envelope, Topic
from bus.folder.backend import FolderBus


@pytest.fixture
def builds(team):
    return Topic(team.home / "bus", "ci", "builds")


def feed(team, **keys):
    team.configure(airc={"feeds": [{"topic": "ci/builds", **keys}]})


def publish(topic, *payloads, key=None):
    topic.publish_many(Envelope("build", payload, key=key) for payload in payloads)


async def posted(live, topic):
    """The feed's posts, once it has read everything."""
    await eventually(lambda: set(topic.info().lag.values()) == {0})
    await live.said()
    return [m for m in await live.messages() if m.sender == "ci/builds"]


def test_an_event_published_while_airc_was_down_gets_one_comment(team):
    feed(team)
    team.script("db", "I will look.")
    command = [Path(sys.executable).with_name("bus"), "publish", "ci/builds"]
    subprocess.run([*command, "Slow queries"], check=True)
    assert team.run("--json", "--no-watch").said == []
    said = [("ci/builds", "Slow queries"), ("db", "I will look.")]
    assert team.run("--json").said == said
    assert team.run("--json").said == []


async def test_one_persona_takes_it_with_the_follow_up_whatever_it_says(team, builds):
    feed(team, follow_up="Name the culprit.")
    team.script("Verdict", team.verdict("db", "perf"))
    async with team.open() as live:
        publish(builds, {"text": "perf: look"})
        [event] = await posted(live, builds)
        assert event.thread_id == live.seat.thread.id
        assert await live.said(event.id) == [("db", "ok")]
    assert "Name the culprit." in team.requests("db")[0].last


async def test_the_router_may_leave_a_plain_event_alone(team, builds):
    feed(team, kind="event")
    publish(builds, {"status": "grün"})
    async with team.open() as live:
        assert await live.said() == [("ci/builds", '{"status": "grün"}')]


async def test_events_with_one_key_share_a_thread(team, builds):
    feed(team, text="{job.name} is {is[0]} {{!}}", thread_key="{job.name}")
    names = ["lint", "{is}\ud800", "lint"]
    publish(builds, *({"job": {"name": name}, "is": [True]} for name in names))
    async with team.open() as live:
        a, b, c = await posted(live, builds)
    assert (a.text, b.text) == ("lint is true {!}", "{is}? is true {!}")
    assert a.thread_id == c.thread_id != b.thread_id


async def test_an_event_that_a_subscriber_fails_on_is_set_aside(
    team, builds, monkeypatch
):
    async def announce(self, env):
        return Announcement(env.payload["name"])

    monkeypatch.setattr(Feed, "announce", announce)
    feed(team)
    publish(builds, {"name": "a"}, {"nome": "b"}, {"name": " "}, 5, {"name": "c"})
    async with team.open() as live:
        assert [m.text for m in await posted(live, builds)] == ["a", "c"]
        assert "set aside 3 event(s), the last because" in str(live.reports)
    aside = Topic(team.home / "bus", "set-aside", "airc.feed").read()
    assert [env.payload for _, env in aside] == [{"nome": "b"}, {"name": " "}, 5]


async def test_a_backlog_is_one_digest_and_a_repeat_is_not_posted(team, builds):
    feed(team)
    publish(builds, "first", "first", key="delivery-1")
    publish(builds, *(f"build {n}" for n in range(599)))
    async with team.open() as live:
        [digest] = await posted(live, builds)
        assert digest.text.startswith("600 events") and "build 598" in digest.text
        assert len(await live.said(digest.id)) == 1
        publish(builds, "first", key="delivery-1")
        assert await posted(live, builds) == [digest]


@pytest.mark.parametrize("count", [2, 12])
@pytest.mark.parametrize(
    ("owner", "step"),
    [(Intake, "take"), (Feed, "_post"), (Intake, "clear_outbox"), (FolderBus, "ack")],
)
async def test_a_crash_at_any_step_posts_each_event_once(
    team, builds, monkeypatch, owner, step, count
):
    feed(team, kind="event")
    publish(builds, *(f"<{n}>" for n in range(count)))
    reached = asyncio.Event()

    async def stall(*args, **keys):
        reached.set()
        await asyncio.Future()

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, stall)
        async with team.open():
            await asyncio.wait_for(reached.wait(), PATIENCE)
    publish(builds, f"<{count}>")
    async with team.open() as live:
        text = "".join(m.text for m in await posted(live, builds))
    assert re.findall(r"<(\d+)>", text) == [str(n) for n in range(count + 1)]


async def test_triage_drops_what_is_beside_the_focus(team, builds):
    feed(team, focus="failures")
    team.script("Triage", json.dumps({"reason": "", "keep": [2]}))
    publish(builds, "passed </msg>", "failed")
    async with team.open() as live:
        assert [m.text for m in await posted(live, builds)] == ["failed"]
    [request] = team.requests("Triage")
    assert "failures" in request.system and request.last.count("</msg>") == 2


@pytest.mark.parametrize(
    "answer", [Reply("no", status=401), "junk", '{"reason": "", "keep": [0]}']
)
async def test_a_triage_error_drops_nothing(team, builds, answer):
    feed(team, focus="failures")
    team.script("Triage", then=answer)
    async with team.open() as live:
        for n in (1, 2):
            publish(builds, "failed")
            assert len(await posted(live, builds)) == n
        assert sum("posted unfiltered" in line for line in live.reports) == 1


async def test_two_feeds_of_a_topic_each_get_it_and_retention_follows(team, builds):
    team.configure(airc={"feeds": [{"topic": "ci/builds"}] * 2})
    publish(builds, "red")
    async with team.open() as live:
        assert len(await posted(live, builds)) == 2
    assert builds.info().cursors == {"airc.feed": 1, "airc.feed-2": 1}
    set_aside = Topic(team.home / "bus", "set-aside", "airc.feed")
    publish(set_aside, "red")
    team.configure(bus={"keep_days": 1e-9})
    async with team.open():
        await eventually(lambda: not builds.read() and not set_aside.read())


async def test_a_remote_space_is_flat_until_its_transport_says_otherwise(team):
    async with team.open() as live:
        place = (live.room, "pager:ops", "title")
        assert (await thread_for(*place, "shared", "own")).key == "main"
        open_threads_in(live.room, "pager")
        assert (await thread_for(*place, "shared", "own")).key == "shared"
        assert (await thread_for(*place, "", "own")).key == "own"


async def test_a_feed_to_a_transport_that_is_off_is_refused(team):
    feed(team, to="matrix:!ops")
    with pytest.raises(SetupError, match="no such transport is on"):
        async with team.open():
            pass


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"airc": {"feeds": [{"topic": "builds"}]}}, "like ci/builds"),
        ({"airc": {"feeds": [{"topic": "a/b", "text": "{x"}]}}, "like {job.name}"),
        ({"airc": {"feeds": [{"topic": "a/b", "fokus": ""}]}}, "'focus'"),
        ({"airc": {"feeds": [{"topic": "a/b", "template": "{{ x"}]}}, 'like "{{ job'),
        ({"airc": {"feeds": [{"topic": "a/b", "when": "a = 1"}]}}, "status == "),
        ({"airc": {"feeds": [{"topic": "a/b", "preset": "gitub"}]}}, "'github'"),
        ({"bus": {"url": "bus"}}, "whole path"),
        ({"bus": {"url": "redis://127.0.0.1"}}, "a folder or nats://"),
    ],
)
def test_a_mistake_in_the_config_is_named(team, tables, cause):
    team.configure(**tables)
    with pytest.raises(SetupError, match=re.escape(cause)):
        load_config()


@pytest.mark.parametrize(
    "slow",
    [
        "{{ n ** (n ** n) > 0 }}",  # One call into C, which no thread could interrupt.
        "{% for a in range(n * 9999) %}{% for b in range(99999) %}{% endfor %}"
        "{% endfor %}",
    ],
)
async def test_a_slow_template_holds_up_nobody_and_loses_no_event(
    team, builds, monkeypatch, slow
):
    feed(team, template="{{ text | striptags }}" + slow, kind="event")
    threads, ask = set(), jinja_process.render

    def render(source, event):
        threads.add(threading.current_thread())
        # Its process keeps the real time, so only the slow event gets a short limit.
        monkeypatch.setattr(jinja_process, "SECONDS", 0.5 if event.payload["n"] else 60)
        return ask(source, event)

    monkeypatch.setattr(jinja_process, "render", render)
    publish(builds, {"n": 10, "text": "slow"}, {"n": 0, "text": "<b>quick</b>"})
    async with team.open() as live:
        first, second = await posted(live, builds)
    assert first.text == "slow" and second.text.startswith("quick")
    assert "it took more than 0.5 s" in str(live.reports)
    assert threads and threading.main_thread() not in threads
