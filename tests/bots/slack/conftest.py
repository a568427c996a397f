"""Fixtures and helpers that run the Slack adapter against its stand-in."""

from contextlib import suppress
from dataclasses import dataclass

import pytest

from agent_core.conversation import Audience, Button, Message, PlatformBusy, Reply
from agent_core.settings import Settings
from bots.slack import Slack
from tests.standins.core import Core, Receipt
from tests.standins.loopback import running
from tests.standins.slack import SlackStandIn

RATING = (Button("good", "Good answer", "turn-1"), Button("bad", "Bad answer", "turn-1"))


def draft(text="", **more):
    return Reply(text, draft=True, buttons=(Button("stop", "Stop", "turn-1"),), **more)


def final(text, **more):
    return Reply(text, buttons=RATING, **more)


async def deliver(display, reply):
    """As the core shows a final reply."""
    for _ in range(8):
        with suppress(PlatformBusy):
            return await display.update(reply)
    raise AssertionError("the reply never arrived")


def methods(chat):
    return [call.method for call in chat.calls if call.method.startswith(("chat.", "agents."))]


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
