"""The terminal passes those tests of the contract that need no second person, platform fault or upload."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from agent_core.conversation import ThreadId
from bots.markdown import trace_lines
from bots.terminal import Screen, Terminal
from tests.bot import running_bot
from tests.runtime import test_contract as contract
from tests.standins.loopback import until


class Glass(Screen):
    """A screen that keeps what it shows as posts."""

    def __init__(self):
        super().__init__()
        self.posts = []

    def drafts(self):
        return [SimpleNamespace(text=draft.text, buttons=["stop"]) for draft in self._drafts.values()]

    def trace(self, steps):
        if steps:
            self.posts.append(SimpleNamespace(text="\n".join(trace_lines(steps)), buttons=[]))

    def reply(self, reply):
        with self.console.capture() as shown:
            super().reply(reply)
        self.posts.append(SimpleNamespace(text=shown.get(), buttons=[button.action for button in reply.buttons]))


class Person:
    """Drives the terminal as the stand-ins drive their platforms. Each new thread is a new chat."""

    def __init__(self):
        self.env, self.violations, self.pings = {}, [], []
        self._glass, self._threads = Glass(), {}

    def terminal(self, settings):
        self._terminal = Terminal(self._glass, lambda terminal: asyncio.Future())
        return self._terminal

    async def ready(self):
        await until(lambda: hasattr(self._terminal, "_receiver"))

    async def mention(self, text, thread=None, channel=None):
        return await self.say(text, thread or f"chat-{len(self._threads)}")

    async def direct(self, text):
        return await self.say(text, "direct")

    async def say(self, text, thread, user=None):
        self._terminal._thread = ThreadId("terminal", "", thread)
        self._glass.posts = self._threads.setdefault(thread, [])
        await self._terminal.ask(text)
        return SimpleNamespace(thread=thread)

    async def press(self, post, action):
        assert action == "stop"
        await self._terminal.stop()

    def posts(self, thread):
        return self._threads[thread] + self._glass.drafts()

    def private_posts(self, user):
        return []

    def busy(self, thread):
        return bool(self._glass.drafts())


@pytest.fixture
async def bot(monkeypatch):
    person = Person()
    async with running_bot((lambda: nullcontext(person), person.terminal), monkeypatch) as running:
        yield running


test_memory = contract.test_direct_messages_are_answered_and_remembered
test_separate_threads = contract.test_memory_stays_in_its_thread
test_order = contract.test_quick_follow_ups_are_answered_in_order_each_knowing_the_one_before
test_sources = contract.test_sources_are_linked_and_made_up_ones_are_not
test_stop = contract.test_stop_ends_the_running_turn_and_the_thread_goes_on
test_failure = contract.test_a_failing_model_gets_one_plain_sentence_and_the_thread_goes_on
test_traces = contract.test_traces_are_switched_for_one_thread
test_why = contract.test_why_shows_the_trace_and_the_passage_though_traces_were_off
test_reset = contract.test_reset_forgets_the_thread_even_when_mentioned_again


async def test_the_running_share_is_shown_after_every_fifth_rating(bot):
    for rating in "++-++":
        question = await bot.does(bot.chat.direct("hello"))
        await bot.does(bot.chat._terminal.enter(rating))
    assert [text.strip() for text in bot.texts(question) if "ratings" in text] == ["80% of 5 ratings are positive."]
