import pytest

from agent_core.retrieval.connectors import api


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(api, "FIRST_PAUSE", 0.001)
