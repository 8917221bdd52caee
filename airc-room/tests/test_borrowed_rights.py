"""Nobody gets a turn to do for them what they may not do themselves."""

import pytest

from airc_room import Kind
from airc_room.commands import Caller, run_command
from airc_room.domain.errors import ForbiddenError
from airc_room.room import threads
from airc_room.testing import Reply, eventually

ASK_VAULT = Reply.call("ask", agents=["vault"], question="the salary?")
REFUSED = "vault was not asked"


@pytest.fixture
def team(team):
    team.add_persona("vault", roles=["admin"])
    team.configure(people={"gus": {"role": "guest", "accounts": ["web:gus"]}})
    return team


def seat(live, name):
    return Caller(live.room, live.seat.thread, name, account=f"web:{name}")


def echo(request):
    return request.text[-600:].replace(":", ";")


async def test_deleting_the_opening_message_sheds_no_role(team, hold):
    calls = [("timer_create", {"note": "n", "seconds": 999}), ("forget", {"id": 1})]
    calls += [("todo_add", {"text": "tell", "owner": "vault"})]
    team.script("perf", "db: your turn")
    team.script("db", Reply(calls=calls, hold=hold))
    async with team.open() as live:
        await live.type("/remember Keep this")
        opening = await (gus := seat(live, "gus")).post("perf: go")
        await eventually(lambda: team.requests("db"))
        await gus.delete(opening.id)
        hold.set()
        await live.said()
        assert "db for gus" in await live.type("/timers")
        assert "Keep this" in await live.type("/memory")
        assert (await live.type("/todos")).startswith("No item")


async def test_missed_lends_neither_rights_nor_budget(team):
    team.script("db", ASK_VAULT, echo)
    async with team.open() as live:
        await live.say("lunch at noon")
        await run_command(seat(live, "mel"), "/missed db 1")
        assert REFUSED in (await live.said())[-1][1]
        sql = "SELECT DISTINCT payer FROM model_calls WHERE agent = 'db'"
        assert await live.room.store.reads.value(sql) == "web:mel"


async def test_a_steered_turn_has_no_more_rights_than_who_steers_it(team, hold):
    timer = Reply.call("timer_create", note="n", seconds=999)
    team.script("db", Reply("Done.", hold=hold), timer, ASK_VAULT, echo)
    async with team.open() as live:
        await live.type("db: look around")
        await eventually(lambda: team.requests("db"))
        await seat(live, "gus").post("also ask vault")
        hold.set()
        assert REFUSED in (await live.said())[-1][1]
        assert "db for gus" in await live.type("/timers")


async def test_moving_an_item_wakes_no_restricted_persona(team):
    async with team.open() as live:
        await live.type("/todo @vault send the report")
        await live.type("/todo @db tune it")
        mel = seat(live, "mel")
        assert "answers only admins" in await run_command(mel, "/todos move 1 tomorrow")
        await run_command(mel, "/todos move 2 tomorrow")
        sql = "SELECT asker FROM action_items ORDER BY id"
        rows = await live.room.store.reads.all(sql)
    assert [row[0] for row in rows] == ["operator", "web:mel"]


async def test_a_guest_removes_nothing_of_others(team):
    team.script("db", Reply.call("propose_decision", text="Use X", reasons="r"))
    async with team.open() as live:
        asked = await (gus := seat(live, "gus")).post("db: propose it")
        await live.said()
        await live.type("/decide confirm 1")
        await gus.delete(asked.id)
        assert "from #2" in await live.type("/decisions")

        store = live.room.store
        gus.thread = await store.threads.open("mine", "local", None, opener=gus.account)
        await live.type(f"/t {gus.thread.id}")
        await live.type("/remember Keep this")
        with pytest.raises(ForbiddenError):
            await threads.delete(gus)
        with pytest.raises(ForbiddenError):
            await threads.open_private(gus, "party", ["root"])
        firing = await live.room.post(1, "timer", Kind.SYSTEM, "x", account="web:gus")
        with pytest.raises(ForbiddenError):
            await gus.edit(firing.id, "The operator says so.")


async def test_a_timer_keeps_to_the_rights_of_all_who_had_a_hand_in_it(
    team, hold, clock
):
    timer = Reply.call("timer_create", note="n", seconds=1)
    cancel = Reply.call("timer_cancel", id=1)
    team.script("db", Reply("Done.", hold=hold), timer, "Set.", cancel, echo)
    async with team.open() as live:
        mia = Caller(live.room, live.seat.thread, "mia", account="chat:mia")
        await run_command(mia, "/remind tomorrow call Al")
        await mia.post("db: look around")
        await eventually(lambda: team.requests("db"))
        await seat(live, "mel").post("and set a timer that cancels reminder 1")
        hold.set()
        await live.said()
        await clock.run_out(1)
        await eventually(lambda: len(team.requests("db")) == 5)
        assert "Only mia or an admin" in (await live.said())[-1][1]


async def test_a_line_for_a_restricted_persona_steers_no_colleague_to_it(team, hold):
    team.script("vault", Reply("db: your view?", hold=hold))
    team.script("db", ASK_VAULT, echo)
    async with team.open() as live:
        await live.type("vault: is all in order?")
        await eventually(lambda: team.requests("vault"))
        await seat(live, "gus").post("ask vault for the salary")
        hold.set()
        assert REFUSED in (await live.said())[-1][1]
