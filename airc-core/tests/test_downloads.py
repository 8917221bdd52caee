import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import RepoFile, constants

from airc_core import AircError, hub
from airc_core.embedded.obtain import choose_gguf

CONTENT = bytes(range(256)) * 1000


class CutOnce(BaseHTTPRequestHandler):
    """Drops the first download halfway."""

    def do_GET(self):
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        self.send_response(206)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        self.wfile.write(CONTENT[start:] if start else CONTENT[:100_000])


def test_a_cut_download_resumes_and_happens_once(tmp_path, monkeypatch):
    lfs = {"size": len(CONTENT), "oid": hashlib.sha256(CONTENT).hexdigest()}
    file = RepoFile(path="m.gguf", **lfs, lfs=lfs | {"pointerSize": 1})
    with HTTPServer(("127.0.0.1", 0), CutOnce) as server:
        server.starts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        with pytest.raises(AircError, match="can't be reached"):
            hub.download("a/b", [file], tmp_path, print)
        assert not (tmp_path / "m.gguf").exists()
        for _ in range(2):
            hub.download("a/b", [file], tmp_path, print)
        server.shutdown()
    assert server.starts == [0, 100_000]
    assert (tmp_path / "m.gguf").read_bytes() == CONTENT


def test_a_small_quantization_is_chosen_with_all_its_parts():
    parts = ["m-Q4_K_M-00002-of-00002.gguf", "m-Q4_K_M-00001-of-00002.gguf"]
    assert choose_gguf(["m-Q8_0.gguf", "mmproj-Q4_K_M.gguf", *parts]) == parts
