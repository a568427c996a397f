"""Deleted means deleted. `SECRET` stands for whatever someone takes back."""

import asyncio
import re

import pytest

from agent_core.settings import Settings
from tests.standins.loopback import until
from tests.standins.model import Say, Use

SECRET = "zebrafish"
NOTES = [("plan.txt", "text/plain", f"The door code is {SECRET}.".encode())]


def parrot(asked):
    """Repeats the secret whenever it is asked to and can see it."""
    return f"It is {SECRET}." if "repeat" in asked.question and SECRET in str(asked.messages) else "Hello there."


async def is_forgotten(bot, question):
    stored = await bot.stored()
    await bot.ask("anything else?", thread=question.thread)
    return SECRET not in stored and SECRET not in str(bot.asked[-1].body)


@pytest.mark.parametrize("change", ["deleted", "edited"])
async def test_a_remark_that_was_read_leaves_with_every_answer_that_repeats_it(bot, change):
    bot.script = parrot
    opening = await bot.hears(bot.chat.say("about the door", user="bob"))
    remark = await bot.hears(bot.chat.say(f"the code is {SECRET}", opening.thread, "bob"))
    for text in ("repeat the code", "good morning", "repeat it again"):
        await bot.ask(text, thread=opening.thread)
    assert SECRET in bot.texts(opening)[-1]
    await bot.does(bot.chat.delete(remark) if change == "deleted" else bot.chat.edit(remark, "ask me", mention=False))
    assert await is_forgotten(bot, opening)
    prompt = str(bot.asked[-1].messages)
    assert "about the door" in prompt and "Hello there." in prompt and ("ask me" in prompt) == (change == "edited")


async def test_mending_a_typo_in_a_remark_costs_no_answer(one_bot):
    one_bot.script = parrot
    remark = await one_bot.hears(one_bot.chat.say(f"teh code is {SECRET}", user="bob"))
    await one_bot.ask("repeat the code", thread=remark.thread)
    await one_bot.does(one_bot.chat.edit(remark, f"the code is {SECRET}", mention=False))
    await one_bot.ask("anything else?", thread=remark.thread)
    assert f"It is {SECRET}." in one_bot.asked[-1].texts("assistant") and "teh" not in await one_bot.stored()


@pytest.mark.parametrize("how", ["delete", "remove_files"])
@pytest.mark.parametrize("opened", [True, False])
async def test_a_colleagues_file_leaves_memory_the_cache_and_read_file(bot, how, opened):
    bot.script = parrot
    question = await bot.ask("first")
    remark = await bot.does(bot.chat.say(f"{bot.chat.mention_of('carol')} fyi", question.thread, "bob", files=NOTES))
    for text in ("repeat the code", "good morning") if opened else ():
        await bot.ask(text, thread=question.thread)
    assert "plan.txt" in await bot.stored()
    await bot.does(getattr(bot.chat, how)(remark))
    assert "plan.txt" not in await bot.stored() and not list(Settings().data_dir.glob("files/*"))
    assert await is_forgotten(bot, question) and "read_file" not in bot.asked[-1].tools


async def test_memory_follows_every_edit_of_a_question_though_it_is_answered_again_only_once(bot):
    bot.script = parrot
    question = await bot.ask(f"repeat {SECRET} plese")
    await bot.does(bot.chat.edit(question, f"repeat {SECRET} please"))
    await bot.follow(question, "repeat it again")
    await bot.does(bot.chat.edit(question, "repeat my password please"))
    assert len(bot.asked) == 3 and await is_forgotten(bot, question)
    assert "my password" in str(bot.asked[-1].messages)


async def test_an_old_edit_that_is_delivered_late_brings_nothing_back(one_bot):
    question = await one_bot.ask("first wording")
    for text in ("second wording", f"third wording, {SECRET}", "fourth wording"):
        await one_bot.does(one_bot.chat.edit(question, text))
    await one_bot.dispatcher.receive(next(event for event in one_bot.heard if SECRET in event.text))
    assert await is_forgotten(one_bot, question)


async def test_a_deleted_question_leaves_answers_long_past_the_threads_memory(one_bot):
    await one_bot.start(FOOTNOTE_MEMORY_K=2)
    one_bot.script = parrot
    question = await one_bot.ask("first")
    secret = await one_bot.follow(question, f"the code is {SECRET}")
    for _ in range(4):
        await one_bot.follow(question, "repeat it")
    await one_bot.does(one_bot.chat.delete(secret))
    assert SECRET in one_bot.texts(question)[-1] and await is_forgotten(one_bot, question)


@pytest.mark.parametrize("is_in_memory", [False, True])
async def test_a_deletion_reaches_a_turn_that_is_running(one_bot, is_in_memory):
    remark = await one_bot.hears(one_bot.chat.say(f"the code is {SECRET}", user="bob"))
    if is_in_memory:
        await one_bot.ask("first", thread=remark.thread)
    one_bot.asked.clear()
    one_bot.script = lambda asked: Say(f"It is {SECRET}.", hold=go_on)
    go_on = asyncio.Event()
    await one_bot.chat.mention("repeat it", thread=remark.thread)
    await until(lambda: one_bot.asked)
    await one_bot.hears(one_bot.chat.delete(remark))
    go_on.set()
    await one_bot.idle()
    assert SECRET in str(one_bot.asked[0].messages) and SECRET not in await one_bot.stored()


async def test_a_message_that_was_replied_to_leaves_with_its_quotation(discord_bot):
    said = await discord_bot.hears(discord_bot.chat.say(f"the code is {SECRET}", user="bob"))
    question = await discord_bot.ask("is that safe?", reply_to=said)
    assert SECRET in await discord_bot.stored()
    await discord_bot.does(discord_bot.chat.delete(said))
    assert await is_forgotten(discord_bot, question)


@pytest.mark.parametrize("whole", [False, True])
async def test_a_message_of_another_channel_leaves_the_answer_that_quoted_it(bot, whole):
    said = await bot.hears(bot.chat.say(f"the code is {SECRET}", channel="ops", user="bob"))
    bot.script = lambda asked: parrot(asked) if asked.results else Use("read_channel", channel="#ops")
    await bot.ask("repeat the code")
    assert SECRET in await bot.stored()
    await bot.does(bot.chat.delete_channel("ops") if whole else bot.chat.delete(said))
    assert SECRET not in await bot.stored()


async def test_a_second_deletion_reaches_later_answers_though_the_first_erased_the_turn_that_read_both(one_bot):
    chat = one_bot.chat
    said = [await one_bot.hears(chat.say(text, channel="ops", user="bob")) for text in ("lunch?", f"it is {SECRET}")]
    one_bot.script = lambda asked: "Two messages." if asked.results else Use("read_channel", channel="#ops")
    question = await one_bot.ask("catch me up")
    one_bot.script = lambda asked: f"It is {SECRET}."
    await one_bot.follow(question, "repeat it")
    for message in said:
        await one_bot.does(chat.delete(message))
    assert SECRET not in await one_bot.stored()


async def test_a_deleted_channel_takes_its_threads_with_it_and_no_others(bot):
    await bot.start(FOOTNOTE_MEMORY_K=2)
    await bot.ask("keep this")
    question = await bot.ask(f"about {SECRET}", channel="doomed", files=NOTES)
    for text in ("second", "third"):
        await bot.follow(question, text)
    await bot.does(bot.chat.delete_channel("doomed"))
    assert not re.search(f"{SECRET}|plan.txt|third", await bot.stored()) and "keep this" in await bot.stored()


async def test_a_lesson_follows_every_edit_and_the_deletion_of_its_message(bot):
    await bot.ask("remember I like tea")
    said = await bot.ask("remember my team is called Otters")
    for name in ("Herons", "Badgers"):
        await bot.does(bot.chat.edit(said, f"remember my team is called {name}"))
        await bot.ask("who are we?")
        assert re.findall("Otters|Herons|Badgers", bot.asked[-1].prompt) == [name] and name in bot.texts(said)[0]
    await bot.does(bot.chat.delete(said))
    assert "Badgers" not in await bot.stored() and "I like tea" in await bot.stored()


async def test_a_support_question_and_a_rating_in_words_follow_their_edits(one_bot, tmp_path):
    await one_bot.with_channel(tmp_path, "help", "support = true")
    post = await one_bot.does(one_bot.chat.say(f"why does {SECRET} fail?", channel="help"))
    question = await one_bot.ask("first")
    one_bot.judgement = {"sentiment": "negative", "lesson": "", "stated": False}
    verdict = await one_bot.follow(question, f"wrong, it is {SECRET}")
    assert f'"comment":"wrong, it is {SECRET}' in await one_bot.stored()
    await one_bot.does(one_bot.chat.edit(post, "why does it fail?", mention=False))
    await one_bot.does(one_bot.chat.delete(verdict))
    assert SECRET not in await one_bot.stored() and (await one_bot.stats()).down == 1


async def test_a_remark_that_the_last_release_remembered_leaves_too(one_bot):
    remark = await one_bot.hears(one_bot.chat.say(f"the code is {SECRET}", user="bob"))
    await one_bot.ask("first", thread=remark.thread)
    await one_bot.as_last_release_stored()
    await one_bot.does(one_bot.chat.delete(remark))
    assert await is_forgotten(one_bot, remark)


async def test_a_file_that_was_asked_about_leaves_when_its_own_message_is_deleted(bot):
    said = await bot.hears(bot.chat.say("here", user="bob", files=NOTES))
    question = await (bot.chat.menu(said) if hasattr(bot.chat, "menu") else bot.chat.shortcut(said))
    await until(lambda: bot.asked)
    await bot.idle()
    assert SECRET in str(bot.asked[-1].body)
    await bot.does(bot.chat.delete(said))
    assert await is_forgotten(bot, question) and "read_file" not in bot.asked[-1].tools


async def test_what_another_bot_takes_back_leaves_too(bot):
    alert = await bot.hears(bot.chat.say(f"token {SECRET} expires", user="alerts", bot=True))
    await bot.ask("what is this?", thread=alert.thread)
    assert SECRET in await bot.stored()
    await bot.does(bot.chat.edit(alert, "a token expires", mention=False))
    assert await is_forgotten(bot, alert)


async def test_mending_a_lesson_in_a_muted_thread_keeps_it(one_bot):
    question = await one_bot.ask("first")
    said = await one_bot.follow(question, "remember my tema is called Otters")
    await one_bot.follow(question, "mute")
    await one_bot.does(one_bot.chat.edit(said, "remember my team is called Otters", mention=False))
    await one_bot.ask("who are we?")
    assert "my team is called Otters" in one_bot.asked[-1].prompt


async def test_a_lesson_and_a_file_that_the_last_release_stored_leave_too(one_bot):
    said = await one_bot.ask(f"remember my code is {SECRET}")
    question = await one_bot.ask("what is in this?", files=NOTES)
    await one_bot.ask("remember I like tea")
    await one_bot.as_last_release_stored()
    await one_bot.does(one_bot.chat.delete(said))
    await one_bot.does(one_bot.chat.remove_files(question))
    assert await is_forgotten(one_bot, question) and "I like tea" in await one_bot.stored()


@pytest.mark.parametrize("memory", [0, 20])
async def test_a_deleted_channel_takes_even_the_answers_that_memory_does_not_hold(one_bot, memory):
    await one_bot.start(FOOTNOTE_MEMORY_K=memory)
    await one_bot.ask("about the harbour")
    await one_bot.follow(await one_bot.ask(f"about {SECRET}", channel="doomed"), "reset")
    await one_bot.does(one_bot.chat.delete_channel("doomed"))
    stored = await one_bot.stored()
    assert SECRET not in stored and "harbour" in stored
