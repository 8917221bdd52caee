"""What both sides of a comparison are asked, and how a turn's cost is read."""

import random
from statistics import mean

EXPERTS = {"perf": "Profiling and speed.", "db": "Databases and queries."}
_random = random.Random(0)
_WORDS = [
    "".join(_random.choices("etaoinshrdlu", k=_random.randint(2, 9)))
    for _ in range(5000)
]
_ZIPF = [1 / rank for rank in range(1, len(_WORDS) + 1)]
_STREAM = " ".join(_random.choices(_WORDS, _ZIPF, k=400_000))


def prose(size: int) -> str:
    """Made-up words, as often repeated as a language's."""
    start = _random.randrange(len(_STREAM) - size)
    return f"x{_STREAM[start : start + size - 2]}."


def around(seconds: list[float], turn: int) -> float:
    """Milliseconds at a turn: the mean of the tenth that ends there, 5 at least."""
    return 1000 * mean(seconds[turn - max(5, turn // 10) : turn])
