"""The folder's files, under crashes and damage."""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import aclosing, nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bus import (
    BlobStore,
    BusError,
    Channel,
    ClaimLostError,
    Envelope,
    Subscription,
    Topic,
    connect,
)
from bus.folder import backend

PUBLISHER = """
import os, sys
from bus import Envelope, Topic
topic = Topic(sys.argv[1], "ci", "builds", segment_bytes=4000)
topic.publish(Envelope("t", 0))
if sys.argv[3] == "fork":
    os.fork(), os.fork()
for n in range(int(sys.argv[2])):
    env = Envelope("t", n)
    os.write(1, f"{topic.publish(env)} {env.message_id}\\n".encode())
"""


def publisher(root, count, mode):
    command = [sys.executable, "-c", PUBLISHER, root, str(count), mode]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def everything(root):
    subscription, messages = Subscription(root, "all", "ci", "builds"), []
    while batch := subscription.poll():
        messages += batch
        subscription.ack(batch[-1][0])
    return messages


def files(topic):
    return sorted(topic.folder.glob("*.jsonl"))


@pytest.fixture
def faults():
    return []


@pytest.fixture
def topic(tmp_path, faults):
    return Topic(tmp_path, "ci", "builds", report=faults.append)


def test_processes_and_forks_publish_with_no_gap_or_duplicate(tmp_path):
    runs = [publisher(tmp_path, 100, "fork") for _ in range(2)]
    told = {line for run in runs for line in run.communicate()[0].splitlines()}
    messages = everything(tmp_path)
    assert [seq for seq, _ in messages] == list(range(1, 803))
    assert len({env.message_id for _, env in messages}) == 802
    assert told < {f"{seq} {env.message_id}" for seq, env in messages}


def test_a_publish_that_returned_survives_a_kill(tmp_path):
    told = set()
    for _ in range(3):
        with publisher(tmp_path, 10**9, "alone") as run:
            told |= {run.stdout.readline() for _ in range(50)}
            run.kill()
            told |= set(run.stdout)
    messages = everything(tmp_path)
    assert [seq for seq, _ in messages] == list(range(1, len(messages) + 1))
    assert told < {f"{seq} {env.message_id}\n" for seq, env in messages}


def test_ids_sort_in_the_order_made():
    ids = [Envelope("t", n).message_id for n in range(2000)]
    assert ids == sorted(set(ids))


@pytest.mark.parametrize("before", [0, 2])
def test_a_torn_last_line_is_dropped_and_reported(topic, faults, before):
    topic.publish_many(Envelope("t", n) for n in range(before))
    with files(topic)[-1].open("ab") as file:
        file.write(b'{"seq":3,"type":"t","pay')
    assert len(topic.read()) == before
    assert topic.publish(Envelope("t", "next")) == before + 1
    assert [env.payload for _, env in topic.read(before)] == ["next"]
    assert len(faults) == 1 and "torn" in faults[0]
    lines = [line for f in files(topic) for line in f.read_text().splitlines()]
    assert [json.loads(line)["seq"] for line in lines] == list(range(1, before + 2))


def test_a_record_that_only_lacks_its_line_end_is_kept(topic):
    topic.publish(Envelope("t", 1))
    [file] = files(topic)
    file.write_bytes(file.read_bytes().rstrip())
    assert topic.publish(Envelope("t", 2)) == 2
    assert [env.payload for _, env in topic.read()] == [1, 2]


@pytest.mark.parametrize("junk", [b"\xff\0junk", b'{"seq":2,"type":5}', b"[]"])
def test_a_corrupt_record_is_skipped_reported_once_and_keeps_its_seq(
    topic, faults, junk
):
    topic.publish_many([Envelope("t", 1), Envelope("t", 2)])
    [file] = files(topic)
    file.write_bytes(file.read_bytes().splitlines()[0] + b"\n" + junk + b"\n")
    assert topic.publish(Envelope("t", 3)) == 3
    assert [seq for seq, _ in topic.read()] == [1, 3]
    assert [seq for seq, _ in topic.read(1)] == [3]
    assert len(faults) == 1 and str(file) in faults[0]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.integers(0, 3000), st.booleans()), max_size=12))
def test_reading_finds_its_place_among_any_records(tmp_path_factory, records):
    root = tmp_path_factory.mktemp("bus")
    topic, seqs = Topic(root, "a", "b", segment_bytes=5000, report=len), []
    for size, is_followed_by_junk in records:
        seqs.append(topic.publish(Envelope("t", "x" * size)))
        with files(topic)[-1].open("ab") as file:
            file.write(b"junk\n" * is_followed_by_junk)
    for after in range(max(seqs, default=0) + 2):
        assert [seq for seq, _ in topic.read(after)] == [s for s in seqs if s > after]


def test_retention_by_size_drops_the_oldest_segments(tmp_path):
    topic = Topic(tmp_path, "ci", "builds", segment_bytes=1000, fsync=True)
    for n in range(40):
        topic.publish(Envelope("t", n))
    Subscription(tmp_path, "ana", "ci", "builds").ack(40)
    dropped = topic.prune(max_bytes=3000)
    assert 1000 < topic.info().bytes <= 3000
    assert [seq for seq, _ in everything(tmp_path)] == list(range(dropped + 1, 41))


def test_a_writer_follows_a_segment_that_another_started(tmp_path, topic):
    topic.publish(Envelope("t", 1))
    Topic(tmp_path, "ci", "builds", segment_bytes=1).publish(Envelope("t", 2))
    assert topic.publish(Envelope("t", 3)) == 3
    shutil.rmtree(topic.folder)
    assert topic.publish(Envelope("t", 4)) == 1
    assert [env.payload for _, env in topic.read()] == [4]


def test_a_corrupt_cursor_starts_again(tmp_path, topic, faults):
    topic.publish(Envelope("t", 1))
    subscription = Subscription(tmp_path, "ana", "ci", "builds", report=faults.append)
    (topic.folder / "cursors" / "ana").write_bytes(b"")
    assert len(subscription.poll()) == 1
    assert "corrupt" in faults[0]


async def test_a_subscriber_works_where_no_event_comes(tmp_path, topic, monkeypatch):
    class Deaf(asyncio.Event):
        async def wait(self):
            topic.publish(Envelope("t", 1))
            await super().wait()

    monkeypatch.setattr(backend, "watch", lambda folder: nullcontext(Deaf()))
    async with connect(tmp_path) as bus, aclosing(bus.follow("ci/builds")) as batches:
        assert [seq for seq, _ in await anext(batches)] == [1]


def test_a_newer_format_is_refused_untouched(tmp_path):
    (tmp_path / "bus-format").write_text("2\n")
    for make in (Channel, BlobStore, lambda root: Topic(root, "a", "b")):
        with pytest.raises(BusError, match="Upgrade"):
            make(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["bus-format"]


def test_a_channel_needs_no_event_loop(tmp_path):
    channel = Channel(tmp_path)
    channel.publish(Envelope("t", 1))
    late = Channel(tmp_path, lease=1e-6).claim()
    channel.claim().release()
    with pytest.raises(ClaimLostError):
        late.complete()
    claim = channel.claim()
    claim.renew()
    claim.fail("hopeless", retry=False)
    assert channel.claim() is None
    assert channel.retry() == 1
    channel.claim().complete()
    assert channel.jobs() == []


def test_a_damaged_blob_is_refused_until_put_again(tmp_path):
    blobs = BlobStore(tmp_path)
    ref = blobs.put(b"data")
    next(tmp_path.glob("*/*")).write_bytes(b"date")
    with pytest.raises(BusError, match="corrupt"):
        blobs.get(ref)
    assert blobs.get(blobs.put(b"data")) == b"data"
