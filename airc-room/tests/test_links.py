"""`fetch_url`, on a server of the test's own. No refusal makes a connection."""

import asyncio
import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from airc_room.features.links import addresses, fetching
from airc_room.features.links.tool import fetch_tool
from airc_room.testing import Reply
from airc_room.testing.documents import pdf

ARTICLE = (
    "<nav><a href=/>Menu</a></nav><article><h1>Thé</h1><p>Loose-leaf tea steeps best"
    " just off the boil, for three minutes.</p></article>"
)
PAGES = {
    "/tea": ({"content-type": "text/html; charset=latin-1"}, ARTICLE.encode("latin-1")),
    "/paper": ({"content-type": "application/pdf"}, pdf("Results")),
    "/moved": ({"location": "/tea"}, b""),
    "/loop": ({"location": "/loop"}, b""),
    "/inside": ({"location": "http://inside.test/"}, b""),
    "/large": ({"content-encoding": "gzip"}, gzip.compress(b" " * (11 << 20), 1)),
}


@pytest.fixture
def site(monkeypatch):
    """Every name is this server's address, but only site.test is ever allowed."""
    hosts, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hosts.append(self.headers["host"].partition(":")[0])
            if self.path == "/slow":
                done.wait()
                return
            headers, body = PAGES.get(self.path, ({}, b""))
            self.send_response(302 if "location" in headers else 200 if body else 404)
            for name, value in headers.items():
                self.send_header(name, value.replace(".test/", f".test:{port}/"))
            self.end_headers()
            self.wfile.write(body)

    async def resolve(host):
        return ["127.0.0.1"]

    monkeypatch.setattr(addresses, "resolve", resolve)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://site.test:{port}"
        done.set()
        server.shutdown()
    assert set(hosts) <= {"site.test"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/moved", "```\n# Thé\n\nLoose-leaf"),
        ("/paper", "## Page 1\n\nResults"),
        ("/none", "HTTP 404"),
        ("/loop", "redirects more than 5"),
        ("/inside", "inside.test is a private"),
        ("/large", "limit of 10 MB"),
    ],
)
async def test_a_page_gives_its_text_or_the_reason(site, path, expected):
    assert expected in await fetch_tool(["site.test"]).ainvoke({"url": site + path})


async def test_a_slow_or_unlisted_server_and_other_schemes_are_refused(site, clock):
    assert "is a private" in await fetch_tool([]).ainvoke({"url": f"{site}/tea"})
    assert "http://" in await fetch_tool([]).ainvoke({"url": "ftp://site.test/"})
    fetch = fetch_tool(["127.0.0.0/8"]).ainvoke({"url": f"{site}/slow"})
    slow = asyncio.create_task(fetch)
    await clock.run_out(fetching.MAX_SECONDS)
    assert "took over the limit" in await slow


def test_only_public_addresses_pass_unless_listed():
    private = "127.0.0.1 10.1.2.3 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1"
    wrapped = "fd00::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    for address in f"{private} {wrapped}".split():
        assert not addresses.is_allowed(address, ["wiki.lan", "10.9.0.0/16"]), address
    assert addresses.is_allowed("10.9.0.7", ["wiki.lan", "10.9.0.0/16"])
    assert addresses.is_allowed("93.184.216.34", [])


async def test_only_a_persona_with_the_group_has_the_tool(team, site):
    team.add_persona("perf", tool_groups=["web"])
    team.configure(airc={"links": {"allow": "site.test"}})
    team.script("perf", Reply.call("fetch_url", url=f"{site}/tea"))
    async with team.open() as live:
        await live.say("perf, db: read it")
    assert "Loose-leaf" in team.requests("perf")[-1].last
    assert "fetch_url" not in team.requests("db")[0].tools
