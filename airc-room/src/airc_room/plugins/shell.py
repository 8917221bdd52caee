"""Runs a shell command from the config, on the room's machine and with its rights."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from airc_core import AircError
from airc_core.masking import mask


async def run_configured(
    command: str,
    variables: Mapping[str, str],
    *,
    seconds: float,
    kept_bytes: int,
    folder: str | None = None,
) -> tuple[int, str]:
    """Its exit status, and the end of its output. Values go in `variables` alone."""
    with tempfile.TemporaryFile() as output:
        start = asyncio.create_subprocess_shell(
            command,
            cwd=folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        # A start that is cancelled would kill the shell, but not what that has started.
        starting = asyncio.create_task(start)
        try:
            process = await asyncio.shield(starting)
            status = await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            raise AircError(f"The command was ended after {seconds:g} s.") from None
        finally:
            if (process := await starting).returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        cut = output.seek(max(0, output.seek(0, os.SEEK_END) - kept_bytes))
        text = mask(output.read().decode(errors="replace")).strip()
    return status, f"[The first {cut:,} bytes are left out.]\n{text}" if cut else text
