"""What both back ends promise."""

import asyncio
import os
import shutil
import signal
from contextlib import aclosing
from pathlib import Path

import nats
import pytest

from bus import BusError, ClaimLostError, Envelope, connect, interface
from bus.jetstream import connection

TOPIC = "ci/builds.v1"


def event(n=0, **fields):
    return Envelope("test", {"n": n}, **fields)


def numbers(batch):
    return [env.payload["n"] for _, env in batch]


async def test_an_envelope_comes_back_whole(bus):
    payload = {"text": "żółć\n\u2028\0 \ud800", "list": [1, 2.5, None]}
    env = Envelope(
        "t", payload, producer="p", trace_id="a", correlation_id="b", key="k"
    )
    assert await bus.publish(TOPIC, env) == 1
    assert await bus.read(TOPIC, 0) == [(1, env)]


async def test_each_subscriber_has_a_cursor_that_lasts(bus, url):
    assert await bus.publish_many(TOPIC, [event(n) for n in range(3)]) == [1, 2, 3]
    ana = bus.subscribe("ana", TOPIC)
    assert numbers(await ana.poll(2)) == numbers(await ana.poll(2)) == [0, 1]
    await ana.ack(2)
    await ana.ack(1)
    with pytest.raises(BusError, match="ends at 3"):
        await ana.ack(4)
    async with connect(url) as other:
        assert numbers(await other.subscribe("ana", TOPIC).poll()) == [2]
        assert numbers(await other.subscribe("b.o", TOPIC).poll()) == [0, 1, 2]
        [info] = await other.topics()
    assert (info.name, info.lag) == (TOPIC, {"ana": 1, "b.o": 3})
    await bus.forget("b.o", TOPIC)
    assert (await bus.info(TOPIC)).lag == {"ana": 1}


async def test_publishers_at_once_leave_no_gap(bus, url):
    async def produce():
        async with connect(url) as own:
            return [await own.publish(TOPIC, event()) for _ in range(20)]

    seqs = await asyncio.gather(*(produce() for _ in range(4)))
    assert sorted(seq for some in seqs for seq in some) == list(range(1, 81))


async def test_a_write_wakes_a_subscriber(bus, url, monkeypatch):
    monkeypatch.setattr(interface, "_POLL_SECONDS", 3600)
    await bus.publish(TOPIC, event(0))
    async with connect(url) as other, aclosing(bus.follow(TOPIC)) as batches:
        assert numbers(await anext(batches)) == [0]
        for n in range(1, 20):
            waiting = asyncio.ensure_future(anext(batches))
            await other.publish(TOPIC, event(n))
            assert numbers(await waiting) == [n]


async def test_a_topic_that_was_deleted_is_read_from_its_new_start(bus, url):
    await bus.publish_many(TOPIC, [event(0), event(1)])
    await bus.ack("ana", TOPIC, 2)
    if url.startswith("nats://"):
        async with await nats.connect(url) as client:
            await client.jetstream().delete_stream("bus1-topic-ci~builds=v1")
    else:
        shutil.rmtree(url)
    assert await bus.publish(TOPIC, event(2)) == 1
    with pytest.raises(BusError, match="was deleted"):
        await anext(bus.follow(TOPIC, 2))
    assert numbers(await bus.subscribe("ana", TOPIC).poll()) == [2]


async def test_the_largest_envelope_passes_and_a_larger_is_refused(bus):
    large = Envelope("t", "x" * 999_000)
    with pytest.raises(BusError, match="BlobStore"):
        await bus.publish_many(TOPIC, [event(), Envelope("t", "x" * 1_000_000)])
    with pytest.raises(BusError, match="not JSON"):
        await bus.publish(TOPIC, Envelope("t", object()))
    assert await bus.publish(TOPIC, large) == 1
    assert await bus.read(TOPIC, 0) == [(1, large)]
    await bus.channel("work").publish(large)
    assert (await bus.channel("work").claim()).env == large


@pytest.mark.parametrize("name", ["..", "a/b", "", "*", ">", "a b", "a\n", "x" * 101])
async def test_a_bad_name_is_refused(tmp_path, name):
    bus = connect(tmp_path / "bus")
    with pytest.raises(BusError, match="not a name"):
        await bus.publish(f"ci/{name}", event())
    with pytest.raises(BusError, match="not a name"):
        bus.subscribe(name, TOPIC)
    with pytest.raises(BusError, match="not a name"):
        bus.channel(name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("limit", [{"max_age": 0}, {"max_bytes": 0}])
async def test_retention_spares_the_unread_unless_told(bus, limit):
    await bus.publish_many(TOPIC, [event(0), event(1)])
    assert await bus.prune(TOPIC, **limit) == 0
    await bus.ack("ana", TOPIC, 2)
    assert await bus.prune(TOPIC, max_age=3600, max_bytes=10**6) == 0
    assert await bus.prune(TOPIC, **limit) == 2
    assert await bus.publish(TOPIC, event(2)) == 3
    assert await bus.prune(TOPIC, **limit) == 0
    assert numbers(await bus.subscribe("new", TOPIC).poll()) == [2]
    assert await bus.prune(TOPIC, **limit, unread=True) == 1
    assert (await bus.info(TOPIC)).lag == {"ana": 0, "new": 0}
    assert await bus.publish(TOPIC, event(3)) == 4


async def test_each_job_goes_to_one_worker(bus, url):
    assert await bus.channel("work").claim() is None
    for n in range(12):
        await bus.channel("work").publish(event(n))

    async def work():
        done = []
        async with connect(url) as own:
            while claim := await own.channel("work").claim():
                await claim.complete()
                done.append(claim.env.payload["n"])
        return done

    shares = await asyncio.gather(work(), work(), work())
    assert sorted(n for share in shares for n in share) == list(range(12))
    assert await bus.channel("work").jobs() == []


async def test_a_lost_workers_job_returns_and_its_late_word_is_refused(bus):
    await bus.channel("work").publish(event())
    late = await bus.channel("work", lease=0.05).claim()
    claim = await bus.channel("work").next()
    assert claim.attempts == 2
    for word in (late.complete, late.fail, late.release, late.renew):
        with pytest.raises(ClaimLostError):
            await word()
    await claim.renew()
    assert await bus.channel("work").claim() is None
    await claim.complete()
    with pytest.raises(ClaimLostError):
        await claim.complete()


async def test_a_renewal_extends_the_lease(bus):
    channel = bus.channel("work")
    await channel.publish(event())
    claim = await channel.claim()
    [before] = await channel.jobs()
    await claim.renew()
    [after] = await channel.jobs()
    assert after.leased_until > before.leased_until


async def test_a_job_that_keeps_failing_is_dead_until_retried(bus):
    channel = bus.channel("work", max_attempts=2)
    await channel.publish(event(key="a"))
    await channel.publish(event(key="a"))
    released = await channel.claim()
    await released.release()
    with pytest.raises(ClaimLostError):
        await released.complete()
    for attempt in (1, 2):
        claim = await channel.claim()
        assert claim.attempts == attempt
        await claim.fail("no disk")
    assert await channel.claim() is None
    [job] = await channel.jobs()
    assert (job.state, job.error) == ("dead", "no disk")
    assert await channel.retry("another") == 0
    assert await channel.retry(job.env.message_id) == 1
    assert (await channel.claim()).attempts == 1
    assert await bus.channels() == ["work"]


async def test_a_job_that_kills_its_workers_ends_dead(bus):
    channel = bus.channel("work", lease=1e-6, max_attempts=2)
    await channel.publish(event())
    assert [bool(await channel.claim()) for _ in range(3)] == [True, True, False]
    assert [job.state for job in await channel.jobs()] == ["dead"]


@pytest.mark.parametrize("size", [0, 3_000_000])
async def test_a_blob_is_named_by_its_content(bus, size):
    data = b"x" * size
    ref = await bus.put_blob(data)
    assert await bus.put_blob(data) == ref
    assert await bus.get_blob(ref) == data
    with pytest.raises(BusError, match="no blob"):
        await bus.get_blob("sha256:" + "0" * 64)
    with pytest.raises(BusError, match="not a blob's ref"):
        await bus.get_blob("../bus-format")


async def test_a_stream_goes_on_through_a_restart_of_the_server(nats_server):
    async def consume(subscription):
        seen = []
        async for batch in subscription:
            seen += numbers(batch)
            await subscription.ack(batch[-1][0])
            if len(seen) >= 60:
                break
        return seen

    def restart():
        nats_server.stop()
        nats_server.start()

    async with connect(nats_server.url) as bus, asyncio.TaskGroup() as tasks:
        await bus.channel("work").publish(event())
        claim = await bus.channel("work").claim()
        reader = tasks.create_task(consume(bus.subscribe("ana", TOPIC)))
        for n in range(60):
            if n == 20:
                restarting = tasks.create_task(asyncio.to_thread(restart))
            if n == 59:
                await restarting
            assert await bus.publish(TOPIC, event(n)) == n + 1
        assert await reader == list(range(60))
        await claim.complete()


async def test_a_server_that_is_down_is_named_without_its_password(nats_server):
    nats_server.stop()
    async with connect(nats_server.url.replace("//", "//ana:secret@")) as bus:
        with pytest.raises(
            BusError, match=r"Can't reach NATS at 127\.0\.0\.1"
        ) as error:
            await bus.publish(TOPIC, event())
    assert "secret" not in str(error.value)


async def test_a_frozen_server_is_named(nats_server, monkeypatch):
    async with connect(nats_server.url) as old, connect(nats_server.url) as new:
        await old.publish(TOPIC, event())
        monkeypatch.setattr(connection, "_OUTAGE_SECONDS", 0.1)
        monkeypatch.setattr(connection, "_REQUEST_SECONDS", 0.1)
        nats_server.process.send_signal(signal.SIGSTOP)
        os.waitpid(nats_server.process.pid, os.WUNTRACED)  # Its threads stop in turn.
        try:
            for bus in (old, new):
                with pytest.raises(BusError, match=r"NATS at .*127.* gave no answer"):
                    await bus.publish(TOPIC, event())
                await bus.aclose()
        finally:
            nats_server.process.send_signal(signal.SIGCONT)


async def test_what_is_erased_leaves_the_disk_and_the_rest_stays(bus, tmp_path):
    payloads = ["one", "secret é", "three", "secret"]
    await bus.publish_many(TOPIC, [Envelope("t", each) for each in payloads])
    ref = await bus.put_blob(b"a patch")
    for _ in range(2):
        await bus.erase(TOPIC, [2, 4])
        await bus.remove_blob(ref)
    assert await bus.publish(TOPIC, Envelope("t", "five")) == 5
    left = [(seq, env.payload) for seq, env in await bus.read(TOPIC, 0) if env.payload]
    assert left == [(1, "one"), (3, "three"), (5, "five")]
    with pytest.raises(BusError, match="no blob"):
        await bus.get_blob(ref)
    files = filter(Path.is_file, tmp_path.rglob("*"))
    assert not [file for file in files if b"secret" in file.read_bytes()]


async def test_a_job_is_withdrawn_unless_a_worker_has_it(bus):
    channel = bus.channel("work")
    for n in range(2):
        await channel.publish(event(n))
    claim = await channel.claim()
    for job in await channel.jobs():
        assert await channel.withdraw(job) == (job.env != claim.env)
    await claim.complete()
    assert await channel.jobs() == []
