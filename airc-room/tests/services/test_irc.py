import asyncio

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airc_core import AircError
from airc_core.testing import Reply, eventually
from airc_core.testing.waiting import PATIENCE
from airc_room.approvals import Approvals, Ask
from airc_room.chat import Outgoing
from airc_room.config import load_config
from airc_room.testing.chat_contract import ChatContract
from airc_room.transports.irc import connection, lines, service
from airc_room.transports.irc.connection import Connection
from airc_room.transports.web.tokens import TokenOwner, Tokens, TokenScope


@pytest.fixture
def peer(team, irc):
    team.configure(transport={"kind": "irc"})
    return irc


class TestIrc(ChatContract):
    @pytest.fixture
    def room(self, team):
        team.add_persona("perf")
        return team


async def hears(peer, text, place=None):
    await eventually(lambda: text in peer.read(place or peer.channel))


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.text(st.sampled_from("a \r\n\0\x01\x85\u2028\t\u65e5\U0001f600"), max_size=900)
)
def test_any_text_becomes_lines_that_fit_and_are_no_command(text):
    post = Outgoing("#" + "c" * 60, "\U0001f600" * 60, text)
    mask = f"{'n' * 30}!{'u' * 11}@{'h' * 64}"
    for line in (line for part in lines.parts(post) for line in part.split("\n")):
        relayed = f":{mask} PRIVMSG {post.channel} :{lines.label(post)}{line}\r\n"
        assert len(relayed.encode()) <= 512 and not set(line) & set("\r\n\0\x01")
    assert "".join(lines.parts(post)).count("\u65e5") == text.count("\u65e5")


async def test_a_nick_gives_no_rights_and_a_private_message_stays_private(team, peer):
    team.configure(irc={"approvers": [peer.user]})
    team.script("perf", "in private")
    async with team.open() as live:
        await peer.wait_for_bot(live)
        await peer.type("", "/PRIVMSG airc :perf: psst")
        await hears(peer, "in private", "airc")
        await peer.type("", f"/NICK {peer.user}x")
        await peer.type("", "/PRIVMSG airc :!threads")
        await hears(peer, "main", f"{peer.user}x")  # ii files it under its new nick
        impostor = await peer.another(peer.user.upper())
        await impostor.say("\x02[db]\x02 db: another room's bot")
        thread = await live.room.main_thread(f"irc:{peer.channel}")
        await Approvals(live.room).ask(Ask("app", "a", thread.id, "perf", "deploy"))
        await impostor.say("!approve")
        await hears(peer, "have the right")
        await impostor.type("", "/PRIVMSG airc :!search psst")
        await hears(impostor, "No message matches", "airc")
        await peer.say("airc: !approve")
        await hears(peer, "approved request 1")
    assert "in private" not in peer.read(peer.channel) and not team.requests("db")


async def test_a_mask_without_an_account_inherits_no_private_talk(team, peer):
    team.script("perf", "in private", "anew")
    async with team.open() as live:
        await peer.wait_for_bot(live)
        guest = await peer.another(f"{peer.user}g")
        for question, reply in ("psst", "in private"), ("what was that?", "anew"):
            await guest.type("", f"/PRIVMSG airc :perf: {question}")
            await hears(guest, reply, "airc")
            await guest.type("", f"/PART {peer.channel}")
            await guest.type("", f"/JOIN {peer.channel}")
    assert "psst" not in team.requests("perf")[1].text


async def test_a_taken_nick_a_kick_and_a_moderated_channel(team, peer, monkeypatch):
    monkeypatch.setattr(service, "REJOIN_SECONDS", 0.2)
    squatter = await peer.another("airc")
    peer.joins += 1
    async with team.open() as live:
        await peer.wait_for_bot(live)
        await peer.type("", f"/KICK {peer.channel} airc2")
        await peer.wait_for_bot(live)
        await peer.type("", f"/MODE {peer.channel} +m")
        await peer.say("perf: hello")
        await eventually(lambda: any("Delivery to irc" in r for r in live.reports))
        await peer.type("", f"/MODE {peer.channel} -m")
        await hears(peer, "<airc2> \x02[perf]\x02 ok")
        squatter.process.kill()
        assert len(await peer.seen()) == 1
        while "<airc> " not in peer.read(peer.channel):
            await peer.say("!agents")
            await asyncio.sleep(0.3)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"sasl_password": "wrong"}, "login was refused"),
        ({"ca_file": ""}, "CERTIFICATE_VERIFY_FAILED"),
    ],
)
async def test_a_fault_at_login_is_named(team, peer, keys, cause):
    team.configure(irc=keys)
    with pytest.raises(AircError, match=cause):
        async with Connection.open(load_config().irc):
            pass


async def test_lines_are_paced_after_a_burst(team, peer, monkeypatch):
    team.configure(irc={"lines_per_second": 0.001})
    async with Connection.open(load_config().irc) as connection:
        sends = [asyncio.create_task(connection.send("PING", str(n))) for n in range(7)]
        while (await connection.read()).params[-1] != "4":
            pass
        assert [send.cancel() for send in sends] == [False] * 5 + [True] * 2


async def test_one_room_serves_slack_irc_and_the_page_apart(
    team, irc, slack, monkeypatch
):
    monkeypatch.delenv("AIRC_TOKEN", raising=False)
    team.configure(transport={"kind": ["slack", "irc", "web"]}, web={"port": 0})
    look = Reply.call("search_chat", query="secret")

    def answer(request):
        found = [word for word in ("alpha", "beta", "gamma") if word in request.last]
        return f"found {found}" if request.has_tool_result else look

    team.script("perf", then=answer)
    team.script("db", then="noted")
    async with team.open() as live:
        cy = TokenOwner("cy", TokenScope.TEAMMATE)
        token = await Tokens(live.room.store).add(cy, [])
        await asyncio.gather(irc.wait_for_bot(live), slack.wait_for_bot(live))
        await eventually(lambda: any("Web:" in line for line in live.reports))
        async with httpx.AsyncClient(
            base_url=live.transports["web"].url,
            headers={"authorization": f"Bearer {token}"},
            trust_env=False,
            timeout=60,
        ) as page:
            path = f"/api/threads/{live.seat.thread.id}/messages"

            async def everywhere(text, answer):
                await irc.say(text.format("alpha"))
                await slack.say(text.format("beta"))
                await page.post(path, json={"text": text.format("gamma")})
                await hears(irc, answer)
                await eventually(lambda: answer in str(slack.server.messages))
                await live.said()

            await everywhere("db: the secret is {}", "noted")
            await everywhere("perf: look", "found")
            views = [str(await irc.seen()), str(await slack.seen())]
            views.append(
                (await page.get(path)).text + (await page.get("/api/threads")).text
            )
    for view, own in zip(views, ("alpha", "beta", "gamma"), strict=True):
        assert [w for w in ("alpha", "beta", "gamma") if w in view] == [own]


@pytest.mark.parametrize("has_batches", [True, False])
async def test_history_that_is_replayed_at_a_join_is_read_and_not_answered(
    team, peer, monkeypatch, has_batches
):
    if not has_batches:
        wanted = tuple(cap for cap in connection._WANTED if cap != "batch")  # noqa: SLF001
        monkeypatch.setattr(connection, "_WANTED", wanted)
    await peer.type("", f"/MODE {peer.channel} +H 10:1h")
    await hears(peer, "+H")
    await peer.say("db: an old question")
    await peer.another("witness" + peer.user[3:])
    for answers in (1, 2):
        async with team.open() as live:
            await peer.wait_for_bot(live)
            await eventually(lambda: any(" is in #" in line for line in live.reports))
            await peer.say(f"perf: question {answers}")
            await eventually(
                lambda n=answers: peer.read(peer.channel).count(" ok") == n
            )
            # A send that the server has yet to confirm is repeated at the next start.
            async with asyncio.timeout(PATIENCE):
                while await live.room.store.cursors.backlog("irc"):
                    await asyncio.sleep(0.01)
            texts = [message.text for message in await live.messages()]
            privacy = await live.room.spaces.privacy_of(f"irc:{peer.channel}")
        assert privacy == ("open", "closed")[answers - 1]
        await peer.type("", f"/MODE {peer.channel} +s")
    asked = ["perf: question 1", "ok", "perf: question 2", "ok"]
    assert texts == ["db: an old question", *asked] and not team.requests("db")
