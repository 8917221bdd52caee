"""The JSON of ggcode's LAN chat. The fields after a comment are our additions.

Between airc nodes:

- A node id is `airc-` and the first 32 hex digits of the SHA-256 of its Ed25519 key.
- A request is signed over its path, recipient, stamp and body. Stamps must rise, so a
  replay is refused and clocks need not agree.
- A reply is signed over the request's signature, the status and the body. A signed 200
  is the `delivered` receipt.
- The server's TLS certificate is self-signed with its key, which the client checks
  against the id. Once a node has announced `tls`, its requests in the clear get 426.

We refuse these requests, to which ggcode answers 200:

- 400 for a message with no id, sender or content, any other body without its node id,
  and a new peer with no endpoint.
- 404 for a DM to another node, which its sender would take for delivered.
- 401, or 426 in the clear, for an `airc-` id without its signature, and for a replay.
- 409, 413 or 429 for what passes a limit, if the peer is signed or unknown.
"""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, StrictBool, model_validator

from lanchat import limits, text

KEY_HEADER = "X-API-Key"
COMMUNITY_KEY = "ggcode-lan-a2a-v1"
PRESENCE = "/lanchat/presence"
PARTICIPANTS = "/lanchat/participants"
MESSAGE = "/lanchat/message"
RECEIPT = "/lanchat/receipt"
NICK = "/lanchat/nick"
ATTACH = "/lanchat/attach/"
USE_TLS = 426
"""The status of a request in the clear that has to be encrypted."""

Count = Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)]
Id = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\p{C}]+$")]
Word = Annotated[str, AfterValidator(text.word)]
Words = Annotated[list[Word], AfterValidator(lambda words: words[:16])]
Line = Annotated[str, AfterValidator(text.line)]


class Body(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


class Participant(Body):
    node_id: Id
    human_nick: Word = ""
    agent_nick: Word = ""
    mode: Word = ""
    endpoint: Line = ""
    role: Word = ""
    team: Word = ""
    online: StrictBool = True
    last_seen: Count = 0
    workspace: Line = ""
    project_name: Line = ""
    languages: Words = []
    frameworks: Words = []
    has_git: StrictBool = False
    has_tests: StrictBool = False
    agent_busy: StrictBool = False
    # airc's additions.
    nick_since: Count = 0
    """Of two equal nicks, the older one stays."""
    features: Words = []
    """`share` if it can be a guest. `changes` if it takes edits, deletes, reactions
    and shared files."""
    tls: StrictBool = False
    """Whether it speaks TLS. It is signed, so nobody in between can change it."""


class Attachment(Body):
    id: Line = ""
    name: Line = ""
    size: Count = 0
    mime_type: Line = ""
    url: Line = ""
    # airc's additions.
    sha256: Line = ""
    data: str | None = None
    """The file in Base64, which is how our own nodes send it."""


class Message(Body):
    id: Id
    from_node_id: Id
    from_role: Word = ""
    from_nick: Word = ""
    to_node_id: Line = ""
    to_role: Word = ""
    content: str = ""
    attachments: list[Attachment] | None = Field(None, max_length=limits.FILES)
    timestamp: Count = 0
    # airc's additions.
    hops: Count | None = None
    """How many messages between agents led to this one."""
    scope: Word | None = None
    """`team` or `all`, on each copy of a message to several."""
    app: dict[str, str] | None = None
    """The data of a shared thread, an edit or a delete."""


class Receipt(Body):
    message_id: Line = ""
    status: Word = ""
    from_node_id: Id
    from_nick: Word = ""
    from_role: Word = ""
    to_node_id: Line = ""
    to_role: Word = ""
    timestamp: Count = 0
    reason: Line | None = None


class NickChange(Body):
    node_id: Id
    human_nick: Word = ""
    agent_nick: Word = ""
    role: Word = ""
    team: Word = ""
    timestamp: Count = 0
