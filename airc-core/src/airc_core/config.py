"""The part of airc.toml that every airc program reads."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    StringConstraints,
    field_validator,
    model_validator,
)

from airc_core import paths
from airc_core.settings import Section, one_or_many, read_toml, validate
from airc_core.tools.mcp_json import read_servers

Url = Annotated[str, StringConstraints(pattern=r"^https?://\S+$")]
_UrlWithVariables = Annotated[str, StringConstraints(pattern=r"^(https?://|\$\{)\S+$")]
_HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]+$")]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class ModelsConfig(Section):
    """Models, each written provider:model."""

    default: str | None = Field(None, examples=["anthropic:claude-sonnet-5-5"])
    """What personas use. Unset: a provider with a key, Ollama, the embedded model."""
    filter: str | None = Field(None, examples=["anthropic:claude-haiku-5-5"])
    """The fast one, for routing, triage and summaries. Unset: the default."""
    fallback: list[str] = Field([], examples=[["openai:gpt-6.2-sol"]])
    """Tried in order when a model stays down, or can't be used."""
    working_context: int | None = Field(None, ge=1000, examples=[100000])
    """The most of any window that is used, in tokens. Older messages are summarized."""
    context_window: int | None = Field(None, ge=1000, examples=[200000])
    """The window of the default model and of unknown ones. An unset working_context
    rises to match it. Prefer [model_options]."""

    _listed = field_validator("fallback", mode="before")(one_or_many)


class CallSettings(Section):
    """How a model is asked. A model has these keys, and so has a persona."""

    effort: Effort | None = Field(None, examples=["low"])
    """How much it thinks: none, minimal, low, medium, high, xhigh or max."""
    temperature: float | None = Field(None, ge=0, le=2, examples=[0.2])
    """How much its answers vary, from 0 to 2."""
    extra_body: dict[str, JsonValue] = {}
    """More fields for each request, in the provider's own terms. Tables are merged
    with airc's. On Bedrock they go in additionalModelRequestFields."""
    extra_headers: dict[_HeaderName, str] = {}
    """More headers for each request. ${NAME} is read from the environment."""


class ModelOptions(CallSettings):
    """How one model is asked, and what airc should assume of it."""

    base_model: str | None = Field(None, examples=["gpt-6.2-sol"])
    """The model behind an Azure deployment, a Bedrock ARN or a gateway's alias. Its
    window, abilities and price then apply."""
    context_window: int | None = Field(None, ge=1000, examples=[32000])
    """Tokens that a request and its answer may hold together. By default the model's
    listed window; if it has none, 32000, or 128000 on Azure. On Ollama the default is
    16384, and it is sent as num_ctx."""
    max_output_tokens: int | None = Field(None, ge=1, examples=[4096])
    """The longest answer, thinking included. By default the model's own limit, and on
    Bedrock at most 64000."""
    silence_timeout: float | None = Field(None, gt=0, examples=[180])
    """Seconds that the model may go without writing anything, or ten times as long
    while it thinks. By default 180; the embedded model has no limit."""
    images: bool | None = Field(None, examples=[True])
    """Whether it can read pictures. By default, as its profile says."""
    require_finish_reason: bool = True
    """Set it to false for a server that never says why an answer ended."""


class ProviderConfig(Section):
    """An OpenAI-compatible server, used as "<name>:<model>"."""

    base_url: Url = Field(examples=["http://127.0.0.1:8000/v1"])
    """Where it serves chat completions."""
    api_key_env: str | None = Field(None, examples=["LAB_KEY"])
    """The environment variable that holds its key, if it needs one."""


class Price(Section):
    """What a model costs, where airc doesn't know or you pay another price."""

    input: float = Field(ge=0, examples=[0.5])
    """Dollars per million tokens read."""
    output: float = Field(ge=0, examples=[2.0])
    """Dollars per million tokens written."""
    cache_read: float | None = Field(None, ge=0, examples=[0.05])
    """The same for tokens that are read from the provider's cache."""
    cache_write: float | None = Field(None, ge=0, examples=[0.625])
    """The same for tokens that are put into it."""


class BudgetConfig(Section):
    """A limit on spending."""

    daily_usd: float = Field(25.0, ge=0, allow_inf_nan=True)
    """Paid calls stop for the rest of the local day once this much is spent. inf lifts
    the cap. Once you set a number, each paid model needs a known price."""
    person_daily_usd: float | None = Field(None, ge=0, examples=[1.0])
    """The same for what each person in the room asks, unless [people] gives another."""

    @property
    def is_default(self) -> bool:
        """The default cap passes over a model whose price is unknown."""
        return "daily_usd" not in self.model_fields_set

    @property
    def is_lifted(self) -> bool:
        return math.isinf(self.daily_usd)


class ServerConfig(Section):
    """An MCP server: a command or a URL. ${NAME} is read from the environment."""

    command: str | None = Field(None, examples=["my-mcp-server"])
    """Looked for beside the running interpreter, then on PATH."""
    args: list[str] = []
    """The command's arguments."""
    env: dict[str, str] = {}
    """Variables for the command, which inherits only HOME, PATH and the like."""
    cwd: str | None = Field(None, examples=["/srv/shop"])
    """The folder that the command runs in."""
    url: _UrlWithVariables | None = Field(None, examples=["http://127.0.0.1:9000/mcp"])
    """An HTTP endpoint, in place of a command."""
    type: Literal["stdio", "http", "sse"] | None = Field(None, examples=["stdio"])
    """Unset: stdio for a command; for a URL, streamable HTTP and then SSE."""
    headers: dict[str, str] = {}
    """Sent with each request to the URL."""
    timeout: float = Field(120, gt=0)
    """Seconds that a call may take before it is cancelled."""
    disabled: bool = False
    """Leave this server out."""

    @field_validator("type", mode="before")
    @classmethod
    def _plain_type(cls, value: object) -> object:
        """Other clients write streamable-http, streamable_http or streamableHttp."""
        return "http" if str(value).startswith("streamable") else value

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either 'command' or 'url'")
        return self


class McpConfig(Section):
    """MCP servers, which give agents their tools."""

    file: str = ""
    """More servers, from a file such as ".mcp.json". Relative to this file's folder.
    Of each, airc reads type, command, args, env, cwd, url, headers and disabled."""
    servers: dict[str, ServerConfig] = Field({}, examples=[{"docs": {}}])

    @model_validator(mode="before")
    @classmethod
    def _add_servers_of_file(cls, data: Any) -> Any:
        """A table named like a server in the file overrides that server's keys."""
        match data:
            case {"file": str(file)} if file and isinstance(
                data.get("servers", {}), dict
            ):
                servers = dict(data.get("servers", {}))
            case _:
                return data
        for name, listed in read_servers(Path(file).expanduser().absolute()).items():
            if isinstance(table := servers.get(name, {}), dict):
                servers[name] = listed | table
                if not servers[name].get("disabled"):
                    validate(ServerConfig, servers[name], f"{file}, server '{name}'")
        return data | {"servers": servers}

    @field_validator("servers", mode="before")
    @classmethod
    def _drop_disabled(cls, servers: object) -> object:
        if not isinstance(servers, dict):
            return servers
        return {
            name: table
            for name, table in servers.items()
            if not (isinstance(table, dict) and table.get("disabled") is True)
        }


class CommonConfig(Section):
    models: ModelsConfig = ModelsConfig()
    model_providers: dict[str, ProviderConfig] = Field({}, examples=[{"lab": {}}])
    model_options: dict[str, ModelOptions] = Field({}, examples=[{"lab:my-model": {}}])
    prices: dict[str, Price] = Field({}, examples=[{"lab:my-model": {}}])
    budget: BudgetConfig = BudgetConfig()
    mcp: McpConfig = McpConfig()
    tool_groups: dict[str, list[str]] = Field({}, examples=[{"read": ["docs__get_*"]}])
    """Groups that a persona can name: patterns over <server>__<tool>."""

    def with_model(self, model: str | None) -> Self:
        """This config with another default model, as `--model` asks."""
        if model is None:
            return self
        models = self.models.model_copy(update={"default": model})
        return self.model_copy(update={"models": models})


def read_config(path: Path | None) -> tuple[dict[str, object], str]:
    """A config file's tables and its name. Only the default file may be absent."""
    file = path or paths.config_file()
    data = read_toml(file) if path or file.exists() else {}
    match data:
        # Never relative to the current folder, or any checkout could start commands.
        case {"mcp": {"file": str(name)}} if name:
            data["mcp"]["file"] = str(file.absolute().parent / Path(name).expanduser())
    return data, str(file)


def load_common(path: Path | None = None) -> CommonConfig:
    """The common tables of airc.toml. Other tables are left to their programs."""
    data, source = read_config(path)
    common = {key: data[key] for key in CommonConfig.model_fields if key in data}
    return validate(CommonConfig, common, source)
