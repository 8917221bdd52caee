import pytest

from airc_core.testing import Reply, ScriptedModel


class Script(ScriptedModel):
    """Answers with `steps` in order, then with `then` ever after."""

    def __init__(self):
        self.steps = []
        self.then = Reply.call("report", status="complete", summary="Done.")
        super().__init__(self.next_step)

    def next_step(self, request):
        step = self.steps.pop(0) if self.steps else self.then
        return step(request) if callable(step) else step


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A scripted model, as the default in a home of its own."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("AIRC_HOME", str(home))
    with Script() as script:
        (home / "airc.toml").write_text(
            '[models]\ndefault = "test:m"\n'
            f'[model_providers.test]\nbase_url = "{script.url}/v1"\n'
            '[prices."test:m"]\ninput = 1000\noutput = 1000\n'
        )
        yield script
        assert not script.rejected
