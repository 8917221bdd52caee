"""The real sandbox, on files and listeners that the tests make."""

import asyncio
import fcntl
import os
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from airc_core.testing import eventually
from airc_tools.errors import RefusedError
from airc_tools.shell.limits import LIMITERS, Limits
from airc_tools.shell.running import Shell
from airc_tools.shell.sandbox import Bubblewrap, Grants, NoSandbox

LIMITS = Limits(megabytes=64, processes=20, cpus=1)
HOG = "head -c 200M /dev/zero | tail -c 200M | wc -c"
STORM = "sh -c 'for n in `seq 60`; do sleep 20 & done; echo all started'"


@pytest.fixture
def run(space, bwrap):
    async def run(command, seconds=60, limits="none", is_sandboxed=True, **grants):
        limiter = LIMITERS[limits](LIMITS, is_sandboxed=is_sandboxed)
        if not limiter.works():
            pytest.skip(f"this machine has no {limits} limits")
        sandbox = NoSandbox(space, Grants())
        if is_sandboxed:
            sandbox = Bubblewrap(space, Grants(**grants), LIMITS.bytes)
        return await Shell(sandbox, limiter, 600).run(command, seconds)

    return run


def is_unlocked(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


async def test_only_the_root_is_written_and_nothing_outside_is_read(run, root):
    outside = root.parent / "outside.txt"
    assert await run("echo hi > f; cat f; echo no >&2; exit 3") == (
        "hi\nno\n[exit status 3]"
    )
    assert (root / "f").exists()
    assert "No such file" in await run(f"cat {outside}")
    await run(f"echo x > {outside}; echo x > ../new")
    assert outside.read_text() == "a secret" and not (root.parent / "new").exists()
    assert await run("test -w /usr || test -w / || echo sealed") == "sealed"


async def test_a_command_has_no_variables_home_or_capabilities(run, monkeypatch):
    monkeypatch.setenv("API_KEY", "a secret")
    assert "a secret" not in await run("env; cat /proc/*/environ")
    assert await run(f"test -e {Path.home()}/.profile || echo none") == "none"
    assert await run("grep CapEff /proc/self/status") == "CapEff:\t" + "0" * 16


async def test_grants_open_what_they_name(run, root):
    outside = root.parent / "outside.txt"
    assert await run(f"cat {outside}", readable=[outside]) == "a secret"
    assert "Read-only" in await run(f"echo x > {outside}", readable=[outside])
    await run(f"echo $A > {outside}", writable=[outside], environment={"A": "b"})
    assert outside.read_text() == "b\n"


async def test_a_listener_is_reached_only_with_the_network_granted(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f": > /dev/tcp/127.0.0.1/{listener.getsockname()[1]} && echo in"
        assert "refused" in await run(command)
        assert await run(command, network=True) == "in"


async def test_git_works_but_its_hooks_and_config_are_read_only(run, root):
    subprocess.run(["git", "init", "-q", "--template=", root], check=True)
    config = (root / ".git/config").read_text()
    await run(
        "echo x > .git/hooks/pre-commit; echo x >> .git/config; git config a.b c;"
        "mv .git/hooks .git/old; mv .git old; echo .. > .git/commondir"
    )
    assert (root / ".git/config").read_text() == config
    assert not any((root / ".git/hooks").iterdir())
    assert not (root / ".git/commondir").exists()
    commit = "git -c user.name=a -c user.email=a@b commit -qm one"
    assert await run(f"touch f; git add f; {commit}; git log --format=%s") == "one"


@pytest.mark.parametrize("is_subfolder", [False, True])
async def test_hooks_and_config_kept_elsewhere_are_read_only(
    run, root, space, is_subfolder
):
    repo, prefix = (root.parent, f"{root.name}/") if is_subfolder else (root, "")
    subprocess.run(["git", "init", "-q", "--template=", repo], check=True)
    (root / "shared.cfg").write_text(f"[core]\nhooksPath = {prefix}.husky/_\n")
    include = ["git", "config", "include.path", f"../{prefix}shared.cfg"]
    subprocess.run(include, cwd=repo, check=True)
    await run(
        "mv .husky old; mv .husky/_ old; mkdir -p .husky/_; echo x > .husky/_/pre-push;"
        "echo x > shared.cfg; echo x > .husky/notes"
    )
    assert not any((root / ".husky/_").iterdir()) and (root / ".husky/notes").exists()
    assert "hooksPath" in (root / "shared.cfg").read_text()
    for name in (".husky/_/pre-push", "shared.cfg"):
        with pytest.raises(RefusedError, match="belongs to git"):
            space.resolve(name, to_write=True)


async def test_private_files_stay_hidden_when_moved(run, root):
    for name in ("app/.env", "var/airc/airc.toml", "var/airc/.env", ".env.example"):
        (root / name).parent.mkdir(exist_ok=True, parents=True)
        (root / name).write_text("sample" if "example" in name else "a secret")
    (root / ".env").symlink_to(root.parent / "outside.txt")
    await run("mv app moved; mv var moved; ln moved/.env copy")
    found = await run("grep -R -h -e secret -e sample .")
    assert "a secret" not in found and "sample" in found
    assert (root / "var/airc/airc.toml").read_text() == "a secret"


@pytest.mark.parametrize("limits", ["systemd", "cgroup", "prlimit"])
async def test_a_memory_hog_is_stopped(run, limits):
    assert str(200 * 2**20) not in await run(HOG, limits=limits)
    assert await run(HOG.replace("200M", "1M"), limits=limits) == str(2**20)


@pytest.mark.parametrize("limits", ["systemd", "cgroup", "prlimit"])
async def test_a_fork_storm_is_stopped(run, limits):
    if limits == "prlimit" and os.geteuid() == 0:
        assert "NO limit" in LIMITERS[limits](LIMITS, is_sandboxed=True).describe()
    else:
        assert "all started" not in await run(STORM, limits=limits)
    assert await run(STORM.replace("60", "3"), limits=limits) == "all started"


@pytest.mark.parametrize("ending", ["timeout", "cancel", "early cancel", "exit"])
@pytest.mark.parametrize("is_sandboxed", [True, False])
async def test_no_process_outlives_its_command(
    run, root, ending, is_sandboxed, clock, cancel_during_start
):
    # The lock is free once the last process that holds it is gone.
    command = f"exec 9> lock; flock 9; {'setsid' * is_sandboxed} sleep 100 & touch up"
    command += "" if ending == "exit" else "; sleep 100"
    task = asyncio.create_task(run(command, 45, is_sandboxed=is_sandboxed))
    if ending == "early cancel":
        cancel_during_start(task, root / "up")
    await eventually((root / "up").exists)
    if ending == "cancel":
        task.cancel()
    if ending == "timeout":
        await clock.run_out(45)
    [result] = await asyncio.gather(task, return_exceptions=True)
    assert ("Timed out after 45 s" in str(result)) == (ending == "timeout")
    await eventually(lambda: is_unlocked(root / "lock"))


async def test_a_flood_of_output_costs_little_memory(run):
    tracemalloc.start()
    output = await run("echo first; yes | head -c 100M; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.startswith("first") and output.endswith("last")
    assert "bytes cut" in output and len(output) < 31_000 and peak < 5 * 2**20


async def test_a_system_without_the_sandbox_is_told_the_fix(run, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(RefusedError, match=r"needs Linux.*--no-sandbox"):
        await run("true")


def test_one_command_runs_with_the_root_at_another_path(root, tmp_path, bwrap):
    (home := tmp_path / "home").mkdir()
    (root / ".env").write_text("KEY=secret")
    flags = ["--root", root, "--root-as", "/project", "--home", home, "--path", "/usr"]
    command = "pwd; echo ${PATH%%:*}; touch ~/kept made; cat .env; exit 3"
    argv = [sys.executable, "-m", "airc_tools", *flags, "--run", command]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.startswith("/project\n/usr\n")
    assert (home / "kept").exists() and (root / "made").exists()
    assert "secret" not in done.stdout


def test_a_root_in_a_hidden_folder_opens_nothing_else_of_it(root, tmp_path, bwrap):
    """As a job's copy lies in airc's data folder, which may be under /opt."""
    (copy := root / "copy").mkdir()
    (copy / "own").touch()
    (root / "airc.db").touch()
    flags = ["--root", copy, "--hide", root, "--read", tmp_path]
    argv = [sys.executable, "-m", "airc_tools", *flags, "--run", "ls; ls .."]
    assert subprocess.check_output(argv, text=True) == "own\ncopy\n"
