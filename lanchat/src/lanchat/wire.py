"""The JSON of ggcode's LAN chat. The fields after a comment are our additions.

"The wire" in docs/lan.md describes ids, signatures, TLS, and what we refuse.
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
