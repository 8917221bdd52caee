"""Runs one command at a time, and leaves none of its processes behind."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress

from airc_tools.errors import RefusedError
from airc_tools.shell.limits import Limiter
from airc_tools.shell.sandbox import Launch, NoSandbox

_HEAD_BYTES = 10_000
_TAIL_BYTES = 20_000
_DRAIN_SECONDS = 1


class Shell:
    def __init__(self, sandbox: NoSandbox, limiter: Limiter, longest: float) -> None:
        self._sandbox = sandbox
        self._limiter = limiter
        self._longest = longest
        # One at a time: a command could move files after the next one's scan.
        self._turn = asyncio.Lock()
        self._group: int | None = None

    async def stop(self) -> None:
        """Kill the running command, wait until it is cleared away, and run no more."""
        if self._group:
            _kill(self._group)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._turn.acquire(), 2 * _DRAIN_SECONDS)

    async def run(self, command: str, seconds: float) -> str:
        """The command's output, followed by the cause if it failed."""
        return (await self.run_with_status(command, seconds))[0]

    async def run_with_status(self, command: str, seconds: float) -> tuple[str, int]:
        if not command.strip() or "\0" in command:
            raise RefusedError("The command is empty, or holds a NUL character.")
        seconds = min(seconds, self._longest)
        try:
            await asyncio.wait_for(self._turn.acquire(), seconds)
        except TimeoutError:
            problem = "It did not run: another command is still running. Try again."
            raise RefusedError(problem) from None
        try:
            mounts = await asyncio.to_thread(self._sandbox.scan)
            with (
                self._limiter.wrap(seconds) as wrapping,
                self._sandbox.launch(command, wrapping, mounts) as launch,
            ):
                output, status = await self._execute(launch, seconds)
        finally:
            self._turn.release()
        if status is None:
            raise RefusedError(
                f"{output}\n[Timed out after {seconds:g} s, and was killed. Do less at"
                f" once, or raise timeout, up to {self._longest:g}.]".lstrip()
            )
        notes = [f"[{note}.]" for note in wrapping.notes]
        notes += [f"[exit status {status}]"] if status or not output else []
        return "\n".join(filter(None, [output, *notes])), status

    async def _execute(self, launch: Launch, seconds: float) -> tuple[str, int | None]:
        start = asyncio.get_running_loop().subprocess_exec(
            _Output,
            *launch.argv,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            cwd=self._sandbox.workspace.root,
            env=launch.environment,
            pass_fds=launch.descriptors,
            start_new_session=True,
        )
        # A start that is cancelled would kill the shell, but not what that has started.
        starting = asyncio.create_task(start)
        try:
            transport, output = await asyncio.shield(starting)
            self._group = transport.get_pid()
            with suppress(TimeoutError):
                await asyncio.wait_for(output.exited.wait(), seconds)
            status = transport.get_returncode()
            _kill(self._group)
            with suppress(TimeoutError):
                await asyncio.wait_for(output.ended.wait(), _DRAIN_SECONDS)
        except BaseException:
            transport, _ = await starting
            _kill(transport.get_pid())
            transport.close()
            raise
        finally:
            self._group = None
        transport.close()
        return output.text(), status


def _kill(group: int) -> None:
    """When bwrap dies, so does everything in its namespace."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


class _Output(asyncio.SubprocessProtocol):
    """Keeps only the start and the end of a long output."""

    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self.ended = asyncio.Event()
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self._kept += data
        self._dropped += max(0, len(self._kept) - _HEAD_BYTES - _TAIL_BYTES)
        del self._kept[_HEAD_BYTES:-_TAIL_BYTES]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def text(self) -> str:
        note = f"\n[{self._dropped:,} bytes cut. Use grep, head or tail.]\n".encode()
        middle = note if self._dropped else b""
        data = self._kept[:_HEAD_BYTES] + middle + self._kept[_HEAD_BYTES:]
        return data.decode(errors="replace").rstrip("\n")
