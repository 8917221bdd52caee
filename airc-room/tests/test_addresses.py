import pytest

from airc_room.routing.addresses import addressed

HANDLES = {"perf", "compiler", "db-2"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("done with mine. Perf: your turn", ["perf"]),
        ("perf, compiler: look", ["perf", "compiler"]),
        ("perf and compiler: look", ["perf", "compiler"]),
        ("perf, ana: look", ["perf"]),
        ("@perf look", ["perf"]),
        ("what do you say, @DB-2?", ["db-2"]),
        ("perf:look", ["perf"]),
        ("**perf:** look", ["perf"]),
        ("perf\uff1a\u770b", ["perf"]),
        ("perf: one. perf: two", ["perf"]),
        ("```\ncode\n```\nperf: see above", ["perf"]),
        ("a stray ` and perf: look", ["perf"]),
        ("> compiler: old\nperf: new", ["perf"]),
    ],
)
def test_an_address_wakes_each_one_named(text, expected):
    assert addressed(text, HANDLES) == expected


@pytest.mark.parametrize(
    "text",
    [
        "run `perf: x` first",
        "``a ` perf: x``",
        "```\nperf: x\n```",
        "~~~yaml\nperf: x",
        "> perf: quoted",
        "see https://example.org/?q=perf:x",
        "std::perf::x",
        "perf::x",
        "I asked perf yesterday",
        "I asked perf, result: nothing",
        "mail ana@perf or @perf/tools",
        "superperf: no",
        "src/perf:12",
    ],
)
def test_code_quotes_and_talk_about_an_agent_wake_nobody(text):
    assert addressed(text, HANDLES) == []


@pytest.mark.parametrize("unit", ["a, ", "` `` ", "@", "a"])
def test_an_address_is_found_after_a_megabyte_of_noise(unit):
    text = unit * (1_000_000 // len(unit)) + "\n\nperf: look"
    assert addressed(text, HANDLES) == ["perf"]
