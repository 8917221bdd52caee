import codecs

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airc_tools.errors import RefusedError
from airc_tools.files.editing import Edit, edit_file

# Each example writes its file afresh, so they can share a folder.
seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
texts = st.text("ab \t\n.*\\1(é\u2028", max_size=30)
texts |= st.text("ab", min_size=3, max_size=8)  # Here matches overlap.
line_ends = st.sampled_from(["\n", "\r\n"])


@st.composite
def searches(draw):
    """A text, and mostly a piece of it."""
    text = draw(texts) + "\n" + draw(texts)
    start = draw(st.integers(0, len(text) - 1))
    piece = text[start : start + draw(st.integers(1, 12))]
    return text, piece + draw(st.sampled_from(["", "", "", "a"]))


@seeded
@given(searches(), texts, line_ends, line_ends, st.sampled_from([b"", codecs.BOM_UTF8]))
def test_one_match_is_replaced_and_any_other_count_changes_nothing(
    space, root, drawn, new, saved_end, typed_end, mark
):
    def saved(text):
        return mark + text.replace("\n", saved_end).encode() + b"\xff"

    text, search = drawn
    (file := root / "a.txt").write_bytes(saved(text))
    edit = Edit(
        search=search.replace("\n", typed_end), replace=new.replace("\n", typed_end)
    )
    places = [n for n in range(len(text)) if text.startswith(search, n)]
    lines = [str(text.count("\n", 0, place) + 1) for place in places]
    if len(places) == 1:
        assert edit_file(space, "a.txt", [edit]).endswith(f"at line {lines[0]}.")
        assert file.read_bytes() == saved(text.replace(search, new))
    else:
        why = f"at lines {', '.join(lines[:10])}" if places else "not found"
        with pytest.raises(RefusedError, match=why):
            edit_file(space, "a.txt", [edit])
        assert file.read_bytes() == saved(text)


@seeded
@given(st.lists(st.integers(0, 9), min_size=1, max_size=5))
def test_several_edits_apply_all_or_none(space, root, numbers):
    before = "".join(f"old {n}\n" for n in range(8))
    (file := root / "a.txt").write_text(before)
    edits = [Edit(search=f"old {n}", replace=f"new {n}") for n in numbers]
    if max(numbers) < 8 and len(set(numbers)) == len(numbers):
        edit_file(space, "a.txt", edits)
        after = [f"{'new' if n in numbers else 'old'} {n}\n" for n in range(8)]
        assert file.read_text() == "".join(after)
    else:
        with pytest.raises(RefusedError, match="Nothing was changed"):
            edit_file(space, "a.txt", edits)
        assert file.read_text() == before
