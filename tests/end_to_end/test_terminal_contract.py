"""The terminal passes those tests of the contract that need no second person, platform fault or upload."""

import asyncio
from types import SimpleNamespace

import pytest

from agent_core.conversation import ThreadId
from bots.markdown import trace_lines
from bots.terminal import Screen, Terminal
from tests.end_to_end import test_contract as contract
from tests.end_to_end.bot import running_bot


class Person(Screen):
    """Both sides of the glass. Each new thread is a new chat."""

    env, violations, pings = {}, [], []

    def __init__(self):
        super().__init__()
        self._posts, self._thread, self._threads = {}, None, 0

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        pass

    def terminal(self, settings):
        self._terminal = Terminal(self, lambda terminal: asyncio.Future())
        return self._terminal

    async def ready(self):
        pass

    async def mention(self, text, thread=None, channel=None):
        self._threads += 1
        return await self.say(text, thread or f"chat-{self._threads}")

    async def direct(self, text):
        return await self.say(text, "direct")

    async def say(self, text, thread, user=None):
        self._thread, self._terminal._thread = thread, ThreadId("terminal", "", thread)
        await self._terminal.ask(text)
        return SimpleNamespace(thread=thread)

    async def press(self, post, action):
        assert action == "stop"
        await self._terminal.stop()

    def posts(self, thread):
        drafts = [SimpleNamespace(text=draft.text, buttons=["stop"]) for draft in self._drafts.values()]
        return self._posts.get(thread, []) + drafts

    def private_posts(self, user):
        return []

    def busy(self, thread):
        return bool(self._drafts)

    def trace(self, steps):
        if steps:
            self._post("\n".join(trace_lines(steps)), [])

    def reply(self, reply):
        with self.console.capture() as shown:
            super().reply(reply)
        self._post(shown.get(), [button.action for button in reply.buttons])

    def _post(self, text, buttons):
        self._posts.setdefault(self._thread, []).append(SimpleNamespace(text=text, buttons=buttons))


@pytest.fixture
async def bot(monkeypatch):
    person = Person()
    async with running_bot((lambda: person, person.terminal), monkeypatch) as running:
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
