import pytest

from airc_core.models.catalog import HOSTED


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRC_HOME", str(tmp_path))
    for hosted in HOSTED.values():
        for name in hosted.key_names:
            monkeypatch.delenv(name, raising=False)
    return tmp_path
