import os
import shutil
import socket
import subprocess
import time

import pytest

from bus import connect


class NatsServer:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.url = f"nats://127.0.0.1:{self.port}"

    def start(self):
        path = f"{os.environ['PATH']}:/usr/sbin"
        if not (program := shutil.which("nats-server", path=path)):
            lack = pytest.fail if os.environ.get("CI") else pytest.skip
            lack("nats-server is not installed")
        options = ["-js", "-a", "127.0.0.1", "-p", str(self.port), "-sd", self.folder]
        self.process = subprocess.Popen([program, *options], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.01)
        pytest.fail("nats-server did not start")

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def nats_server(tmp_path):
    server = NatsServer(tmp_path / "jetstream")
    server.start()
    yield server
    server.stop()


@pytest.fixture(params=["folder", "nats"])
def url(request, tmp_path):
    if request.param == "nats":
        return request.getfixturevalue("nats_server").url
    return str(tmp_path / "bus")


@pytest.fixture
async def bus(url):
    async with connect(url) as bus:
        yield bus
