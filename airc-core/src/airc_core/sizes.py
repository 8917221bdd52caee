"""Estimates of how much of a window text takes, and cutting it to fit."""

BYTES_PER_TOKEN = 3
"""On the safe side for English and code, and about right for CJK."""


def tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1


def clip(text: str, max_tokens: int, max_chars: int | None = None) -> str:
    """`text`, or its start and end around a note that says how much was cut."""
    keep = min(len(text), max_chars or len(text))
    if keep == len(text) and tokens(text) <= max_tokens:
        return text
    keep = min(keep, max_tokens * BYTES_PER_TOKEN)
    while True:
        keep = int(keep * 0.9)
        head, tail = text[: keep - keep // 4], text[len(text) - keep // 4 :]
        note = f"\n[cut to fit: {len(text) - keep:,} characters left out]\n"
        cut = head + note + tail
        if not keep or (tokens(cut) <= max_tokens and len(cut) < len(text)):
            return cut
