import asyncio
import json
import signal

import uvicorn

from airc_room import Kind
from airc_room.transports.web.transport import Server


async def test_people_change_their_own_messages_and_an_admin_deletes_any(team, serve):
    team.configure(people={"dana": {"role": "admin"}, "gus": {"role": "guest"}})
    async with serve() as web:
        dana, gus = await web.member("dana"), await web.member("gus")
        posted = await gus.post("/api/threads/1/messages", json={"text": "mine"})
        own, other = (
            f"/api/messages/{m['id']}" for m in (posted.json(), await web.say("x"))
        )
        assert (await gus.patch(own, json={"text": "new"})).json()["edited"]
        refused = [
            await dana.patch(own, json={"text": "forged"}),
            await gus.delete(other),
            await gus.post("/api/threads/1/stop"),
            await gus.patch(own, json={"text": " "}),
            await gus.delete("/api/messages/99"),
        ]
        assert [r.status_code for r in refused] == [403, 403, 403, 400, 404]
        assert (await dana.get("/api/room")).json()["may_approve"]
        assert (await dana.delete(other)).status_code == 204
        assert [m["text"] for m in await web.get("/api/threads/1/messages")] == ["new"]


async def test_a_client_that_was_away_gets_every_change_even_across_a_restart(serve):
    async with serve() as web:
        for text in ("one", "two"):
            await web.say(text)
        await web.http.patch("/api/messages/1", json={"text": "uno"})
        await web.http.put("/api/messages/1/reactions/\N{EYES}")
        await web.http.delete("/api/messages/2")
        await web.say("three", reply_to=1)
    async with serve() as web, web.events(params={"after": 2}) as events:
        edited, reacted, deleted, posted = [await anext(events) for _ in range(4)]
    assert (edited[0], edited[1]["text"]) == ("edited", "uno")
    assert (reacted[0], reacted[1]["reactions"][0]["emoji"]) == ("reacted", "\N{EYES}")
    assert deleted == ("deleted", {"message_id": 2, "thread_id": 1})
    assert (posted[0], posted[1]["reply_to"]) == ("message", 1)


async def test_a_command_with_a_key_runs_once(web):
    first, again = [await web.say("/new plans", key="k") for _ in range(2)]
    assert first == again
    assert len(await web.get("/api/threads")) == 2


async def test_the_server_leaves_signals_to_airc(serve):
    assert Server.capture_signals is not uvicorn.Server.capture_signals
    before = signal.getsignal(signal.SIGTERM)
    async with serve() as web:
        await web.get("/healthz")
        assert signal.getsignal(signal.SIGTERM) is before


async def test_imported_history_is_no_news(team, web, tmp_path):
    await web.get("/api/threads")
    real = await web.room.post(1, "bo", Kind.HUMAN, "hello")
    name = (await web.get("/api/room"))["name"]
    line = {"time": "2026-03-01T09:00:00Z", "sender": "cy", "text": f"@{name} hi"}
    lines = [json.dumps(line | {"thread": title}) for title in ("main", "old")]
    (file := tmp_path / "history.jsonl").write_text("\n".join(lines))
    assert (await asyncio.to_thread(team.run, "import", str(file))).status == 0
    listed = {
        t["title"]: (t["unread"], t["mentions"]) for t in await web.get("/api/threads")
    }
    assert listed == {"main": (1, 0), "old": (0, 0)}
    assert await web.get("/api/threads/1/unread") == {"first": real.id, "mentions": []}


async def test_a_reaction_is_one_emoji(web):
    await web.room.notice(1, "done")
    emoji, others = ["👍🏽", "❤️", "🇩🇪", "1️⃣", "👩‍💻"], ["hello", "1", "👍👍", "👍 ok"]
    for text in emoji + others:
        await web.http.put(f"/api/messages/1/reactions/{text}")
    assert [
        r["emoji"] for r in (await web.get("/api/messages/1"))["reactions"]
    ] == emoji


async def test_a_persona_is_not_reserved_for_an_unknown_name(web):
    await web.token("dana")
    form = {"description": "Bakes.", "people": ["Dana", "matrix:@bo:example.org"]}
    assert (await web.http.put("/api/personas/chef", json=form)).status_code == 204
    refused = await web.http.put("/api/personas/chef", json=form | {"people": ["dnaa"]})
    assert "Nobody here is called 'dnaa'. Did you mean 'dana'?" in refused.text


async def test_only_whoever_forgot_a_note_undoes_that_and_not_past_a_redaction(web):
    await web.say("/remember The password is hunter2")
    [note] = await web.get("/api/notes")
    bo = await web.member("bo")
    await bo.delete("/api/notes/1")
    assert (await web.http.post("/api/notes/1/restore")).status_code == 404
    assert (await bo.post("/api/notes/1/restore")).status_code == 204
    [back] = await web.get("/api/notes")
    assert back | {"source": 0, "notice": 0} == note | {"source": 0, "notice": 0}
    await bo.delete("/api/notes/1")
    await web.say("/redact hunter2")
    assert (await bo.post("/api/notes/1/restore")).status_code == 404


async def test_a_new_person_of_the_same_name_undoes_no_forgetting(web):
    await web.say("/remember The door code is 4711")
    await (await web.member("bo")).delete("/api/notes/1")
    await web.http.delete("/api/people/bo")
    newcomer = await web.member("bo")
    assert (await newcomer.post("/api/notes/1/restore")).status_code == 404
    assert await web.get("/api/notes") == []


async def test_a_persona_that_the_room_needs_to_start_is_not_deleted(team, serve):
    schedule = {"cron": "0 9 * * 1", "text": "Report.", "persona": "db"}
    team.configure(airc={"schedules": [schedule]})
    async with serve() as web:
        refused = await web.http.delete("/api/personas/db")
        assert "The schedule 'Report.' needs db" in refused.text
        assert (await web.http.delete("/api/personas/perf")).status_code == 200
        assert list(web.room.roster) == ["db"]
