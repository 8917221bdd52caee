import json
import subprocess
import sys
from pathlib import Path

import pytest

from bus import Channel, Subscription

BUS = Path(sys.executable).with_name("bus")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRC_HOME", str(tmp_path))


def run(*args, given=b"", status=0):
    result = subprocess.run([BUS, *args], input=given, capture_output=True)
    assert result.returncode == status, result.stderr
    return (result.stderr if status else result.stdout).decode()


def test_publish_takes_text_or_json_from_arguments_or_input(tmp_path):
    assert run("publish", "ci/builds", "--key", "k", "[main]", "is red") == "1\n"
    run("publish", "ci/builds", given=b'\xef\xbb\xbf{\r\n "n": 2\r\n}\r\n')
    run("publish", "ci/builds", "--lines", given=b'{"n": 3}\r\n\r\n404\r\n')
    lines = run("tail", "ci/builds").splitlines()
    payloads = [{"text": "[main] is red"}, {"n": 2}, {"n": 3}, {"text": "404"}]
    assert [json.loads(line)["payload"] for line in lines] == payloads
    Subscription(tmp_path / "bus", "ana", "ci", "builds").ack(1)
    assert "  ana  lag 3" in run("ls")
    run("forget", "ci/builds", "ana")
    assert "dropped 4" in run("prune", "--days", "0", "--unread")


def test_tail_follows_the_bus_that_the_config_names(tmp_path, url):
    (tmp_path / "airc.toml").write_text(f'[bus]\nurl = "{url}"\n')
    run("publish", "ci/builds", "one")
    command = [BUS, "tail", "-f", "ci/builds"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tail:
        try:
            assert json.loads(tail.stdout.readline())["seq"] == 1
            run("--url", url, "publish", "ci/builds", "two")
            assert json.loads(tail.stdout.readline())["seq"] == 2
        finally:
            tail.kill()


def test_dead_letters_are_listed_and_retried(tmp_path):
    message_id = run("publish", "--channel", "work", "mend it").strip()
    channel = Channel(tmp_path / "bus" / "channels" / "work")
    channel.claim().fail("no \x1b[2J disk", retry=False)
    listing = run("ls")
    assert f"dead {message_id}" in listing and "\x1b" not in listing
    assert run("retry", "work", message_id) == "Queued 1 again.\n"
    assert channel.claim().env.payload == {"text": "mend it"}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["publish", "builds", "x"], "like ci/builds"),
        (["publish", "ci/builds", "{'a': 1}"], "not valid JSON"),
        (["publish", "ci/builds"], "Nothing to publish"),
        (["tail", "ci/bilds"], "no topic"),
        (["retry", "work"], "no channel"),
        (["ls", "--url", "http://127.0.0.1"], "a folder or nats://"),
    ],
)
def test_a_mistake_gets_one_line(args, cause):
    [line] = run(*args, status=2).splitlines()
    assert cause in line
