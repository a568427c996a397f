"""Refusing SQLite on a host that wipes its disk."""

import os

import pytest

from agent_core.settings import Settings, SetupError
from agent_core.settings.disk_check import require_lasting_library, require_lasting_store

HOSTS = {
    "DYNO": "Heroku",
    "RENDER": "Render",
    "RAILWAY_REPLICA_ID": "Railway",
    "FLY_MACHINE_ID": "Fly.io",
    "K_SERVICE": "Cloud Run",
    "CLOUD_RUN_WORKER_POOL": "Cloud Run",
    "CONTAINER_APP_REPLICA_NAME": "Azure Container Apps",
}


def refusal(require, **settings):
    try:
        require(Settings(**{"data_dir": "/app/data"} | settings))
    except SetupError as error:
        return str(error)
    return None


@pytest.fixture(autouse=True)
def one_volume(monkeypatch):
    for name in HOSTS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os.path, "ismount", lambda path: str(path) in ("/", "/volume"))


def test_an_ordinary_machine_may_keep_sqlite_anywhere():
    assert refusal(require_lasting_store) is refusal(require_lasting_library) is None


@pytest.mark.parametrize(("variable", "host"), HOSTS.items())
def test_a_disk_that_is_wiped_is_refused_with_the_setting_that_mends_it(monkeypatch, variable, host):
    monkeypatch.setenv(variable, "true")
    redis, postgres = {"redis_url": "redis://localhost"}, {"library_url": "postgresql://localhost/footnote"}
    assert f"This is {host}" in refusal(require_lasting_store, **postgres)
    assert "Set REDIS_URL" in refusal(require_lasting_store, **postgres)
    assert "Set FOOTNOTE_LIBRARY_URL" in refusal(require_lasting_library, **redis)
    assert refusal(require_lasting_store, **redis) is refusal(require_lasting_library, **postgres) is None
    assert refusal(require_lasting_store, disk_check=False) is None


@pytest.mark.parametrize("folder", ["/volume", "/volume/footnote/data"])
def test_a_volume_will_do_except_on_heroku_which_has_none(monkeypatch, folder):
    monkeypatch.setenv("FLY_MACHINE_ID", "1")
    assert refusal(require_lasting_store, data_dir=folder) is None
    assert refusal(require_lasting_store, data_dir=f"{folder}/../../../elsewhere")
    monkeypatch.setenv("DYNO", "web.1")
    assert refusal(require_lasting_store, data_dir=folder)
