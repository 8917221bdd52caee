from hypothesis import given, settings
from hypothesis import strategies as st

from airc_room.routing.addresses import addressed

HANDLES = ["perf", "db", "db-2", "c_lang"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

names = st.sampled_from(HANDLES)
lists = st.lists(names, min_size=1, max_size=3)
cases = st.sampled_from([str.lower, str.upper, str.title])
words = st.sampled_from([*HANDLES, "I", "asked", "perfect", "été", "42", "東京"])
talk = st.lists(words, min_size=1, max_size=6).map(lambda w: " ".join(w) + ".")
marks = st.sampled_from([*HANDLES, *" \n:@,`>~*./", "```", "::", "http://", "and"])
noise = st.lists(marks | st.text(max_size=2), max_size=30).map("".join)


@st.composite
def addresses(draw):
    named = draw(lists)
    typed = [draw(cases)(name) for name in named]
    if draw(st.booleans()):
        return " ".join(f"@{name}" for name in typed) + " look.", named
    joined = draw(st.sampled_from([", ", ",", " and ", " & "])).join(typed)
    form = draw(st.sampled_from(["{}: look.", "{}:look.", "**{}**: look."]))
    return form.format(joined), named


def hidden(address):
    return st.sampled_from(
        [
            f"`{address}`",
            f"``a ` {address}``",
            f"\n```py\n{address}\n\n{address}\n```\n",
            f"\n~~~~\n~~~\n{address}\n~~~~\n",
            f"\n> {address}\n",
            f"https://example.org/{address.replace(' ', '')}",
            "std::perf::db::x",
            "ana@perf.example",
        ]
    )


silent = (talk | addresses().flatmap(lambda a: hidden(a[0]))).map(lambda t: (t, []))


@seeded
@given(st.lists(addresses() | silent), st.sampled_from([" ", "\n", "\r\n", "\n\n"]))
def test_only_addresses_in_prose_wake_and_in_their_order(parts, gap):
    text = gap.join(part for part, _ in parts)
    expected = list(dict.fromkeys(name for _, named in parts for name in named))
    assert addressed(text, HANDLES) == expected


@seeded
@given(noise)
def test_any_text_gives_handles_that_it_holds_once_each(text):
    found = addressed(text, HANDLES)
    assert len(found) == len(set(found))
    assert all(name in HANDLES and name in text.lower() for name in found)


@seeded
@given(noise)
def test_nothing_quoted_or_fenced_wakes_anybody(text):
    quoted = "\n".join(f"> {line}" for line in text.splitlines())
    fence = "`" * (text.count("`") + 3)
    assert addressed(f"{quoted}\n{fence}\n{text}\n{fence}\ndb: go", HANDLES) == ["db"]


@seeded
@given(noise)
def test_line_ends_make_no_difference(text):
    lines = text.splitlines()
    assert addressed("\r\n".join(lines), HANDLES) == addressed(
        "\n".join(lines), HANDLES
    )
