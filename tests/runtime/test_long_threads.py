"""Being called into a long thread."""

import asyncio

import pytest


@pytest.mark.parametrize(("replies", "padding", "told"), [(3, 0, False), (105, 0, True), (40, 190, True)])
async def test_the_first_and_the_latest_messages_reach_the_model(bot, replies, padding, told):
    first = await bot.chat.say("The codeword is heron.", user="bob")
    for number in range(replies):
        await bot.chat.say(f"Remark {number}." + " and so on" * padding, first.thread, user="bob")
    await asyncio.sleep(0.002)  # Discord's times are in whole milliseconds
    question = await bot.does(bot.chat.mention("what is the codeword?", thread=first.thread))
    prompt = bot.asked[-1].prompt
    assert "heron" in prompt
    assert f"Remark {replies - 1}." in prompt
    assert ("I read only" in bot.texts(question)[-1]) is told
