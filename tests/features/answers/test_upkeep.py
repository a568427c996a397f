"""Team answers as people really type them, change their minds about them, and take them back."""

import pytest

from agent_core.grounding.notes import CHECKED
from tests.features.answers.story import EXPERT, QUESTION, RIGHT, correct, first_hit, shown, wrong_answer
from tests.features.answers.test_corrections import saved, with_button
from tests.features.answers.test_saving import FIX, preview
from tests.standins.model import Use, verdicts


async def corrected(bot, text=RIGHT, user=EXPERT):
    """The question and its correction, with no library."""
    bot.script = first_hit
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask(QUESTION)
    return asked, await correct(bot, asked, text, user)


async def test_a_forgotten_correction_leaves_the_answer_that_it_marked(bot):
    asked, _ = await corrected(bot)
    await correct(bot, asked, "Everyone gets 99 days.")
    assert "forget answer 1" in bot.texts(asked)[-1]  # both are in use, which their author may not expect
    await bot.ask("forget answer 2", user=EXPERT)
    assert "99 days" not in (marked := shown(bot.answers(asked)[0])) and "30 days" in marked
    await bot.ask("forget answer 1", user=EXPERT)
    assert "30 days" not in (marked := shown(bot.answers(asked)[0])) and "withdrawn" in marked


async def test_words_edited_out_of_an_accepted_suggestion_leave_the_mark(one_bot):
    bot = one_bot
    asked, sent = await corrected(bot, "Zed got 30 days.", "bob")
    await bot.ask("accept answer 1", user=EXPERT)
    assert "Zed" in shown(bot.answers(asked)[0])
    await bot.does(bot.chat.edit(sent, f"correct: {RIGHT}", mention=False))
    assert "Zed" not in shown(bot.answers(asked)[0])
    await bot.ask("accept answer 1", user=EXPERT)
    await bot.does(bot.chat.press(bot.chat.private_posts(EXPERT)[-1], "accept_answer", EXPERT))
    assert RIGHT in shown(bot.answers(asked)[0])


async def test_a_mentioned_person_is_saved_by_name(one_bot):
    bot, chat = one_bot, one_bot.chat
    _, sent = await corrected(bot, f"Ask {chat.mention_of('dana')}.")
    assert [each.text for each in await saved(bot)] == ["Ask @dana."]
    await bot.does(chat.edit(sent, f"correct: Ask {chat.mention_of('carol')}.", mention=False))
    assert [each.text for each in await saved(bot)] == ["Ask @carol."]


async def test_a_reply_to_an_earlier_answer_corrects_that_one(discord_bot):
    bot = discord_bot
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask(QUESTION)
    await bot.follow(asked, "When does the garage open on weekdays?")
    await bot.follow(asked, f"correct: {RIGHT}", user=EXPERT, reply_to=bot.answers(asked)[0])
    assert [each.question for each in await saved(bot)] == [QUESTION]
    assert ["Corrected" in shown(each) for each in bot.answers(asked)] == [True, False]


async def test_forget_me_takes_the_name_out_of_later_answers_that_repeat_it(one_bot, one_library, tmp_path):
    bot = one_bot
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    cited = await bot.ask(QUESTION, user="bob")
    bot.script = lambda asked: "That was Erin."
    await bot.follow(cited, "Who said so?", user="bob")
    await bot.ask("forget me", user=EXPERT)
    await bot.ask("confirm", user=EXPERT)
    assert EXPERT not in (await bot.stored()).lower()


async def test_saving_another_reply_does_not_overwrite_an_accepted_one(one_bot):
    bot, chat = one_bot, one_bot.chat
    chat.make_moderator(EXPERT)
    asked = await bot.ask("Explain how to mend the VPN.")
    await bot.follow(asked, "mute")
    await bot.follow(asked, FIX, user=EXPERT)
    await bot.follow(asked, "save answer")
    first = preview(bot, "ann")
    await bot.does(chat.press(first, "other_answer"))
    second = preview(bot, "ann")
    await bot.does(chat.press(first, "save_answer"))
    await bot.does(chat.press(with_button(chat.posts(asked.thread), "accept_answer")[0], "accept_answer", EXPERT))
    await bot.does(chat.press(second, "save_answer"))
    assert {each.number: (each.text == FIX, each.is_accepted) for each in await saved(bot)} == {
        1: (True, True),
        2: (False, False),
    }


async def test_the_teams_save_accepts_the_same_answer_that_waits_as_a_suggestion(one_bot):
    bot = one_bot
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask("Explain how to mend the VPN.")
    for user in ("ann", EXPERT):
        await bot.follow(asked, "save answer", user=user)
        await bot.does(bot.chat.press(preview(bot, user), "save_answer", user))
    assert [(each.number, each.is_accepted) for each in await saved(bot)] == [(1, True)]


@pytest.mark.parametrize(
    ("quote", "is_evidence"), [("Write to billing", True), ("Refunds are possible for 365 days", False)]
)
async def test_a_question_is_shown_with_its_answer_but_is_no_evidence(one_bot, quote, is_evidence):
    bot = one_bot
    bot.chat.make_moderator(EXPERT)
    await correct(bot, await bot.ask("Refunds are possible for 365 days. Where do I ask?"), "Write to billing.")
    bot.script = lambda asked: f"{quote} [1]." if asked.results else Use("search_library", query="refunds days")
    bot.provider.verifier = lambda asked: verdicts(("supported", 1, quote))
    question = await bot.ask("How do refunds work?", user="bob")
    assert "Where do I ask?" in bot.asked[-1].results[0] and "Where do I ask?" in bot.provider.checks[-1].prompt
    assert (CHECKED in bot.texts(question)[0]) is is_evidence
