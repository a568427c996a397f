from dataclasses import replace

import pytest

from agent_core.runtime.limits import LONGEST_QUESTION
from agent_core.settings import SetupError


async def test_a_person_past_the_rate_limit_is_told_once_and_others_go_on(stored_bot):
    bot = stored_bot
    await bot.start(FOOTNOTE_QUESTIONS_PER_MINUTE=2)
    question = await bot.ask("one")
    first = bot.heard[0]
    for number in range(1, 4):  # in the same minute, whatever the clock does
        again = replace(first, id=f"{first.id}{number}", opens_thread=False, mentioned=False)
        await bot.dispatcher.receive(again)
        await bot.idle()
    await bot.follow(question, "mine", user="bob")
    assert ["2 messages a minute" in text for text in bot.texts(question)] == [False, False, True, False]


@pytest.mark.parametrize(("cap", "answered"), [("FOOTNOTE_DAILY_TOKENS", 1), ("FOOTNOTE_DAILY_TOKENS_PER_PERSON", 2)])
async def test_token_caps_outlive_the_process_and_leave_commands_working(stored_bot, cap, answered):
    bot = stored_bot
    await bot.start(**{cap: 100})
    question = await bot.ask("one")
    await bot.start()
    for text in ("two", "three", "help"):
        await bot.follow(question, text)
    await bot.hears(bot.chat.redeliver(question))
    await bot.ask("mine", user="bob")
    assert ["allowance" in text for text in bot.texts(question)] == [False, True, False]
    assert len(bot.asked) == answered


async def test_only_listed_people_are_served(bot):
    await bot.start(FOOTNOTE_ALLOWED_PEOPLE=f"nobody, {bot.chat.user_id('ann')}")
    question = await bot.ask("one")
    for _ in range(2):
        await bot.ask("two", thread=question.thread, user="bob")
    await bot.does(bot.chat.react(bot.answers(question)[0], "down", user="bob"))
    assert ["not set up" in text for text in bot.texts(question)] == [False, True]
    assert len(bot.asked) == 1 and (await bot.stats()).down == 0


async def test_only_listed_channels_and_servers_are_served(bot):
    await bot.ask("where am I")
    place = bot.heard[0].thread
    await bot.start(FOOTNOTE_ALLOWED_CHANNELS=place.channel, FOOTNOTE_ALLOWED_SERVERS=place.space)
    await bot.ask("here")
    await bot.ask("elsewhere", channel="random")
    await bot.start(FOOTNOTE_ALLOWED_SERVERS="another")
    await bot.ask("here again")
    await bot.does(bot.chat.direct("in private"))
    assert [asked.question for asked in bot.asked] == ["where am I", "here"]


async def test_a_question_past_the_size_limit_is_refused(one_bot):
    question = await one_bot.ask("x" * (LONGEST_QUESTION + 1))
    assert "40,000 characters" in one_bot.texts(question)[0] and not one_bot.asked


async def test_a_channel_has_its_own_instructions_and_tools(bot, tmp_path):
    await bot.ask("where am I")
    path = tmp_path / "channels.toml"
    path.write_text(f'[{bot.heard[0].thread.channel}]\ninstructions = "Be terse."\ntools = ["Calculate"]\n')
    await bot.start(FOOTNOTE_CHANNELS_FILE=path, FOOTNOTE_INSTRUCTIONS="Be kind.")
    await bot.ask("weather London")
    await bot.ask("elsewhere", channel="random")
    narrowed, refused, usual = bot.asked[1:]
    assert "Be terse." in narrowed.system and "Be kind." not in narrowed.system and narrowed.tools == ["calculate"]
    assert "no tool named 'weather'" in refused.results[0]
    assert "Be kind." in usual.system and "weather" in usual.tools


@pytest.mark.parametrize(
    ("text", "cause"), [("[C1]\ntools = ['nope']", "nope"), ("[C1]\ntool = []", "C1.tool"), ("[C1", "TOML")]
)
async def test_a_wrong_channels_file_is_named_with_its_fault(one_bot, tmp_path, text, cause):
    (path := tmp_path / "channels.toml").write_text(text)
    with pytest.raises(SetupError, match=f"FOOTNOTE_CHANNELS_FILE.*{cause}"):
        await one_bot.start(FOOTNOTE_CHANNELS_FILE=path)


async def test_a_refused_message_is_not_answered_by_a_later_catch_up(one_bot):
    await one_bot.start(FOOTNOTE_DAILY_TOKENS=100)
    question = await one_bot.ask("one")
    await one_bot.follow(question, "two")
    await one_bot.start(FOOTNOTE_DAILY_TOKENS=0)
    await one_bot.follow(question, "three")
    assert [asked.question for asked in one_bot.asked] == ["one", "three"]
