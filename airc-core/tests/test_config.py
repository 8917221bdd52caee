import pytest

from airc_core import SetupError, load_common


def test_a_file_saved_on_windows_loads_and_other_tables_are_left(home):
    text = "\ufeff[budget]\r\ndaily_usd = 2\r\n[matrix]\r\nx = 1\r\n"
    (home / "airc.toml").write_bytes(text.encode())
    assert load_common().budget.daily_usd == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[models]\ndefault = "a', "line 2"),
        ('[models]\ndefualt = "a:b"', "Did you mean 'default'"),
        ('models = "a:b"', "must be a table"),
        ("[budget]\ndaily_usd = nan", "budget.daily_usd"),
        ("[mcp.servers.x]\nargs = []", "either 'command' or 'url'"),
        ("[mcp.servers.x]\nargs = '-v'", "must be a list"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(home, text, words):
    (home / "airc.toml").write_text(text)
    with pytest.raises(SetupError, match=f"airc.toml.*{words}"):
        load_common()


def test_only_the_default_file_may_be_absent(home):
    assert load_common().models.default is None
    with pytest.raises(SetupError, match=r"other\.toml"):
        load_common(home / "other.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [('a =\u00a0"b"', "no-break space"), ("a = \u201cb\u201d", "quotation mark")],
)
def test_a_pasted_lookalike_is_named(tmp_path, text, cause):
    file = tmp_path / "airc.toml"
    file.write_text(text, encoding="utf-8")
    with pytest.raises(SetupError, match=f"line 1.*{cause}"):
        load_common(file)
