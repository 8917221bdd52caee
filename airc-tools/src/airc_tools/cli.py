"""The `airc-tools` command."""

import argparse
import asyncio
import atexit
import gc
import math
import os
import signal
import sys
from importlib.metadata import version
from pathlib import Path

from platformdirs import PlatformDirs

from airc_tools.errors import RefusedError
from airc_tools.shell.limits import LIMITERS, Limiter, Limits
from airc_tools.shell.running import Shell
from airc_tools.shell.sandbox import Bubblewrap, Grants, NoSandbox
from airc_tools.workspace import Workspace

_PARENT_SECONDS = 0.2


def main() -> None:
    # Collections would slow the import of the MCP SDK, and the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    parser = _parser()
    args = parser.parse_args()
    if args.root is None and not args.check:
        parser.error("give the project's folder: --root DIR")
    try:
        workspace, limiter = _workspace(args), _limiter(args)
    except RefusedError as error:
        parser.exit(2, f"airc-tools: {error}\n")
    grants = Grants(
        args.read, args.write, _variables(args.env), args.network, args.home, args.path
    )
    sandbox = NoSandbox(workspace, grants)
    if not args.no_sandbox:
        sandbox = Bubblewrap(workspace, grants, limiter.limits.bytes)
    shell = Shell(sandbox, limiter, args.max_timeout)
    if args.check:
        sys.exit(_check(sandbox, limiter, shell))
    if args.run is not None:
        sys.exit(asyncio.run(_run_once(shell, args.run, args.max_timeout)))
    asyncio.run(_serve(workspace, shell, is_open=args.network or args.no_sandbox))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="airc-tools",
        description="File tools and a sandboxed shell, as an MCP server on stdio.",
    )
    add = parser.add_argument
    add("--root", type=_existing, metavar="DIR", help="the folder the tools work in")
    add("--check", action="store_true", help="try the sandbox, and show the limits")
    add("--run", metavar="COMMAND", help="run it as the shell would, and exit")
    add("--root-as", type=_whole, metavar="PATH", help="where commands see the root")
    add("--version", action="version", version=f"airc-tools {version('airc-tools')}")

    def add_paths(flag: str, text: str, *, must_exist: bool = True) -> None:
        kind = _existing if must_exist else _real
        add(flag, type=kind, action="append", default=[], metavar="PATH", help=text)

    add_paths("--hide", "keep it from every tool", must_exist=False)
    add_paths("--show", "don't hide its key files, or mask git's tokens in it")
    add("--show-env-files", action="store_true", help="don't hide .env files")
    add = parser.add_argument_group("what commands may use").add_argument
    add_paths("--read", "read it too, such as a toolchain in your home")
    add_paths("--write", "write it too, such as a build cache")
    add_paths("--path", "look for programs there first; it must be readable too")
    add("--home", type=_existing, metavar="DIR", help="a writable home that lasts")
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="a variable")
    add("--network", action="store_true", help="the network, localhost included")
    add("--no-sandbox", action="store_true", help="everything that you may")
    add = parser.add_argument_group("limits for each command").add_argument
    cpus = max(1, (os.cpu_count() or 1) - 1)
    for flag, default, unit, text in (
        ("--memory", 2048, "MB", "memory"),
        ("--processes", 512, "N", "processes and threads"),
        ("--cpus", cpus, "N", "CPUs"),
        ("--max-timeout", 600, "SECONDS", "time"),
    ):
        text += " (default %(default)s)"
        add(flag, type=_positive, default=default, metavar=unit, help=text)
    add("--limits", choices=LIMITERS, help="how (default: the first that works)")
    return parser


def _real(text: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111


def _existing(text: str) -> Path:
    if not text or not _real(text).exists():
        raise argparse.ArgumentTypeError(f"'{text}' does not exist")
    return _real(text)


def _whole(text: str) -> Path:
    if not text.startswith("/") or not Path(text).name or ".." in Path(text).parts:
        raise argparse.ArgumentTypeError(f"'{text}' is no whole path of a folder")
    return Path(text)


def _positive(text: str) -> float:
    try:
        if 0.01 <= float(text) < 1e9:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a plain positive number")


def _variables(grants: list[str]) -> dict[str, str]:
    pairs = (grant.partition("=") for grant in grants)
    return {
        name: value if is_given else os.environ[name]
        for name, is_given, value in pairs
        if name and (is_given or name in os.environ)
    }


def _workspace(args: argparse.Namespace) -> Workspace:
    root: Path = args.root or Path.cwd()
    if not root.is_dir() or root == root.parent:
        raise RefusedError(f"The root can't be {root}. Give a project's folder.")
    airc = PlatformDirs("airc", appauthor=False)
    private = [airc.user_config_dir, airc.user_data_dir, airc.user_log_dir]
    private.append(os.environ.get("AIRC_HOME", ""))
    private += os.environ.get("AIRC_TOOLS_HIDE", "").split(os.pathsep)
    hidden = {*args.hide, *map(_real, filter(None, private))}
    if root in hidden:
        raise RefusedError(
            f"The root, {root}, is hidden or holds airc's own files. Give another"
            " --root, or move AIRC_HOME to a folder of its own."
        )
    # A project inside a hidden folder was named on purpose.
    around = hidden & {*root.parents}
    alias, shown = None if args.no_sandbox else args.root_as, tuple(args.show)
    return Workspace(
        root,
        tuple(hidden - around),
        not args.show_env_files,
        shown,
        alias,
        tuple(around),
    )


def _limiter(args: argparse.Namespace) -> Limiter:
    limits = Limits(math.ceil(args.memory), math.ceil(args.processes), args.cpus)
    for name in [args.limits] if args.limits else LIMITERS:
        limiter = LIMITERS[name](limits, is_sandboxed=not args.no_sandbox)
        if limiter.works():
            return limiter
    raise RefusedError(f"--limits {args.limits} doesn't work here. Leave it out.")


def _check(sandbox: NoSandbox, limiter: Limiter, shell: Shell) -> int:
    print(f"Root: {sandbox.workspace.root}")
    print(f"Limits: {limiter.describe()}")
    try:
        print(f"Sandbox: {sandbox.describe()}")
        output = asyncio.run(shell.run("echo ok", 30))
    except (RefusedError, OSError) as error:
        output = str(error)
    print(f"Shell: {output}")
    return output != "ok"


async def _run_once(shell: Shell, command: str, seconds: float) -> int:
    """0 if the command passes, and 1 if not."""
    _leave_at_signals(shell, 1)
    parent = os.getppid()
    running = asyncio.create_task(shell.run_with_status(command, seconds))
    while not (await asyncio.wait([running], timeout=_PARENT_SECONDS))[0]:
        if os.getppid() != parent:  # It was killed, and can't end the command itself.
            await shell.stop()
    try:
        output, status = running.result()
    except (RefusedError, OSError) as error:
        output, status = str(error), 1
    sys.stdout.buffer.write(f"{output}\n".encode(errors="replace"))
    return status != 0


async def _serve(workspace: Workspace, shell: Shell, *, is_open: bool) -> None:
    from airc_tools.server import build_server  # mcp takes a while to import

    _leave_at_signals(shell, 0)
    await build_server(workspace, shell, is_open=is_open).run_stdio_async()


def _leave_at_signals(shell: Shell, status: int) -> None:
    async def leave() -> None:
        await shell.stop()
        os._exit(status)  # The thread that reads standard input would hold up an exit.

    leaving = []
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(
            number, lambda: leaving.append(asyncio.create_task(leave()))
        )
