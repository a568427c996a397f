"""Commands, shortcuts and buttons in a direct message are served as a plain direct message is."""

import pytest

from tests.bot import PLATFORMS, running_bot
from tests.standins.loopback import until


@pytest.fixture
async def bot(monkeypatch):
    async with running_bot(PLATFORMS["slack"], monkeypatch, {"FOOTNOTE_ALLOWED_CHANNELS": "C0ELSEWHERE"}) as bot:
        yield bot


async def test_a_list_of_channels_does_not_bind_a_command_or_its_buttons_in_a_direct_message(bot):
    await bot.does(bot.chat.command("in a channel"))
    await bot.does(bot.chat.command("in private", direct=True))
    refusal, answer = bot.chat.private_posts("ann")
    assert "not set up to answer you here" in refusal.text
    assert (answer.text, answer.ephemeral) == ("Answer to in private", True)
    await bot.does(bot.chat.press(answer, "good"))
    assert (await bot.stats()).up == 1


async def test_the_shortcut_on_ones_own_direct_message_is_answered_beneath_it(bot):
    remark = await bot.does(bot.chat.direct("the Moon is cheese"))
    await bot.chat.shortcut(remark)
    await until(lambda: len(bot.answers(remark)) == 2)


async def test_two_colleagues_share_no_memory_through_the_shortcut_in_their_direct_messages(chat, core):
    start = await chat.say("Lunch?", ("D0PAIR", ""), user="ann")
    reply = await chat.say("At noon", start.thread, user="bob")
    await core.heard(reply)
    threads = {}
    for user in ("ann", "bob"):
        threads[user] = {(await core.next(chat.shortcut(target, user))).own_thread for target in (start, reply)}
    assert threads["ann"].isdisjoint(threads["bob"])
    assert all(event.direct for event in core.events)
