"""A room that serves the web on loopback, and clients for it."""

import json
import secrets
from contextlib import AsyncExitStack, asynccontextmanager
from operator import attrgetter

import httpx
import pytest
from authlib.oauth2 import OAuth2Request
from oidc_provider_mock import run_server_in_thread

from airc_core.testing import eventually
from airc_room.transports.web.tokens import TokenOwner, TokenScope

PLUGIN = '''
from langchain_core.tools import tool

PLUGIN_API_VERSION = 1

@tool
async def edit_file(path: str, edits: list[dict]) -> str:
    """Edit."""
    return f"edited {path}"

@tool
async def run(command: str) -> str:
    """Run."""
    return f"ran {command}"

def build_local_tools(cfg, *, room):
    return {"active": [edit_file, run]}
'''


class Served:
    def __init__(self, live, stack):
        self.live, self.room, self._stack = live, live.room, stack
        self.url = live.transports["web"].url
        self.state = live.transports["web"].state

    def client(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        # The room speaks no TLS, and loading the certificates is slow.
        client = httpx.AsyncClient(
            base_url=self.url,
            headers=headers,
            timeout=60,
            trust_env=False,
            verify=False,
        )
        self._stack.push_async_callback(client.aclose)
        return client

    async def token(self, name, scope="teammate", may_approve=False):
        owner = TokenOwner(name, TokenScope(scope), may_approve)
        return await self.state.tokens.add(owner, self.room.roster)

    async def member(self, *owner):
        return self.client(await self.token(*owner))

    async def get(self, path, **params):
        return (await self.http.get(path, params=params)).raise_for_status().json()

    async def say(self, text, thread=1, **body):
        path = f"/api/threads/{thread}/messages"
        response = await self.http.post(path, json={"text": text, **body})
        return response.raise_for_status().json()

    @asynccontextmanager
    async def events(self, client=None, **options):
        """Gives an async iterator of (name, data), which has passed `ready`."""

        async def parsed(lines):
            name = None
            async for line in lines:
                field, _, value = line.partition(": ")
                name = value if field == "event" else name
                if field == "data":
                    yield name, json.loads(value)

        client = client or self.http
        async with client.stream("GET", "/api/events", **options) as response:
            events = parsed(response.raise_for_status().aiter_lines())
            assert (await anext(events))[0] == "ready"
            yield events


@pytest.fixture
def serve(team, monkeypatch):
    monkeypatch.delenv("AIRC_TOKEN", raising=False)
    monkeypatch.delenv("LANCHAT_HOME", raising=False)
    team.configure(transport={"kind": ["console", "web"]}, web={"port": 0})

    @asynccontextmanager
    async def opened():
        async with team.open() as live, AsyncExitStack() as stack:
            await eventually(lambda: any(r.startswith("Web:") for r in live.reports))
            served = Served(live, stack)
            served.operator = await served.state.tokens.operator()
            served.http = served.client(served.operator)
            yield served

    return opened


@pytest.fixture
async def web(serve):
    async with serve() as served:
        yield served


class IdentityProvider:
    """oidc-provider-mock, which takes only registered clients, and wants a nonce."""

    def __init__(self, url, team):
        self.url, self._team = url, team

    async def serve(self, web, **keys):
        """Register the room's page, and have the room take up [web.oidc]."""
        body = {"redirect_uris": [f"{web.url}/"]}
        client = (
            await web.client().post(f"{self.url}/oauth2/clients", json=body)
        ).json()
        client = {key: client[key] for key in ("client_id", "client_secret")}
        self._team.configure(web={"oidc": {"issuer": self.url, **client, **keys}})
        assert "Personas:" in await web.live.type("/reload")

    async def add(self, web, subject, email, **claims):
        claims = {"email": email, "email_verified": True, **claims}
        (
            await web.client().put(f"{self.url}/users/{subject}", json=claims)
        ).raise_for_status()

    async def sign_in(self, web, subject, **changes):
        """As the page does it. `changes` are made to the second step."""
        browser = web.client()
        attempt = {key: secrets.token_hex() for key in ("state", "secret")}
        attempt["page"] = f"{web.url}/"
        started = await browser.post("/api/sign-in/start", json=attempt)
        back = await browser.post(started.json()["url"], data={"sub": subject})
        attempt["code"] = httpx.URL(back.headers["location"]).params["code"]
        return await browser.post("/api/sign-in/finish", json=attempt | changes)

    async def member(self, web, subject):
        answer = await self.sign_in(web, subject)
        assert answer.status_code == 200, answer.text
        return web.client(answer.json()["token"])


@pytest.fixture
def provider(team, monkeypatch):
    # Release 0.4.8 reads these where Authlib kept them until 1.10.
    for name in ("redirect_uri", "scope", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        if not hasattr(OAuth2Request, name):
            monkeypatch.setattr(OAuth2Request, name, moved, raising=False)
    with run_server_in_thread(
        require_client_registration=True, require_nonce=True
    ) as server:
        yield IdentityProvider(f"http://localhost:{server.server_port}", team)


@pytest.fixture
def editing(team, monkeypatch):
    """perf has `edit_file` and `run`, which need approval. Name it before `web`."""
    (team.home / "editing.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(team.home)
    team.add_persona("perf", "Profiling and speed.", tool_groups=["active"])
    team.configure(airc={"plugin_module": "editing"}, approvals={"require": ["active"]})


@pytest.fixture
def with_lan(team, serve):
    """Name it before `web`."""
    team.configure(
        transport={"kind": ["console", "web", "lan"]},
        lanchat={"nick": "ana", "host": "127.0.0.1", "discovery": False},
    )
