import pytest

from tests.support.projects import with_commands


@pytest.fixture
def commands(tmp_path, monkeypatch):
    return lambda **scripts: monkeypatch.setenv("PATH", with_commands(tmp_path, scripts)["PATH"])
