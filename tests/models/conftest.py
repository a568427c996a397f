import pytest

from agent_core.models import retrying


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0.001)


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param
