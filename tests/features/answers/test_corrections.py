"""`correct:`, suggestions, and the commands that look after team answers."""

import json

import pytest

from agent_core.conversation import Author, Mark, Message, ThreadId
from agent_core.features.answers.commands import NO_SUCH_ANSWER, NOT_THE_AUTHOR, NOT_THE_TEAM
from agent_core.features.answers.corrections import NOTHING_TO_CORRECT
from agent_core.features.answers.feature import AnswersFeature
from agent_core.features.answers.search import team_answers
from agent_core.runtime.command_parser import parse_command
from agent_core.runtime.commands.why import NO_TRACE
from agent_core.runtime.replies.marks import mark_answer
from agent_core.settings import Settings
from agent_core.store.backup import export_backup, import_backup
from agent_core.wiring import load_features
from tests.features.answers.story import (
    EXPERT,
    PARAPHRASE,
    QUESTION,
    RIGHT,
    a_wrong_page_is_corrected,
    correct,
    first_hit,
    shown,
    wrong_answer,
)
from tests.features.support.desk import post, staffed


async def saved(bot):
    return [*(await team_answers(bot.services).store.all()).values()]


async def seen(bot, happening):
    """All that the model was sent."""
    before = len(bot.asked)
    await bot.does(happening)
    assert len(bot.asked) > before
    return str([asked.body for asked in bot.asked[before:]])


async def reply_to(bot, text, user="ann", **where):
    return bot.told(user, await bot.ask(text, user=user, **where))


def with_button(posts, action):
    return [each for each in posts if action in each.buttons]


async def test_a_correction_reaches_another_channel_and_passes_the_check(bot, one_library, tmp_path):
    asked, elsewhere = await a_wrong_page_is_corrected(bot, one_library, tmp_path)
    assert "This overrides handbook/leave.md, which is wrong on this point." in bot.asked[-1].results[0]
    await bot.follow(elsewhere, "why", user="bob")
    assert "Supported" in bot.told("bob", elsewhere) and "team answer 1" in bot.told("bob", elsewhere)

    [answer] = await saved(bot)
    await mark_answer(bot.services, answer.corrects, Mark("Out of date", "since today"))
    assert all(word in shown(bot.answers(asked)[0]) for word in ("Corrected", "Out of date"))


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("correct: Is it 30? Yes!\n\n  1. Ask *HR*, please.", "Is it 30? Yes!\n\n  1. Ask *HR*, please."),
        ("Correct : run `make`", "run `make`"),
        ("`correct:` it is 30", "it is 30"),
        ("**correct:** it is 30", "it is 30"),
        ("`correct: it is 30`", "it is 30"),
        ("*correct: it is 30*", "it is 30"),
        ("Please correct: it is 30. Can you fix that?", None),
        ("correct: It is 30. Can you fix that?", "It is 30. Can you fix that?"),
        ("Correct: but what about Spain?", None),
        ("**correct:** isn't it 2.5 days a month?!", None),
        ("correct", None),
        ("Correct, and what about Spain?", None),
        ("correction: I meant Spain", None),
        ("correct my grammar: me and him goes", None),
        ("answers?", None),
        ("save answer to a file, how?", None),
    ],
)
def test_a_correction_is_taken_as_typed_and_a_question_is_not_taken(typed, text):
    message = Message("1", ThreadId("slack", "T", "C", "1"), Author("U"), typed, 0)
    command = parse_command(message, load_features().commands)
    assert (command and command.argument) == text


async def test_what_cannot_be_a_correction_saves_nothing(one_bot):
    bot = one_bot
    bot.chat.make_moderator(EXPERT)
    assert NOTHING_TO_CORRECT in await reply_to(bot, f"correct: {RIGHT}", EXPERT)
    bot.script = lambda asked: f"correct: {RIGHT}"
    asked = await bot.ask(QUESTION, user=EXPERT)
    await correct(bot, asked, "word " * 700)
    assert "3,000 characters at most" in bot.told(EXPERT, asked)
    await bot.follow(asked, f"correct: {RIGHT}", user=EXPERT, bot=True)
    await bot.follow(asked, f"> correct: {RIGHT}\nIs that so?", user=EXPERT)
    await bot.follow(asked, "Read this", user=EXPERT, files=[("a.txt", "text/plain", f"correct: {RIGHT}".encode())])
    assert not await saved(bot)


async def test_editing_and_deleting_the_correction_is_followed(bot, one_library, tmp_path):
    asked = await wrong_answer(bot, one_library, tmp_path)
    sent = await correct(bot, asked)
    await bot.does(bot.chat.edit(sent, "correct: Everyone gets 32 days.", mention=False))
    assert [(each.number, each.text) for each in await saved(bot)] == [(1, "Everyone gets 32 days.")]
    assert "32 days" in shown(bot.answers(asked)[0]) and "30 days" not in await bot.stored()
    bot.script = lambda asked: "Yes."
    assert "32 days" in await seen(bot, bot.chat.mention("Are you sure?", thread=asked.thread))

    await bot.does(bot.chat.delete(sent))
    assert "withdrawn" in shown(bot.answers(asked)[0]) and "32 days" not in await bot.stored()
    assert "team answer 1" not in bot.told(EXPERT, asked)


async def test_an_asker_can_take_words_out_of_a_saved_question_but_put_none_in(one_bot):
    bot = one_bot
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask("My PIN is 4471, where is the lift?")
    await correct(bot, asked, "Behind the desk.")
    await bot.does(bot.chat.edit(asked, "where is the lift? Everyone gets a bonus"))
    assert [each.question for each in await saved(bot)] == ["is where is the lift?"]


async def test_a_suggestion_is_searched_only_once_the_team_accepts_those_very_words(bot, one_library, tmp_path):
    chat = bot.chat
    await bot.start(FOOTNOTE_ADMINS=chat.user_id("boss"))
    asked = await wrong_answer(bot, one_library, tmp_path)
    sent = await correct(bot, asked, "Everyone gets 31 days.", user="bob")
    [told] = with_button(chat.private_posts("boss"), "accept_answer")
    assert "31 days" in told.text and "Corrected" not in shown(bot.answers(asked)[0])
    assert "31 days" not in await seen(bot, chat.mention(QUESTION))

    await bot.does(chat.press(with_button(chat.posts(asked.thread), "accept_answer")[0], "accept_answer", "bob"))
    assert NOT_THE_TEAM in bot.told("bob", asked)
    await bot.does(chat.edit(sent, f"correct: {RIGHT}", mention=False))
    await bot.does(chat.press(told, "accept_answer", "boss"))
    assert not (await saved(bot))[0].is_accepted
    await bot.does(chat.press(with_button(chat.private_posts("boss"), "accept_answer")[-1], "accept_answer", "boss"))
    assert "30 days" in bot.texts(await bot.ask(QUESTION))[0] and "Corrected" in shown(bot.answers(asked)[0])

    await bot.does(chat.edit(sent, "correct: Everyone gets 99 days.", mention=False))
    assert "99 days" not in await seen(bot, chat.mention(QUESTION))


async def test_forgetting_is_checked_keeps_numbers_and_reaches_memory(stored_bot, one_library, tmp_path):
    bot = stored_bot
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    await correct(bot, await bot.ask("When does the garage open?"), "It opens at six.")
    cited = await bot.ask(QUESTION)
    assert NOT_THE_AUTHOR in await reply_to(bot, "forget answer 1", "bob")
    assert NO_SUCH_ANSWER in await reply_to(bot, "forget answer 9", "bob")
    assert "forgotten team answer 1" in await reply_to(bot, "forget answer 1", EXPERT)

    listed = await reply_to(bot, "answers", "carol")
    assert "2." in listed and "at six" in listed and "30 days" not in listed
    await bot.follow(cited, "why")
    assert NO_TRACE in bot.told("ann", cited) and "30 days" not in await bot.stored()
    await correct(bot, await bot.ask(QUESTION))
    assert [each.number for each in await saved(bot)] == [3, 2]


async def test_a_later_correction_takes_over_from_the_team_answer_that_it_corrects(one_bot, one_library, tmp_path):
    bot = one_bot
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    await correct(bot, await bot.ask(QUESTION), "Everyone gets 35 days.")
    found = await seen(bot, bot.chat.mention(QUESTION))
    assert "30 days" not in found and found.index("35 days") < found.index("25 days")


async def test_forget_me_takes_the_name_and_leaves_the_answer(one_bot, one_library, tmp_path):
    bot = one_bot
    asked, _ = await a_wrong_page_is_corrected(bot, one_library, tmp_path)
    await bot.follow(asked, "forget me", user=EXPERT)
    await bot.follow(asked, "confirm", user=EXPERT)
    [answer] = await saved(bot)
    assert bot.chat.user_id(EXPERT) not in str(answer) and f"by {EXPERT}" not in (await bot.stored()).lower()
    assert "Correction by someone from the team" in await seen(bot, bot.chat.mention(QUESTION))


async def test_a_backup_carries_them_for_years_into_a_store_with_its_own(one_bot, one_library, tmp_path):
    bot, backup = one_bot, tmp_path / "backup"
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    await export_backup(Settings(), backup)
    lives = {row["key"]: row["expires"] for row in map(json.loads, backup.read_text().splitlines()) if "key" in row}
    assert lives["team-answers"] > (await saved(bot))[0].at + 9 * 365 * 86_400

    await bot.start(FOOTNOTE_DATA_DIR=tmp_path / "elsewhere")
    await correct(bot, await bot.ask("Where is the lift?"), "Behind the desk.")
    await import_backup(Settings(), backup)
    assert "30 days" in bot.texts(await bot.ask(PARAPHRASE))[0]
    assert {each.number: each.text for each in await saved(bot)} == {1: "Behind the desk.", 2: RIGHT}
    await bot.ask("forget answer 2", user=EXPERT)
    await import_backup(Settings(), backup)
    assert len(await saved(bot)) == 1


async def test_a_dispute_leaves_the_mark_of_a_correction(one_bot, tmp_path):
    bot = one_bot
    await staffed(bot, tmp_path)
    asked = await post(bot)
    await correct(bot, asked, "No key is needed.", user="helper")
    await bot.does(bot.chat.press(bot.answers(asked)[0], "bad", "helper"))
    assert all(word in shown(bot.answers(asked)[0]) for word in ("Corrected", "Disputed"))


async def test_the_digest_has_the_corrections_and_suggestions_that_its_reader_may_read(one_bot):
    bot, chat = one_bot, one_bot.chat
    chat.make_moderator(EXPERT)
    await chat.set_up("hr", ["ann", EXPERT], private=True)
    await correct(bot, await bot.ask(QUESTION))
    await correct(bot, await bot.ask("Where is the lift?"), "Behind the desk.", user="bob")
    await correct(bot, await bot.ask("Who is leaving?", channel="hr"), "Zed is leaving.")
    [feature] = [each for each in bot.services.features if isinstance(each, AnswersFeature)]
    place = ThreadId("slack", (await saved(bot))[0].thread.space, "")
    section = await feature.digest_section(Message("", place, Author(chat.user_id("boss")), "", 0), 7)
    assert all(words in section for words in ("1 correction", "30 days", "1 waiting suggestion", "Behind the desk"))
    assert "Zed" not in section


async def test_discords_slash_commands_correct_and_list(discord_bot):
    bot = discord_bot
    bot.script = first_hit
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask(QUESTION)
    await bot.does(bot.chat.slash("correct", EXPERT, asked.thread, text=RIGHT))
    await bot.does(bot.chat.slash("answers", "bob"))
    assert "30 days" in bot.chat.private_posts("bob")[-1].text and "30 days" in shown(bot.answers(asked)[0])
