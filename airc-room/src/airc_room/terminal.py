"""Makes any text safe to print."""

import re

# Controls that move the cursor or start an escape, and those that reorder a line.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """`text` with each control character spelt out."""
    return _ACTIVE.sub(lambda c: ascii(c[0])[1:-1], text.replace("\r\n", "\n"))
