"""The form in which a model reads what others said."""

import html
import re

from airc_core.sizes import clip
from airc_room.messages import Kind, Message

# Only what could pass for our tags or a chat template's is escaped, so code stays
# readable: `a < b` and `List<T>` reach the model as they were typed.
_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}(?:msg|tool_|tools\b|think\b)|\|)", re.I)
_ENTRY = re.compile(r'<msg from="([^"]*)"[^<>]*>((?:(?!<msg ).)*?)</msg>', re.DOTALL)


def quote(text: str) -> str:
    return _TAG.sub("&lt;", text)


def entry(message: Message, max_tokens: int, **details: object) -> str:
    """One message, such as `<msg from="ana">hello</msg>`."""
    kind = {} if message.kind is Kind.HUMAN else {"kind": message.kind.value}
    fields = {"from": " ".join(message.sender.split())[:100], **kind, **details}
    head = " ".join(f'{name}="{html.escape(str(v))}"' for name, v in fields.items())
    return f"<msg {head}>{quote(clip(message.text, max_tokens))}</msg>"


def plain(text: str) -> str:
    """`text` with each entry as a quotation: `From ana:`, then lines after `> `."""

    def quotation(found: re.Match[str]) -> str:
        lines = "".join(f"\n> {line}" for line in found[2].splitlines())
        return f"From {found[1]}:{lines}"

    return _ENTRY.sub(quotation, text)
