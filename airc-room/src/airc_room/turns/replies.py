"""Reduces a model's output to the persona's own words."""

import re

DECLINE = "NOTHING_TO_ADD"

_OPEN_TAG = re.compile(r"\s*<msg\b[^<>]{0,200}>", re.IGNORECASE)
_ANY_TAG = re.compile(r"</?msg(?:>|\s+(?:from|kind)\s*=)", re.IGNORECASE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_THINKING = re.compile(r"\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_DECORATION = " \t\n*_`'\".![]()"


def own_words(text: str, names: tuple[str, ...]) -> str:
    """`text` without the speaker's label, and without entries made up for others."""
    name = "|".join(map(re.escape, names))
    if thinking := _THINKING.match(text):
        text = text[thinking.end() :]
    if _OPEN_TAG.match(text):
        # It wrote a transcript. Its part is its own entry, or what follows the rest.
        own = re.search(rf"<msg\s+from=[\"']?(?:{name})[\"' ][^<>]*>", text, re.I)
        text = text[own.end() :] if own else text.rpartition("</msg>")[2]
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)
    if tag := _ANY_TAG.search(prose):
        text = text[: tag.start()]
    bare = rf"(?:@?(?:{name}):(?!:)|\[(?:{name})\](?!\():?|<(?:{name})>:?)"
    label = rf"^(?:\s*(?:\*\*{bare}\*\*|\*\*(?:{name})\*\*:|{bare}))+"
    return re.sub(label, "", text, flags=re.IGNORECASE).strip()


def is_decline(words: str) -> bool:
    return words.strip(_DECORATION).upper() == DECLINE


def draft(text: str, names: tuple[str, ...]) -> str:
    """What may be shown of an unfinished reply: nothing that could yet be removed."""
    words = re.sub(r"<[^<>\n]{0,200}\Z", "", own_words(text, names)).rstrip()
    start = words.strip(_DECORATION + "@").upper()
    if any(word.upper().startswith(start) for word in (DECLINE, *names)):
        return ""
    return words
