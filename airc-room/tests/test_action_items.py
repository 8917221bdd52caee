"""An action item has an owner, who is reminded until it is closed."""

import time
from datetime import UTC, datetime

import pytest

from airc_core import AircError
from airc_room.commands import Caller, run_command
from airc_room.features.schedules.items.dates import split_date
from airc_room.features.schedules.items.reminders import Reminders
from airc_room.features.schedules.items.service import Items
from airc_room.store.pruning import prune
from airc_room.testing import Reply

DAY = 86400
MONDAY = datetime(2027, 3, 1, 10, tzinfo=UTC).timestamp()


async def after(live, days):
    """What the room says once that much time has passed."""
    start = await live.room.store.log.last_id()
    await Reminders(live.room, Items(live.room)).fire_all_due(time.time() + days * DAY)
    await live.said()
    return await live.messages(start)


async def person(live, name, space):
    thread = await live.room.main_thread(space)
    caller = Caller(live.room, thread, name, account=f"chat:{name}")
    await caller.post("hello")
    return caller


@pytest.mark.parametrize(
    ("line", "text", "due"),
    [
        ("sort by name", "sort by name", None),
        ("sort by name by Friday.", "sort by name", "03-05 09:00"),
        ("fix it, due tomorrow 15:00", "fix it", "03-02 15:00"),
        ("fix it by EOD", "fix it", "03-01 17:00"),
        ("fix it by 2027-04-01", "fix it", "04-01 09:00"),
    ],
)
def test_the_date_follows_the_last_by(line, text, due):
    found, when = split_date(line, UTC, MONDAY)
    assert (found, when and f"{datetime.fromtimestamp(when, UTC):%m-%d %R}") == (
        text,
        due,
    )


@pytest.mark.parametrize("date", ["next friday", "3/4", "2020-01-01", "end of month"])
def test_an_unclear_date_is_refused(date):
    with pytest.raises(AircError, match="I can't"):
        split_date(f"fix it by {date}", UTC, MONDAY)


async def test_reminders_come_together_and_ever_less_often_until_it_is_closed(team):
    async with team.open() as live:
        await live.type("/todo write the report by tomorrow")
        await live.type("/todo rotate the keys by tomorrow")
        await prune(live.room.store, time.time() + 1)
        days = [day for day in range(2, 44) if await after(live, day)]
        assert 5 <= len(days) <= 9 and 7 <= days[-1] - days[-2] <= 10
        await live.type("/done 1")
        [reminder] = await after(live, 60)
        assert "rotate the keys" in reminder.text and "report" not in reminder.text
        assert await live.type("/done 1") == "There is no open item 1."
        await live.type("/todos drop 2")
        assert await after(live, 90) == []
        assert (await live.type("/todos")).startswith("No item is open")


async def test_its_owner_is_reminded_where_they_talk_if_all_there_may_read_it(team):
    team.configure(airc={"shared_spaces": ["chat:a", "chat:b"]})
    async with team.open() as live:
        ana, _ = await person(live, "ana", "chat:a"), await person(live, "bo", "chat:a")
        assert "nobody called 'bob'" in await run_command(ana, "/todo @bob x")
        await run_command(ana, "/todo @Bo renew the certificate by tomorrow")
        bo, cy = await person(live, "bo", "chat:b"), await person(live, "cy", "chat:b")
        await person(live, "bo", "chat:outside")
        [reminder] = await after(live, 2)
        assert reminder.thread_id == bo.thread.id
        assert reminder.text.startswith("@bo Item 1 is due: renew the certificate")
        assert "certificate" in await run_command(bo, "/todos")
        assert await run_command(cy, "/done 1") == "Item 1 is bo's."
        assert await run_command(bo, "/done 1") == "Item 1 is done."
        last = (await live.messages())[-1]
        assert (last.thread_id, last.text) == (ana.thread.id, "bo finished item 1.")


async def test_a_persona_does_its_item_or_puts_it_off_a_few_times(team):
    add = Reply.call("todo_add", text="check the errors", owner="db", due="tomorrow")
    later = Reply.call("todo_update", id=1, due="in 2 hours")
    team.script("db", add, "Will do.", *[later, lambda request: request.last] * 4)
    async with team.open() as live:
        await live.say("db: check the error rate tomorrow")
        told = [(await after(live, day))[-1].text for day in range(2, 6)]
        assert [text.startswith("Item 1 is now due") for text in told[:3]] == [True] * 3
        assert "can't be put off again" in told[3]
        [handed] = await after(live, 7)
        assert "db has not finished it. It goes back to root." in handed.text
        assert (await after(live, 8))[0].text.startswith("@root Item 1 is due")

        await live.type("/todo @db look again by tomorrow")
        team.script("db", add, Reply.call("todo_update", id=2, state="done"), "Fine.")
        await live.type("/done 1")
        await after(live, 2)
        assert "can't give an agent an item" in team.requests("db")[-2].last
        assert await after(live, 30) == []


async def test_nobody_reaches_a_restricted_persona_with_an_item(team):
    team.add_persona("db", roles=["admin"])
    async with team.open() as live:
        ana = await person(live, "ana", "chat:a")
        await run_command(ana, "/todo @db drop the table by tomorrow")
        assert await after(live, 2) == []


async def test_an_item_goes_with_its_notice(team):
    async with team.open() as live:
        await live.type("/todo change the password hunter2")
        await live.type("/delete 1")
        assert await after(live, 30) == []
        await live.room.settled()
        stored = b"".join(file.read_bytes() for file in team.home.glob("airc.db*"))
    assert b"hunter2" not in stored
