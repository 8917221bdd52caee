"""The mode `unanswered`."""

import pytest

from airc_room import Kind
from airc_room.domain.messages import WAITING, ExternalId


async def ask(live, text="which index?", sender="ana", thread=1, **keys):
    message = await live.room.post(thread, sender, Kind.HUMAN, text, **keys)
    await live.room.settled()
    return message


async def outcome(live, question):
    async def is_decided():
        decision = await live.room.store.routing.decision(question.id)
        return decision.stage != WAITING

    await live.room.until(is_decided)
    return [
        said for said in await live.said(question.id) if said[0] in live.room.roster
    ]


async def test_a_question_that_nobody_takes_up_is_answered_after_a_restart(team, clock):
    team.script("Verdict", then=team.verdict("db"))
    async with team.open() as live:
        assert "10 min" in await live.type("/mode unanswered")
        question = await ask(live)
        assert "first chance" in await live.type("/why")
        assert await live.say("perf: go") == [("perf", "ok")]
    assert team.requests("Verdict") == []
    async with team.open() as live:
        clock.advance(601)
        assert await outcome(live, question) == [("perf", "ok"), ("db", "ok")]
        assert "nobody took it up" in await live.type(f"/why {question.id}")


async def test_lines_of_one_asker_get_one_answer(team, clock):
    team.script("Verdict", then=team.verdict("db"))
    async with team.open() as live:
        await live.type("/mode unanswered")
        first, again = await ask(live), await ask(live, "anyone?")
        clock.advance(601)
        await outcome(live, again)
        assert await outcome(live, first) == [("db", "ok")]


@pytest.mark.parametrize("line", ["try a partial one", "/stop", "/mode addressed"])
async def test_no_agent_answers_what_a_person_has_dealt_with(team, clock, line):
    async with team.open() as live:
        await live.type("/mode unanswered")
        question = await ask(live)
        await live.type(line)
        await live.room.settled()
        clock.advance(601)
        assert await outcome(live, question) == []
    assert team.requests("Verdict") == []


async def test_a_reply_in_a_thread_under_it_takes_it_up(team, clock):
    async with team.open() as live:
        room = live.room
        channel = live.seat.caller.thread = await room.main_thread("chat:ops")
        await live.type("/mode unanswered")
        external = ExternalId("chat:ops", "17")
        question = await ask(live, thread=channel.id, external_id=external)
        under = await room.open_thread("t", space="chat:ops", key="17")
        reply = await ask(live, "a partial one", "ben", under.id)
        clock.advance(601)
        assert await outcome(live, question) == []
        assert f"#{reply.id}" in (await room.store.routing.decision(question.id)).reason


async def test_a_deleted_question_holds_up_no_other(team, clock):
    team.script("Verdict", then=team.verdict("db"))
    async with team.open() as live:
        await live.type("/mode unanswered")
        await live.room.delete(await ask(live, "oops"))
        question = await ask(live, sender="ben")
        clock.advance(601)
        assert await outcome(live, question) == [("db", "ok")]
