"""Runs the examples in docs/bus.md."""

import re
import runpy
from pathlib import Path

from bus import Envelope, Topic

PAGE = Path(__file__).parents[2] / "docs" / "bus.md"


async def test_the_examples_work(team, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    module = tmp_path / "bus_page.py"
    module.write_text("\n".join([*blocks, "PLUGIN_API_VERSION = 1"]))
    examples = runpy.run_path(str(module))
    await examples["tour"](tmp_path / "one")
    examples["plain_tour"](tmp_path / "two")

    monkeypatch.syspath_prepend(tmp_path)
    team.configure(airc={"plugin_module": "bus_page"})
    team.script("Triage", '{"reason": "", "keep": [1]}')
    Topic(team.home / "bus", "ci", "builds").publish(Envelope("build", {"job": "lint"}))
    async with team.open() as live:
        assert (await live.said())[0] == ("ci/builds", "lint failed.")
