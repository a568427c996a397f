import pytest

from agent_core.conversation import NotStored, TurnLost
from agent_core.settings import Settings
from bots.discord import Discord
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import running, until


class Inbox:
    """A `Receiver` that keeps what it is given."""

    def __init__(self):
        self.events, self.connections, self.failures, self.replies = [], 0, 0, True

    async def receive(self, event):
        if self.failures:
            self.failures -= 1
            raise NotStored
        self.events.append(event)
        return self.replies

    def connected(self, platform):
        self.connections += 1

    async def next(self):
        await until(lambda: self.events)
        return self.events.pop(0)


class Receipt:
    def __init__(self, key):
        self.key, self.resumed, self.posts, self.state = key, False, (), ""
        self.lost = False
        self.dies_at = None  # the number of posts whose recording is never stored

    async def confirm(self):
        if self.lost:
            raise TurnLost

    async def record(self, posts, state=""):
        await self.confirm()
        if len(posts) == self.dies_at:
            self.dies_at = None
            raise TurnLost
        self.posts, self.state = posts, state


@pytest.fixture
async def chat():
    async with DiscordStandIn() as chat:
        yield chat
    assert chat.violations == chat.pings == chat.rest.previews == []


@pytest.fixture
async def platform(chat):
    async with Discord(Settings(**chat.settings)) as platform:
        yield platform


@pytest.fixture
async def inbox(chat, platform):
    async with running(platform.listen(inbox := Inbox())):
        await chat.ready()
        yield inbox
