"""Faults that other bots have shipped, and Slack's own surfaces, through the real core."""

import asyncio

import pytest

from agent_core.settings import Settings
from bots.cli.serve import serve
from bots.slack import Slack
from tests.standins.loopback import running, until
from tests.standins.model import Fail, Say, model_standin


@pytest.fixture
async def model(chat):
    async with model_standin(lambda asked: f"About: {asked.question}") as model:
        settings = Settings(**model.settings, drain_seconds=0)
        slack = Slack(settings)
        slack.draft_seconds = 0.01
        async with running(serve(settings, [slack], signals=())):
            await chat.ready()
            yield model


async def answers(chat, thread, count=1):
    """The texts in a thread, once that many answers are finished."""
    await until(lambda: sum("good" in post.buttons for post in chat.posts(thread)) >= count and not chat.busy(thread))
    return [post.text for post in chat.posts(thread)]


async def assert_only_a_follow_up_is_answered_next(chat, question):
    await chat.say("And the last?", question.thread)
    first, second = await answers(chat, question.thread, 2)
    assert first.endswith("The first?")
    assert second.endswith("And the last?")


@pytest.mark.parametrize("order", [1, -1])
async def test_a_mention_delivered_twice_and_retried_is_answered_once(chat, model, order):
    sockets, chat.server.sockets = chat.server.sockets, []
    question = await chat.mention("The first?")
    chat.server.sockets = sockets
    question.deliveries.sort(key=lambda delivery: delivery[1]["event"]["type"], reverse=order < 0)
    await chat.redeliver(question, attempt=1)  # the first that Footnote hears of it is a retry
    await answers(chat, question.thread)
    await chat.redeliver(question, attempt=2)
    await assert_only_a_follow_up_is_answered_next(chat, question)


async def test_edits_bots_and_remarks_to_a_colleague_get_no_answer(chat, model):
    question = await chat.mention("The first?")
    await answers(chat, question.thread)
    event = question.deliveries[0][1]["event"]
    changed = {"type": "message", "subtype": "message_changed", "message": event, "previous_message": event}
    await chat.emit(changed | {"channel": event["channel"], "ts": chat.workspace.next_ts()})
    await chat.mention("Thanks!", user="other", thread=question.thread, bot=True)
    await chat.say(f"{chat.mention_of('bob')} is that right?", question.thread)
    await assert_only_a_follow_up_is_answered_next(chat, question)


async def test_called_into_a_thread_it_reads_who_said_what(chat, model):
    start = await chat.say("Lunch at noon?", user="bob")
    await chat.say("One o'clock suits me", start.thread, user="cat")
    await chat.say("Fine", start.thread, user="bob")
    await chat.mention("sum this up", thread=start.thread)
    await answers(chat, start.thread)
    assert all(words in model.requests[0].prompt for words in ("bob", "Lunch at noon?", "cat", "suits me"))


async def test_a_shared_file_and_a_broadcast_reply_are_answered(chat, model):
    question = await chat.mention("What is in it?", files=[("notes.txt", "text/plain", b"Buy more tea")])
    await answers(chat, question.thread)
    await chat.say("Anything else?", question.thread, subtype="thread_broadcast")
    assert len(await answers(chat, question.thread, 2)) == 2
    assert "Buy more tea" in model.requests[0].prompt


async def test_an_answer_with_links_has_no_previews(chat, model):
    links = [f"https://example.com/{number}" for number in range(3)]
    (text,) = await answers(chat, (await chat.mention(" ".join(links))).thread)
    assert all(link in text for link in links)
    assert chat.workspace.previews == []


async def test_the_sign_ends_when_the_model_fails(chat, model):
    async def fail(asked):
        await until(lambda: "processing" in chat.workspace.sessions.values())
        return Fail(400)

    model.script = fail
    question = await chat.mention("Why?")
    await until(lambda: chat.posts(question.thread) and not chat.busy(question.thread))
    assert "model" in chat.posts(question.thread)[0].text


@pytest.mark.parametrize("where", ["mention", "direct"])
async def test_slacks_own_stop_button_stops_the_turn(chat, model, where):
    model.script = [Say("One two three four five six", chunks=2, hold=asyncio.Event())]
    question = await getattr(chat, where)("Count")
    (post,) = await until(lambda: chat.posts(question.thread))
    await chat.press(post, "stop")
    await until(lambda: not chat.busy(question.thread))
    (post,) = chat.posts(question.thread)
    assert "stopped" in post.text.lower()


async def test_a_reply_beneath_a_direct_answer_remembers_it(chat, model):
    question = await chat.direct("The first?")
    await answers(chat, question.thread)
    await assert_only_a_follow_up_is_answered_next(chat, question)
    assert any("The first?" in text for text in model.requests[-1].texts("assistant"))


async def test_a_lesson_given_by_command_is_on_its_owners_home_tab_only(chat, model):
    await chat.command("remember I am a beekeeper")
    await until(lambda: chat.private_posts("ann"))
    await chat.open_home("ann")
    await chat.open_home("bob")
    await until(lambda: chat.home("ann") and chat.home("bob"))
    assert "beekeeper" in chat.home("ann").text
    assert "beekeeper" not in chat.home("bob").text


async def test_a_question_by_command_is_answered_privately(chat, model):
    question = await chat.command("What is a footnote?")
    await until(lambda: any("good" in post.buttons for post in chat.private_posts("ann")))
    assert (len(chat.private_posts("ann")), chat.posts(question.thread)) == (1, [])


async def test_the_shortcut_shows_the_model_its_message(chat, model):
    remark = await chat.say("The Moon is cheese.", user="bob")
    await chat.shortcut(remark)
    await answers(chat, remark.thread)
    assert "The Moon is cheese." in model.requests[0].prompt
