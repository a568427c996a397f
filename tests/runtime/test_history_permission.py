"""On Discord a member can write in a thread without being allowed to read what was said there before."""

import pytest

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
