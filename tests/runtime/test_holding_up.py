"""Limits that must not get in the way of stopping or erasing, and answers that end in unusual ways."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
import redis.asyncio

from agent_core.agent.output_limit import LONGEST_ANSWER
from agent_core.runtime import answer
from agent_core.runtime.records.progress import Progress
from agent_core.runtime.turn_runner import GAVE_UP, GAVE_UP_ON_COMMAND, TurnRunner
from agent_core.runtime.worker import TAKEN_AT_ONCE
from agent_core.store.sqlite import database_path
from tests.standins.loopback import until
from tests.standins.model import Say


@pytest.mark.parametrize("by_button", [False, True])
async def test_someone_who_was_taken_off_the_list_can_still_be_forgotten(bot, by_button):
    await bot.ask("remember I like marzipan")
    await bot.start(FOOTNOTE_ALLOWED_PEOPLE=bot.chat.user_id("bob"))
    asked = await bot.ask("forget me")
    if by_button:
        [offer] = [post for post in bot.seen_by("ann", asked) if "erase" in post.buttons]
        await bot.does(bot.chat.press(offer, "erase"))
    else:
        await bot.follow(asked, "confirm")
    assert "marzipan" not in await bot.stored()
    assert "not set up" in bot.texts(await bot.ask("hello"))[0] and not bot.asked


async def test_a_question_that_waited_is_refused_if_its_asker_is_no_longer_listed(one_bot):
    bot = one_bot
    question = await bot.ask("one")
    await bot.start(FOOTNOTE_ALLOWED_PEOPLE=bot.chat.user_id("bob"))
    waiting = replace(bot.heard[0], id=f"{bot.heard[0].id}1", text="two", opens_thread=False)
    await bot.services.inbox.put(bot.services.platform_of(waiting.thread).lane, waiting)
    await bot.idle()
    assert len(bot.asked) == 1 and "not set up" in bot.texts(question)[-1]


async def test_replies_to_stop_are_limited_and_it_still_stops(one_bot, caplog):
    bot = one_bot
    await bot.start(FOOTNOTE_QUESTIONS_PER_MINUTE=3)
    bot.script = lambda asked: Say("Once upon a time", hold=asyncio.Event())
    question = await bot.hears(bot.chat.mention("a story"))
    await until(lambda: bot.asked)
    for number in range(20):  # in the same minute, whatever the clock does
        await bot.dispatcher.receive(replace(bot.heard[0], id=f"{bot.heard[0].id}{number}", text="approve"))
    for number in range(20, 40):
        await bot.dispatcher.receive(replace(bot.heard[0], id=f"{bot.heard[0].id}{number}", text="stop"))
        await bot.idle()
    told = bot.told("ann", question)
    assert [told.count(words) for words in ("Nothing", "3 messages a minute", "Stopped")] == [2, 1, 1]
    assert sum("FOOTNOTE_QUESTIONS_PER_MINUTE" in line for line in caplog.messages) == 1


async def test_an_endless_answer_is_ended_at_the_limit_and_the_asker_is_told(one_bot):
    bot = one_bot
    bot.script = lambda asked: Say("Words go on.\n\n" * 30_000, chunks=2, hold=asyncio.Event())
    question = await bot.ask("go on for ever")
    await until(lambda: bot.asked[0].abandoned)
    assert "60,000 characters" in str(bot.chat.posts(question.thread))
    assert (await bot.stats()).tokens >= LONGEST_ANSWER / 4 >= "".join(bot.texts(question)).count("Words") * 3


async def test_an_answer_is_finished_though_the_store_is_emptied_under_it(stored_bot, caplog):
    bot, release = stored_bot, asyncio.Event()
    await bot.start(FOOTNOTE_LEASE_SECONDS=1)
    bot.script = lambda asked: Say("The beginning and then the very end.", hold=release)
    question = await bot.hears(bot.chat.mention("tell me"))
    await until(lambda: "The" in "".join(bot.texts(question)))
    if url := bot.services.settings.redis_url:
        async with redis.asyncio.from_url(url.get_secret_value()) as client:
            await client.flushdb()
    else:
        with closing(sqlite3.connect(database_path(bot.services.settings))) as database:
            database.executescript("DELETE FROM messages; DELETE FROM fields; DELETE FROM records")
    await until(lambda: "lost its data" in caplog.text)
    release.set()
    await until(lambda: bot.answers(question))
    assert bot.texts(question) == ["The beginning and then the very end."]


async def test_memory_holds_a_stopped_answer_as_it_was_shown(one_bot):
    bot = one_bot
    bot.script = lambda asked: Say("The first half is here. The ending is not shown", chunks=2, hold=asyncio.Event())
    question = await bot.hears(bot.chat.mention("tell me"))
    await until(lambda: "first" in "".join(bot.texts(question)))
    await bot.follow(question, "stop")
    bot.script = lambda asked: "More."
    await bot.follow(question, "go on")
    [remembered] = bot.asked[-1].texts("assistant")
    assert "first half" in remembered and "Stopped" in remembered and "ending" not in remembered


async def test_a_stop_that_lands_as_the_answer_is_kept_comes_too_late(one_bot, monkeypatch):
    bot, keep, kept, release = one_bot, answer.save_turn, asyncio.Event(), asyncio.Event()

    async def keep_slowly(*arguments):
        await keep(*arguments)
        kept.set()
        await release.wait()

    monkeypatch.setattr(answer, "save_turn", keep_slowly)
    question = await bot.hears(bot.chat.mention("hello"))
    await kept.wait()
    await bot.hears(bot.chat.say("stop", thread=question.thread))
    await asyncio.sleep(0.6)  # past the worker's look for stops
    release.set()
    await bot.idle()
    assert [post.text for post in bot.answers(question)] == ["Answer to hello"]


async def test_an_errand_does_not_become_a_lesson(one_bot):
    asked = await one_bot.ask("remember to file the report tomorrow")
    assert "reminder" in one_bot.texts(asked)[0] and "lessons:" not in await one_bot.stored()


async def test_the_first_turns_of_a_burst_begin_before_the_rest_are_taken(one_bot, monkeypatch):
    bot, events, inbox = one_bot, [], one_bot.services.inbox
    await bot.ask("one")
    take = type(inbox).take

    async def noted_take(*arguments):
        tickets = await take(*arguments)
        events.extend(["taken"] * len(tickets))
        return tickets

    async def begin(*arguments):
        events.append("begun")

    monkeypatch.setattr(type(inbox), "take", noted_take)
    monkeypatch.setattr(TurnRunner, "run", begin)
    first, lane = bot.heard[0], bot.services.platform_of(bot.heard[0].thread).lane
    burst = [replace(first, id=f"{n}", thread=replace(first.thread, thread=f"{n}")) for n in range(5 * TAKEN_AT_ONCE)]
    await asyncio.gather(*(inbox.put(lane, message) for message in burst))
    await until(lambda: events.count("begun") == len(burst))
    assert events.index("begun") <= TAKEN_AT_ONCE < events.count("taken")


async def test_the_apology_for_a_command_warns_that_it_may_be_partly_done(one_bot, monkeypatch):
    start = Progress.__init__

    def after_three_crashes(self, records, message, fields, confirm):
        start(self, records, message, fields | {"attempts": "3"}, confirm)

    monkeypatch.setattr(Progress, "__init__", after_three_crashes)
    told = [one_bot.texts(await one_bot.ask(text)) for text in ("remember I like tea", "What is new?")]
    assert told == [[GAVE_UP_ON_COMMAND], [GAVE_UP]]
