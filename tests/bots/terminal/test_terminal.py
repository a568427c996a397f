"""How `Terminal` turns typed lines into events, and shows the replies."""

import asyncio
import io
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from rich.console import Console

from agent_core.conversation import Audience, Button, NotStored, Observation, Reply, ToolCall
from bots.terminal import Screen, Terminal


@dataclass
class Core:
    """Takes every event, and replies only when a test does."""

    terminal: Terminal
    events: list
    down: bool = False

    def connected(self, platform):
        pass

    async def receive(self, event):
        if self.down:
            raise NotStored
        self.events.append(event)
        return not hasattr(event, "origin")

    def display(self, key=None):
        return self.terminal.show(self.events[0], Audience.THREAD, SimpleNamespace(key=key or self.events[0].key))

    @property
    def seen(self):
        return self.terminal.screen.console.file.getvalue()


@pytest.fixture
async def core():
    core = Core(Terminal(Screen(Console(file=io.StringIO())), lambda _: asyncio.sleep(0)), [])
    await core.terminal.listen(core)
    await core.terminal.enter(" Why? \n")
    return core


def buttons(value, *actions):
    return tuple(Button(action, action.title(), value) for action in actions)


async def test_lines_are_direct_messages_of_one_person_in_one_thread(core):
    await core.terminal.enter("\n")
    await core.terminal.enter("approve")
    first, second = core.events
    assert (first.text, second.text, first.direct) == ("Why?", "approve", True)
    assert (first.thread, first.author) == (second.thread, second.author)
    assert first.id != second.id
    assert core.terminal.lane != Terminal(Screen(), None).lane


async def test_only_the_turns_own_display_ends_the_turn(core):
    await core.display("briefing").update(Reply("Rain today."))
    await core.display("briefing").close()
    assert "Rain today." in core.seen
    assert core.terminal.replies.awaited
    await core.display().close()
    assert not core.terminal.replies.awaited


async def test_each_step_and_the_answer_are_written_once(core):
    call, result = ToolCall("1", "calculate", {"expression": "1+1"}), Observation("1", "calculate", "two")
    display = core.display()
    await display.update(Reply("A dra", draft=True, trace=(call,)))
    for _ in range(2):
        await display.update(Reply("Done.", trace=(call, result)))
    assert core.seen == 'calculate(expression="1+1")\n→ two (0.0 s)\nDone.\n\n'


async def test_ratings_go_to_the_last_answer_and_can_be_changed(core):
    await core.terminal.enter("+")
    assert "no answer to rate" in core.seen
    for turn in ("old", "new"):
        await core.display(turn).update(Reply(turn, buttons=buttons(turn, "good", "bad")))
    await core.terminal.enter("+")
    await core.terminal.enter(" - ")
    assert [(event.name, event.value) for event in core.events[1:]] == [("good", "new"), ("bad", "new")]


async def test_a_word_presses_its_button_once(core):
    await core.display("approval").update(Reply("Run it?", buttons=buttons("v", "approve", "deny")))
    assert core.seen == "Run it?\nType approve or deny.\n\n"
    await core.terminal.enter("Approve.")
    assert [(event.name, event.value) for event in core.events[1:]] == [("approve", "v")]
    assert not await core.terminal.press("deny")


@pytest.mark.parametrize(("word", "action"), [("y", "approve"), ("Yes!", "approve"), ("n", "deny"), ("no", "deny")])
async def test_yes_and_no_decide_only_a_waiting_approval(core, word, action):
    assert not await core.terminal.press(word)
    await core.display("approval").update(Reply("Run it?", buttons=buttons("v", "approve", "deny")))
    await core.terminal.enter(word)
    assert [(event.name, event.value) for event in core.events[1:]] == [(action, "v")]


async def test_a_withdrawn_button_cannot_be_pressed(core):
    display = core.display("approval")
    await display.update(Reply("Run it?", buttons=buttons("v", "approve", "deny")))
    await display.update(Reply("Run it?", notes=("Too late.",)))
    assert core.seen.endswith("deny.\n\nToo late.\n")
    assert not await core.terminal.press("approve")


async def test_a_line_that_cannot_be_stored_is_not_waited_for(core):
    await core.display().close()
    core.down = True
    await core.terminal.enter("Hello")
    assert "could not be stored" in core.seen
    assert not core.terminal.replies.awaited
