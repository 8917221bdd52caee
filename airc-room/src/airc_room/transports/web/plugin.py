"""The hooks of the web transport."""

from dataclasses import replace

from airc_room import ChangeTransport, Config, Message, Person, Room, Store, Thread
from airc_room.domain.messages import RoutingMode
from airc_room.plugins import Subcommand, Tables
from airc_room.plugins.contract import Check, Findings, Redacted, Redactor
from airc_room.transports.web import tokens
from airc_room.transports.web.config import NAME, WEB
from airc_room.transports.web.external_agents import ExternalAgents
from airc_room.transports.web.sign_in.admission import admitted
from airc_room.transports.web.store import TABLES, marks_of

PLUGIN_API_VERSION = 1


def build_flags() -> dict[str, str]:
    return {NAME: "also serve the web page and the API"}


def slow_imports(cfg: Config) -> list[str]:
    return [f"{__package__}.transport"] if NAME in cfg.transport.kind else []


async def local_people(room: Room) -> list[Person]:
    owners = [
        await admitted(room, owner)
        for owner in await tokens.Tokens(room.store).all()
        if owner.scope is tokens.TokenScope.TEAMMATE
    ]
    return [
        replace(room.people.of_account(owner.account), is_approver=owner.may_approve)
        for owner in filter(None, owners)
    ]


async def read_marks(room: Room, person: Person) -> dict[int, int]:
    readers = [
        account.replace(f"{NAME}:", f"{tokens.TokenScope.TEAMMATE}:", 1)
        for account in person.accounts
    ]
    return await marks_of(room.store.reads, readers)


def build_hooks(cfg: Config, room: Room) -> "_Hooks":
    return _Hooks(cfg, ExternalAgents(room, cfg.airc.orchestrator.max_turns))


class _Hooks:
    def __init__(self, cfg: Config, agents: ExternalAgents) -> None:
        self._config = cfg
        self._agents = agents

    async def page_address(self, room: Room) -> str | None:
        """A proxy's, or else where it was last served."""
        served: str | None = await room.store.state(tokens.STATE).get("url")
        return served and (WEB.of(self._config).public_url or served)

    def build_transport(
        self, cfg: Config, room: Room, store: Store, kind: str
    ) -> ChangeTransport | None:
        if kind != NAME:
            return None
        from airc_room.transports.web.transport import Web

        tokens.from_environment()
        return Web(cfg, room, self._agents)

    async def outside_agents(self, room: Room, thread: Thread) -> list[str]:
        return self._agents.known_in(thread)

    async def routing_mode(
        self, room: Room, thread: Thread, message: Message
    ) -> RoutingMode | None:
        return self._agents.routing_mode(thread, message)


def build_tables() -> list[Tables]:
    return [TABLES]


def build_redactors(cfg: Config) -> list[Redactor]:
    async def revoke(store: Store, secret: Redacted) -> Findings:
        done, left = await tokens.Tokens(store).revoke_those_in(secret.text), []
        has_given = await store.state(tokens.STATE).get(tokens.FROM_ENVIRONMENT)
        if has_given and not tokens.from_environment():
            left.append("the room's AIRC_TOKEN (not set here, so not compared)")
        return Findings(done, left)

    return [revoke]


def build_checks(cfg: Config, *, is_running: bool) -> dict[str, Check]:
    async def try_port() -> str:
        from airc_room.transports.web.transport import listen

        if is_running:
            return "not tried, since a running room has its port"
        tokens.from_environment()
        listen(WEB.of(cfg), WEB.of(cfg).port).close()
        return "can start"

    if NAME not in cfg.transport.kind:
        return {}
    checks: dict[str, Check] = {f"transport {NAME}": try_port}
    if oidc := WEB.of(cfg).oidc:
        from airc_room.transports.web.sign_in.provider import Provider

        checks["sign-in"] = Provider(oidc).check
    return checks


def build_subcommands() -> list[Subcommand]:
    return [
        Subcommand(
            "token",
            "make, list and revoke tokens for the web page and the API",
            f"{__package__}.token_command",
            prints_json=True,
            json_help="with list or add: print JSON, one line a token",
            uses="--config --agents-dir --db",
        ),
        Subcommand(
            "mcp",
            "let a coding agent join the running room, as an MCP server on stdio",
            f"{__package__}.mcp_command",
            uses="--db",
        ),
    ]
