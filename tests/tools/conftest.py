import socket
from dataclasses import replace
from ipaddress import ip_address

import pytest

from agent_core.settings import Settings
from agent_core.tools import Cache, Context, Http
from tests.standins.services import services


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Stops a connection to anywhere else before it is made, and fails the test."""
    connect, strays = socket.socket.connect, []

    def checked(self, address):
        if self.family != socket.AF_UNIX and not ip_address(address[0]).is_loopback:
            strays.append(address)
            raise OSError("not loopback")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", checked)
    yield
    assert not strays


@pytest.fixture
async def world():
    async with services() as world:
        yield world


@pytest.fixture
async def context(world):
    settings = Settings(**world.settings)
    async with Http(settings) as http:
        yield Context(settings, http, Cache())


@pytest.fixture
def configured(world, context):
    """The context with other settings."""
    return lambda **settings: replace(context, settings=Settings(**world.settings | settings))


@pytest.fixture
def recording(shared_data):
    return lambda name: (shared_data / "recordings" / name).read_bytes()
