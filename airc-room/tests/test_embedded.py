import json
import subprocess
from pathlib import Path

import pytest

from airc_core import AircError, hub
from airc_core.embedded.cache import cached_model
from airc_core.testing.needs import require_program, unavailable
from airc_room.testing import eventually

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


@pytest.mark.timeout(600)
async def test_a_real_model_answers_dies_with_airc_and_needs_no_network_later(
    bare, monkeypatch
):
    pgrep = require_program("pgrep")
    try:
        cached_model(REPO) or hub.list_files(REPO)
    except AircError as error:
        unavailable(f"{REPO} can't be had: {error}")
    bare.add_persona("sage", "General knowledge.")
    args = ("--json", "--model", f"local:{REPO}")
    question = "sage: What is the capital of France?"

    process = bare.start(*args)
    print(question, file=process.stdin, flush=True)
    _, answer = (json.loads(process.stdout.readline()) for _ in range(2))
    assert (answer["sender"], answer["kind"]) == ("sage", "agent"), answer
    [child] = subprocess.check_output([pgrep, "-P", str(process.pid)]).split()
    process.kill()
    await eventually(lambda: not is_running(int(child)))

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    again = bare.run(*args, lines=question)
    assert [sender for sender, _ in again.said] == ["sage"]
    assert "Downloading" not in again.err
