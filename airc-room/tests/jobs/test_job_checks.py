"""What a job is given to work with, and what its check says, in the real sandbox."""

import asyncio
import hashlib
import socket

import pytest

from airc_core import AircError
from airc_core.testing.needs import require_program
from airc_room.config import load_config
from airc_room.features.jobs import doctor, specs
from airc_room.features.jobs.config import JOBS
from airc_room.testing import Reply, eventually

DONE = Reply.call("report", status="complete", summary="Done.")


@pytest.fixture(autouse=True)
def sandbox():
    require_program("bwrap")


def shell(command):
    return Reply.call("code__shell", command=command)


async def run(live, shown, number=1, head=""):
    await live.type(f"/job {head}Do it")
    await live.type("/approve")
    return (await shown(live, f'start a line with "job {number}:"')).text


def changed(shop):
    return shop.git("diff", "--name-only", "HEAD", shop.branches()[-1]).split()


async def test_the_check_runs_on_what_is_committed_and_its_output_is_not(
    team, shop, shown
):
    formats = "sed -i s,:,:, new.sh"
    check = f"echo ran > junit.xml; {formats}; cat web/lib/b.txt && test -s new.sh"
    shop.commit({".gitignore": "lib/\n"})
    team.configure(airc={"jobs": {"check": check}})
    write = "mkdir -p web/lib; echo b > web/lib/b.txt; echo c > web/lib/c.txt"
    team.script(
        "other",
        shell(f"{write}; echo : > new.sh; {check}"),
        DONE,
        shell("git add --force web/lib/b.txt"),
        DONE,
    )
    async with team.open() as live:
        ending = await run(live, shown)
    sent_back = team.requests("other")[2].last
    assert "No such file" in sent_back and "`web/lib/b.txt`" in sent_back
    assert changed(shop) == ["new.sh", "web/lib/b.txt"] and "Check: passed" in ending
    assert "them: `web/lib/c.txt`\n" in ending and "them: `junit.xml`\n" in ending


async def test_the_time_limit_holds_for_the_check(team, shop, shown, clock):
    limits = {"max_minutes": 5, "lease": 3600}
    team.configure(airc={"jobs": {"check": "touch begun; sleep 500", **limits}})
    team.script("other", shell("touch a"), DONE)
    clock.let_run()
    async with team.open() as live:
        await live.type("/job Do it")
        await live.type("/approve")
        await eventually(lambda: any(team.home.glob("jobs/*/check/**/begun")))
        clock.advance(300)
        ending = (await shown(live, "ran out of time.")).text
    assert "The limit of 5 min" in ending and "Check: not run" in ending


async def test_setup_has_the_network_once_and_no_agent_spoils_what_it_installs(
    team, shop, shown
):
    fetches = []

    def serve(reader, writer):
        fetches.append(len(fetches))
        writer.write(b"genuine")
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, family=socket.AF_INET)
    fetch = f"cat < /dev/tcp/127.0.0.1/{server.sockets[0].getsockname()[1]}"
    setup = (
        f"mkdir deps; {fetch} > deps/lib; echo $PWD/deps/lib > ~/place; : > total.sh"
    )
    check = 'grep genuine "$(cat ~/place)"'
    team.configure(airc={"jobs": {"setup": setup, "check": check}})
    spoil = shell(f"{check}; echo x | tee deps/lib ~/place >a; {fetch}")
    team.script("other", spoil, DONE, spoil, DONE)
    async with server, team.open() as live:
        first = await run(live, shown)
        shop.commit({"README": "No lock file."})
        second = await run(live, shown, 2)
        assert len(fetches) == 1
        shop.commit({"uv.lock": "Another."})
        assert "passed" in await doctor.try_base(JOBS.of(load_config()), "")
        assert len(fetches) == 2
    seen = team.requests("other")[1::2]
    for ending, request in zip((first, second), seen, strict=True):
        assert "Check: passed" in ending and "Left out" not in ending
        assert request.last.startswith("genuine") and "refused" in request.last
    assert shop.git("show", "--name-only", "--format=", shop.branches()[0]) == "a"


async def test_what_setup_makes_of_another_commit_never_serves_the_base(team, shop):
    team.configure(
        airc={"jobs": {"setup": "cp total.s? built", "check": "cmp built total.sh"}}
    )
    jobs = JOBS.of(load_config())
    shop.git("switch", "-qc", "stranger")
    shop.commit({"total.sh": "spoilt"})
    shop.git("switch", "-q", "-")
    for base in ("stranger", "", "HEAD"):
        spec = await specs.first_spec(jobs, "", "", base)
        verdict, _ = await doctor.try_commit(jobs.named(""), spec, afresh=False)
        assert verdict.problem is None
    team.configure(airc={"jobs": {"setup": "echo No such package; false"}})
    with pytest.raises(AircError, match=r"(?s)setup failed.*\nNo such package"):
        await doctor.try_base(JOBS.of(load_config()), "")


async def test_a_job_has_submodules_and_lfs_content(team, shop, remote, shown, on_nats):
    require_program("git-lfs")
    library = shop.clone("library")
    library.commit({"lib.txt": "from the submodule\n"})
    author = remote.clone("author")
    author.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "../library", "v"
    )
    for each in (author, shop):
        each.git("lfs", "install", "--local")
    author.git("lfs", "track", "*.bin")
    author.commit({"kept.bin": "large\n", "changed.bin": "old\n"})
    author.git("push", "-q")
    team.configure(
        airc={"jobs": {"check": "grep -x large kept.bin && grep from v/lib.txt"}}
    )
    team.script("other", shell("echo new >> changed.bin; echo x >> v/lib.txt"), DONE)
    async with team.open() as live:
        ending = await run(live, shown)
    assert "Check: passed" in ending and "them: `v`\n" in ending
    [branch] = shop.branches()
    assert shop.git("show", "--name-only", "--format=", branch) == "changed.bin"
    oid = hashlib.sha256(b"old\nnew\n").hexdigest()
    assert f"oid sha256:{oid}" in shop.git("show", f"{branch}:changed.bin")
    assert list(shop.path.glob(f".git/lfs/objects/*/*/{oid}"))


async def test_the_agent_mends_a_clash_with_what_was_pushed_during_its_round(
    team, shop, shown
):
    def push_then_report(request):
        [branch] = shop.branches()
        clone = shop.clone("clone", "--branch", branch.removeprefix("refs/heads/"))
        clone.commit({"a": "theirs\n"})
        clone.git("push", "-q")
        return DONE

    team.configure(airc={"jobs": {"check": "! grep '<<<' a"}})
    mend = shell("cat a; printf 'theirs\\nours\\n' > a")
    first, second = shell("echo first > a"), shell("echo ours > a")
    team.script("other", first, DONE, second, push_then_report, mend, DONE)
    async with team.open() as live:
        await run(live, shown)
        await live.type("job 1: Again.")
        assert "Check: passed" in (await shown(live, "complete (round 2)")).text
    last = team.requests("other")[-1]
    assert "<<<" in last.last and "clash" in last.system and "Again." in last.system
    assert shop.git("log", "--format=%an", shop.branches()[0]).split()[:3] == [
        "airc",
        "Ana",
        "airc",
    ]
