from contextlib import suppress
from dataclasses import dataclass, field

import pytest

from agent_core.conversation import Audience, Button, Message, NotStored, PlatformBusy, Reply, TurnLost
from agent_core.settings import Settings
from bots.slack import Slack
from tests.standins.loopback import running, until
from tests.standins.slack import SlackStandIn

RATING = (Button("good", "Good answer", "turn-1"), Button("bad", "Bad answer", "turn-1"))


def draft(text="", **more):
    return Reply(text, draft=True, buttons=(Button("stop", "Stop", "turn-1"),), **more)


def final(text, **more):
    return Reply(text, buttons=RATING, **more)


async def deliver(display, reply):
    """As the core shows a final reply."""
    for _ in range(5):
        with suppress(PlatformBusy):
            return await display.update(reply)
    raise AssertionError("the reply never arrived")


def methods(chat):
    return [call.method for call in chat.calls if call.method.startswith(("chat.", "agents."))]


@dataclass
class Receipt:
    key: str
    resumed: bool = False
    posts: tuple = ()
    state: str = ""
    lost: bool = False
    forgetful: bool = False  # its worker dies between each post and its record

    async def confirm(self):
        if self.lost:
            raise TurnLost

    async def record(self, posts, state=""):
        await self.confirm()
        if not self.forgetful:
            self.posts, self.state = posts, state

    def taken_over(self):
        self.lost = True
        return Receipt(self.key, True, self.posts, self.state)


@dataclass
class Core:
    """Hears what the adapter reports."""

    events: list = field(default_factory=list)
    connections: int = 0
    full: bool = False
    refusals: int = 0

    async def receive(self, event):
        if self.full:
            self.refusals += 1
            raise NotStored
        self.events.append(event)
        return True

    def connected(self, platform):
        self.connections += 1

    async def heard(self, sent):
        found = await until(lambda: [e for e in self.events if isinstance(e, Message) and e.id == sent.id])
        return found[0]

    async def next(self, happening):
        """The event that something causes."""
        before = len(self.events)
        await happening
        return (await until(lambda: self.events[before:]))[0]


@pytest.fixture
async def chat(monkeypatch):
    async with SlackStandIn() as chat:
        for name, value in chat.env.items():
            monkeypatch.setenv(name, value)
        yield chat
        assert chat.violations == []
        assert chat.pings == []
        assert chat.workspace.previews == []


@pytest.fixture
async def slack(chat):
    async with Slack(Settings()) as slack:
        yield slack


@pytest.fixture
async def core(chat, slack):
    core = Core()
    async with running(slack.listen(core)):
        await chat.ready()
        yield core


@dataclass
class Turn:
    slack: Slack
    message: Message
    thread: tuple
    receipt: Receipt

    def __post_init__(self):
        self.display = self.slack.show(self.message, Audience.THREAD, self.receipt)

    async def show(self, *replies):
        for reply in replies:
            await deliver(self.display, reply)

    def taken_over(self):
        return Turn(self.slack, self.message, self.thread, self.receipt.taken_over())


@pytest.fixture
def ask(chat, slack, core):
    async def ask(sending=None):
        sent = await (sending or chat.mention("What is the tallest tree?"))
        message = await core.heard(sent)
        return Turn(slack, message, sent.thread, Receipt(message.key))

    return ask


@pytest.fixture
async def turn(ask):
    return await ask()
