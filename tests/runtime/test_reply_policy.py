import pytest

from tests.standins.model import Fail, Say, Use


def writes(bot):
    """Every call that could show something."""
    shows = ("chat.", "agents.", "reactions.", "POST", "PATCH", "PUT")
    return [call for call in bot.chat.calls if call.method.startswith(shows)]


async def test_when_the_model_keeps_out_nothing_appears_and_the_remark_is_context_later(bot):
    question = await bot.ask("how far is Tartu?")
    before = len(writes(bot))
    bot.script = lambda asked: Say("They talk to each other.", [Use("stay_silent")], seconds=0.5)
    await bot.follow(question, "I prefer the night train myself", user="bob")
    assert len(writes(bot)) == before and len(bot.asked) == 2 and not bot.judged
    bot.script = lambda asked: "By night."
    await bot.follow(question, "and how would he go?")
    assert "night train" in bot.asked[-1].prompt and "By night." in bot.texts(question)[-1]


@pytest.mark.parametrize("aside", ["bob, can you check?", "can you check that, Bob?", "lol", "🎉🎉", ":tada:"])
async def test_a_plain_aside_costs_no_model_call(bot, aside):
    bot.chat.user_id("bob")
    question = await bot.ask("how far is Tartu?")
    await bot.follow(question, aside, user="carol")
    assert len(bot.asked) == 1 and len(bot.texts(question)) == 1


async def test_a_word_that_only_looks_like_a_name_is_answered(bot):
    question = await bot.ask("how far is Tartu?")
    await bot.follow(question, "Honestly, can you check that?", user="bob")
    assert len(bot.answers(question)) == 2


async def test_silence_is_offered_only_with_others_there_and_footnote_unnamed(bot):
    question = await bot.ask("one")
    await bot.follow(question, "alone")
    await bot.follow(question, "a colleague", user="bob")
    await bot.follow(question, "no longer alone")
    await bot.ask("mentioned", thread=question.thread)
    await bot.follow(question, "footnote, named")
    await bot.does(bot.chat.direct("direct"))
    assert [asked.question for asked in bot.asked if "stay_silent" in asked.tools] == ["a colleague", "no longer alone"]


async def test_a_mention_is_answered_even_if_the_model_tries_to_keep_out(bot):
    bot.script = lambda asked: "Here I am." if asked.results else Use("stay_silent")
    assert "Here I am." in bot.texts(await bot.ask("hello"))[0]


async def test_the_model_is_told_its_platform_and_the_commands_that_are_switched_on(bot):
    await bot.ask("how do I stop you?")
    system = bot.asked[0].system
    assert f"You are in {bot.heard[0].thread.platform.title()}" in system and "`stop`" in system
    assert "`research" in system and "library" not in system
    await bot.start(FOOTNOTE_DISABLED_TOOLS="investigate,read_file")
    [shown] = bot.texts(await bot.ask("help"))
    assert "`stop`" in shown and "`research" not in shown and "PDF" not in shown and len(shown) < 1_500


async def test_while_the_model_is_down_remarks_get_one_apology_and_questions_one_each(bot, monkeypatch):
    monkeypatch.setattr("agent_core.runtime.answer.APOLOGY_SECONDS", 1e12)
    question = await bot.ask("how far is Tartu?")
    bot.script = lambda asked: Fail(400, "No.")
    for text in ("I will be late for lunch", "No worries", "See you there", "and how far is Riga?"):
        await bot.follow(question, text, user="bob")
    assert len(bot.texts(question)) == 3
