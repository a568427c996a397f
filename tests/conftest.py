import gc
import os
import re
import signal
import socket
from pathlib import Path

import certifi
import pytest

from agent_core.opt_out import opt_out_of_reporting
from agent_core.settings import Settings
from tests.bot import PLATFORMS, running_bot
from tests.standins.guard import sitecustomize as guard
from tests.standins.process import PYTHONPATH
from tests.standins.redis_server import redis_server, store_env  # noqa: F401


def pytest_configure():
    opt_out_of_reporting()  # some tests import those libraries themselves
    gc.set_threshold(20_000)  # as the command does; the default spends a tenth of the time on collections
    # A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests live to the end


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No test sees the developer's settings or data."""
    for name in Settings.model_fields:
        monkeypatch.delenv(Settings.variable(name), raising=False)
    monkeypatch.setenv("FOOTNOTE_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder that holds recordings/, specs/ and hotpotqa/, which belong to others."""
    folder = os.environ.get("FOOTNOTE_TEST_DATA")
    if not folder:
        pytest.skip("set FOOTNOTE_TEST_DATA to the folder that holds recordings/, specs/ and hotpotqa/")
    return Path(folder)


@pytest.fixture(scope="session")
def one_authority(tmp_path_factory):
    first = re.search("-+BEGIN CERTIFICATE.*?END CERTIFICATE-+", certifi.contents(), re.DOTALL)[0]
    (file := tmp_path_factory.mktemp("certificates") / "authority.pem").write_text(first)
    return file


@pytest.fixture(autouse=True)
def few_certificates(monkeypatch, one_authority):
    """Each new HTTP client parses all the certificates that it trusts, which takes longer than most tests do."""
    monkeypatch.setenv("SSL_CERT_FILE", str(one_authority))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fails a test that connects anywhere else. Models are downloaded in session fixtures, which come before this."""
    monkeypatch.setattr(socket.socket, "connect", guard.connect)
    monkeypatch.setattr(guard, "strays", [])
    monkeypatch.setenv("PYTHONPATH", PYTHONPATH)
    yield
    assert not guard.strays


@pytest.fixture(params=PLATFORMS)
async def bot(request, monkeypatch):
    """On each platform."""
    async with running_bot(PLATFORMS[request.param], monkeypatch) as running:
        yield running


@pytest.fixture
async def stored_bot(monkeypatch, store_env):  # noqa: F811
    """On each store."""
    async with running_bot(PLATFORMS["slack"], monkeypatch, store_env) as running:
        yield running


@pytest.fixture
async def one_bot(monkeypatch):
    """For what depends on neither."""
    async with running_bot(PLATFORMS["slack"], monkeypatch) as running:
        yield running


@pytest.fixture
async def discord_bot(monkeypatch):
    """For what only Discord's slash commands can bring about."""
    async with running_bot(PLATFORMS["discord"], monkeypatch) as running:
        yield running
