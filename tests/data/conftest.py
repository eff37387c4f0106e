import pytest


@pytest.fixture(autouse=True)
def _no_pause_between_tries(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
