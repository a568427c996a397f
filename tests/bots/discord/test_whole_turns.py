"""Through the real core, with a scripted model."""

import asyncio

import pytest

from agent_core.grounding.notes import CHECKED
from agent_core.settings import Settings
from bots.cli.serve import platform_named, serve
from tests.standins.loopback import running, until
from tests.standins.model import Fail, Say, Use, model_standin


@pytest.fixture
async def model(chat):
    async with model_standin(lambda asked: f"About {asked.question}") as model:
        settings = Settings(**chat.settings, **model.settings)
        async with running(serve(settings, [platform_named("discord", settings)], signals=())):
            await chat.ready()
            yield model


async def answers(chat, thread, count=1):
    await until(lambda: sum("good" in post.buttons for post in chat.posts(thread)) >= count, timeout=30)
    return chat.posts(thread)


async def test_ask_is_acknowledged_before_the_work_and_answered_in_a_thread_with_its_trace(chat, model):
    hold = asyncio.Event()
    model.script = [Use("calculate", expression="6*7"), Say("It is 42 exactly.", hold=hold)]
    asked = await chat.slash("ask", question="What is 6 times 7?", trace=True)
    assert [post.text for post in chat.posts(chat.general)] == ["> What is 6 times 7?"]
    hold.set()
    await until(lambda: any(CHECKED in post.text for post in chat.posts(asked.thread)))
    answer, trace = chat.posts(asked.thread)
    assert answer.text == f"It is 42 exactly.\n\n-# Consulted:\n-# [1] calculate\n-# {CHECKED}"
    assert 'calculate(expression="6*7")' in trace.text
    assert chat.world.channels[asked.thread]["name"] == "What is 6 times 7?"


async def test_a_repeated_event_and_the_thread_starter_cause_no_second_run(chat, model):
    asked = await chat.mention("owls")
    await chat.redeliver(asked)
    await answers(chat, asked.thread)
    await chat.redeliver(asked)
    await chat.say("hawks", thread=asked.thread)
    assert len(await answers(chat, asked.thread, 2)) == len(model.requests) == 2
    assert not chat.busy(asked.thread)


async def test_plain_direct_messages_are_remembered(chat, model):
    asked = await chat.direct("owls")
    await chat.direct("hawks")
    await answers(chat, asked.thread, 2)
    assert any("owls" in text for text in model.requests[-1].texts("user")[:-1])


async def test_a_thread_works_after_a_failed_turn_and_shows_no_thinking_tags(chat, model):
    model.script = [Fail(400), Say("<think>hmm</think>Fine.", chunks=9)]
    asked = await chat.mention("owls")
    await until(lambda: any("model" in post.text for post in chat.posts(asked.thread)))
    await chat.say("and hawks?", thread=asked.thread)
    await until(lambda: chat.posts(asked.thread)[-1].text == "Fine.")
    assert not any("think>" in str(call.body) for call in chat.calls)


async def test_the_stop_button_ends_a_turn(chat, model):
    model.script = [Say("Owls hunt at night and more and more.", chunks=2, hold=asyncio.Event())]
    asked = await chat.mention("owls")
    (draft,) = await until(lambda: chat.posts(asked.thread))
    await chat.press(draft, "stop")
    await until(lambda: "stop" not in draft.buttons)
    assert chat.posts(asked.thread) == [draft]


async def test_private_questions_and_commands_are_seen_by_no_one_else(chat, model):
    await chat.slash("ask", question="owls", private=True)
    await until(lambda: "good" in chat.private_posts("ann")[0].buttons)
    await chat.slash("remember", lesson="I prefer short answers")
    await chat.slash("lessons")
    await until(lambda: "short answers" in chat.private_posts("ann")[2].text)
    assert chat.posts(chat.general) == []


async def test_the_message_menu_asks_about_its_target(chat, model):
    asked = await chat.menu(await chat.say("Owls can turn their heads right round", user="bob"))
    await answers(chat, asked.thread)
    assert "Owls can turn" in model.requests[0].prompt
