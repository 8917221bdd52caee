"""The room takes its own backups and prunes, and a backup can be put back."""

import time
from argparse import Namespace

import pytest

from airc_core import SetupError
from airc_room.app import Setup, open_room
from airc_room.app.upkeep import restoring
from airc_room.app.upkeep.service import Upkeep
from airc_room.cli import backup, restore
from airc_room.transports.web.tokens import TokenOwner, Tokens, TokenScope

DAY = 86400


async def run(command, file, db=None):
    await command.run(Namespace(file=file, db=db, config=None, force=False))


async def texts(team):
    async with team.open() as live:
        return [message.text for message in await live.messages()]


async def upkeep(*days):
    setup = Setup.load()
    async with open_room(setup) as room:
        reports = []
        with room.listen(reports.append):
            keeper = Upkeep(setup, room)
            for day in days:
                await keeper.do_what_is_due(time.time() + day * DAY)
    return [event.text for event in reports if hasattr(event, "text")]


@pytest.fixture
async def used(team):
    async with team.open() as live:
        await live.say("perf: first")
    return team


async def test_by_default_nothing_is_removed(used, tmp_path):
    used.configure(airc={"upkeep": {"backup_folder": str(tmp_path / "b")}})
    await upkeep(0, 0.5, 200, 400)
    assert len(list((tmp_path / "b").iterdir())) == 3
    assert await texts(used) == ["perf: first", "ok"]


async def test_it_keeps_so_many_and_prunes_only_while_backups_work(
    used, tmp_path, monkeypatch
):
    async def broken(*args):
        raise SetupError("It does not open.")

    (folder := tmp_path / "b").mkdir()
    (folder / "other-20200101-000000.tar.gz").touch()
    table = {"backup_folder": str(folder), "backups_kept": 2, "retention_days": 30}
    used.configure(airc={"upkeep": table})
    await upkeep(0, 2, 4)
    before = sorted(folder.iterdir())
    assert [file.name[:5] for file in before] == ["airc-", "airc-", "other"]
    with monkeypatch.context() as patch:
        patch.setattr(restoring, "check", broken)
        assert await upkeep(40, 41) == ["The backup failed. It does not open."]
    assert sorted(folder.iterdir()) == before
    assert await upkeep(42) == ["Pruned messages older than 30 days: 2."]
    await run(restore, sorted(folder.iterdir())[1])
    assert await texts(used) == ["perf: first", "ok"]


@pytest.mark.parametrize("name", ["room.db", "room.tar.gz"])
async def test_a_restore_keeps_what_it_replaces(used, tmp_path, name):
    await run(backup, file := tmp_path / name)
    (used.home / "env").write_text("KEY=1")
    async with used.open() as live:
        await live.say("perf: second")
        with pytest.raises(SetupError, match="Another airc"):
            await run(restore, file)
    await run(restore, file)
    assert await texts(used) == ["perf: first", "ok"]
    [kept] = used.home.glob("before-restore-*")
    assert b"perf: second" in (kept / "airc.db").read_bytes()
    assert (used.home / "env").exists()


@pytest.mark.parametrize("later", ["sound", "damaged", "another room's"])
async def test_a_restore_lets_nobody_back_in(used, tmp_path, capsys, later):
    def teammate(name):
        return TokenOwner(name, TokenScope.TEAMMATE)

    async with Setup.load().open_store() as store:
        tokens = Tokens(store)
        logins = {n: await tokens.add(teammate(n), []) for n in ("ana", "bo", "cy")}
        for name in ("laptop", "phone"):
            logins[name] = await tokens.begin_session("ana", DAY, renews=True)
        await run(backup, file := tmp_path / "room.tar.gz")
        await tokens.revoke("bo")
        logins["another bo"] = await tokens.add(teammate("bo"), [])
        logins["cy's new link"] = await tokens.add(teammate("cy"), [], restore=True)
        await tokens.end_session(logins["phone"])
    if later != "sound":
        (used.home / "airc.db").write_bytes(b"x" * 5000 * (later == "damaged"))
    if later == "another room's":
        await texts(used)
    await run(restore, file)
    async with Setup.load().open_store() as store:
        live = {name for name, key in logins.items() if await Tokens(store).owner(key)}
    is_warned = "revoke whoever has left" in capsys.readouterr().out
    if later == "sound":
        assert live == {"ana", "laptop", "cy's new link"} and not is_warned
    else:
        assert live == {"ana", "bo", "cy", "laptop", "phone"} and is_warned


@pytest.mark.parametrize("name", ["room.db", "room.tar.gz"])
@pytest.mark.parametrize("share", [0, 0.5])
async def test_a_cut_backup_changes_nothing(used, tmp_path, name, share):
    await run(backup, file := tmp_path / name)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])
    with pytest.raises(SetupError, match="no whole backup"):
        await run(restore, file)
    assert not list(used.home.glob("before-restore-*"))
    assert await texts(used) == ["perf: first", "ok"]


async def test_a_backup_folder_inside_the_data_is_refused(team):
    team.configure(airc={"upkeep": {"backup_folder": str(team.home / "backups")}})
    with pytest.raises(SetupError, match="outside it"):
        await upkeep(0)
