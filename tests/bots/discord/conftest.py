"""Fixtures that run the Discord adapter against its stand-in."""

import pytest

from agent_core.settings import Settings
from bots.cli.serve import platform_named
from tests.standins.core import Core
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import running


@pytest.fixture
async def chat():
    async with DiscordStandIn() as chat:
        yield chat
    assert chat.violations == chat.pings == chat.rest.previews == []


@pytest.fixture
async def platform(chat):
    async with platform_named("discord", Settings(**chat.settings)) as platform:
        yield platform


@pytest.fixture
async def inbox(chat, platform):
    async with running(platform.listen(inbox := Core())):
        await chat.ready()
        yield inbox
