import json
import subprocess
import sys
from pathlib import Path

from lanchat import wire

SCRIPT = Path(__file__).parents[2] / "scripts" / "replay_lanchat.py"


def test_the_replay_script_tells_agreement_from_difference(tmp_path):
    def capture(case, method, path, body, status, key=wire.COMMUNITY_KEY):
        request = {"method": method, "path": path, "headers": {"X-Api-Key": key}}
        rest = {"case": case, "direction": "to_ggcode", "status": status}
        return json.dumps({**request, **rest, "body": json.dumps(body)})

    presence = {"node_id": "n", "endpoint": "http://127.0.0.1:1", "extra": None}
    lines = [
        capture("presence", "POST", wire.PRESENCE, presence, 200),
        capture("float", "POST", wire.PRESENCE, presence | {"last_seen": 1.0}, 400),
        capture("key_first", "GET", wire.MESSAGE, {}, 401, key="wrong"),
        capture("method", "POST", wire.PARTICIPANTS, {}, 405),
        capture("no_id", "GET", wire.ATTACH, {}, 400),
        capture("download", "GET", wire.ATTACH + "theirs", {}, 200),
        capture("lenient_empty_object", "POST", wire.MESSAGE, {}, 200),
        capture("wrong", "GET", wire.PARTICIPANTS, {}, 418),
    ]
    (tmp_path / "captures.jsonl").write_text("\n".join(lines))
    command = [sys.executable, SCRIPT, tmp_path / "captures.jsonl"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "6 agree, 1 refused on purpose, 1 differ" in result.stdout
