"""On Discord a member can write in a thread without being allowed to read what was said there before."""

import re

import pytest

from agent_core.conversation import PlatformError
from agent_core.runtime.commands.why import NOT_YOURS
from agent_core.runtime.context import HISTORY_HIDDEN
from tests.standins.discord import world
from tests.standins.model import Use

SECRET = "zebrafish"


@pytest.fixture
async def bot(discord_bot):
    """Ann is denied Read Message History in #desk."""
    chat = discord_bot.chat
    await chat.set_up("desk", overwrites={chat.user_id("ann"): (0, world.HISTORY)})
    return discord_bot


def last_prompt(bot):
    return str(bot.asked[-1].messages)


@pytest.mark.parametrize("private", [False, True])
async def test_earlier_messages_are_read_only_for_someone_who_may_read_them(bot, private):
    remark = await bot.hears(bot.chat.say(f"the code is {SECRET}", channel="desk", user="bob"))
    await bot.hears(bot.chat.say("noted", thread=remark.thread, user="bob"))
    for user, may_read in (("cy", True), ("ann", False)):
        await bot.does(bot.chat.slash("ask", thread=remark.thread, user=user, question="what code?", private=private))
        assert (SECRET in last_prompt(bot)) is may_read
    assert HISTORY_HIDDEN in str(bot.seen_by("ann", remark))


async def test_someone_who_may_not_read_history_is_given_only_their_own_turns(bot):
    question = await bot.ask(f"is it {SECRET}?", channel="desk", user="bob")
    await bot.ask("my first", thread=question.thread)
    await bot.ask("my second", thread=question.thread)
    assert "my first" in last_prompt(bot) and SECRET not in last_prompt(bot)
    await bot.ask("and now?", thread=question.thread, user="cy")
    assert "my first" in last_prompt(bot) and SECRET in last_prompt(bot)


@pytest.mark.parametrize("kind", ["result", "file"])
async def test_their_sources_do_not_take_the_numbers_of_turns_that_they_cannot_see(bot, kind):
    def files(name):
        return [(name, "text/plain", b"Some words.")] if kind == "file" else []

    bot.script = lambda asked: "Done." if asked.results or kind == "file" else Use("calculate", expression="2 * 3")
    question = await bot.ask("first?", channel="desk", user="bob", files=files("a.txt"))
    await bot.ask("second?", thread=question.thread, files=files("b.txt"))
    assert re.findall(r"\[(\d)\] (?:b.txt|calculate|Calc)", last_prompt(bot)) == ["2"]


async def test_earlier_messages_that_were_withheld_still_reach_the_next_person_who_may_read_them(bot):
    remark = await bot.hears(bot.chat.say("hello", channel="desk", user="bob"))
    await bot.hears(bot.chat.say(f"the code is {SECRET}", thread=remark.thread, user="bob"))
    bot.script = lambda asked: "Done."
    await bot.ask("my first", thread=remark.thread)
    for _ in range(2):
        await bot.ask("what was said?", thread=remark.thread, user="bob")
        assert last_prompt(bot).count(SECRET) == last_prompt(bot).count("my first") == 1


async def test_earlier_messages_that_could_not_be_read_are_read_for_the_next_question(bot, monkeypatch):
    async def fail(*_):
        raise PlatformError("It is down.")

    remark = await bot.hears(bot.chat.say(f"the code is {SECRET}", user="bob"))
    await bot.hears(bot.chat.say("noted", thread=remark.thread, user="bob"))
    with monkeypatch.context() as patch:
        patch.setattr(type(bot.services.platforms["discord"]), "history", fail)
        await bot.ask("what code?", thread=remark.thread, user="bob")
    assert SECRET not in last_prompt(bot)
    await bot.ask("and now?", thread=remark.thread, user="bob")
    assert SECRET in last_prompt(bot)


async def test_other_peoples_files_are_part_of_the_history(bot):
    question = await bot.ask(
        "read this", channel="desk", user="bob", files=[("code.txt", "text/plain", SECRET.encode())]
    )
    bot.script = lambda asked: "Done." if asked.results else Use("read_file", name="code.txt")
    for user, may_read in (("ann", False), ("cy", True)):
        await bot.ask("what is in it?", thread=question.thread, user=user)
        assert (SECRET in bot.asked[-1].results[-1]) is may_read


@pytest.mark.parametrize("command", ["why", "correct: It is not.", "save answer"])
async def test_no_command_shows_them_someone_elses_turn(bot, command):
    bot.script = lambda asked: "It is six." if asked.results else Use("calculate", expression="2 * 3")
    question = await bot.ask(f"how long is a {SECRET}?", channel="desk", user="bob")
    before = bot.seen_by("ann", question)
    await bot.ask(command, thread=question.thread)
    [shown] = [post for post in bot.seen_by("ann", question) if post not in before]
    assert SECRET not in str(shown) and (command != "why" or NOT_YOURS in shown.text)


async def test_the_permission_is_not_looked_up_for_someone_alone_in_their_thread(bot, monkeypatch):
    monkeypatch.delattr("agent_core.runtime.turn.may_read_history")
    question = await bot.ask("first", channel="desk")
    await bot.ask("second", thread=question.thread)
    assert "first" in last_prompt(bot) and len(bot.answers(question)) == 2
