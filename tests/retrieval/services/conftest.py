import pytest

from agent_core.retrieval import admin, connectors, sync
from agent_core.retrieval.connectors import CONNECTORS, api
from tests.retrieval.services.fake import FakeService


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(api, "FIRST_PAUSE", 0.001)


@pytest.fixture
def service(monkeypatch):
    """It takes the place of Drive."""
    fake = FakeService()
    for module in (connectors, sync, admin):
        monkeypatch.setattr(module, "CONNECTORS", {**CONNECTORS, "drive": fake.connector()})
    return fake
