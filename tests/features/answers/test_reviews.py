"""What happens to a team answer when its page is mended or removed."""

from agent_core.features.answers.records import REVIEWS
from agent_core.features.answers.reviews import request_reviews
from tests.features.answers.story import EXPERT, QUESTION, correct, wrong_answer
from tests.features.answers.test_audiences import finds
from tests.features.answers.test_corrections import reply_to, saved, with_button
from tests.retrieval.handbook import resync, write


async def reviewed(bot, library):
    """Sync, and return the questions that the expert has had so far."""
    await resync(library)
    await request_reviews(bot.services)
    await bot.idle()
    return with_button(bot.chat.private_posts(EXPERT), "keep_answer")


async def test_the_author_is_asked_once_for_each_change(bot, one_library, tmp_path):
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    write(tmp_path / "handbook", {"parking.md": "# Parking\n\nThere is none."})
    assert not await reviewed(bot, one_library)

    write(tmp_path / "handbook", {"leave.md": "# Leave\n\nEveryone gets 26 days of vacation a year."})
    [question] = await reviewed(bot, one_library)
    assert "26 days" in question.text and "30 days" in question.text
    await bot.services.records.of(REVIEWS).delete()  # as if a worker had been killed right after queueing it
    assert len(await reviewed(bot, one_library)) == 1 and await finds(bot, bot.chat.mention(QUESTION))
    await bot.does(bot.chat.press(question, "keep_answer", EXPERT))
    assert len(await reviewed(bot, one_library)) == 1

    write(tmp_path / "handbook", {"leave.md": "# Leave\n\nEveryone gets thirty days of vacation a year."})
    _, question = await reviewed(bot, one_library)
    await bot.does(bot.chat.press(question, "forget_answer", EXPERT))
    assert not await saved(bot)


async def test_a_correction_outlives_its_deleted_page_which_is_no_longer_named(one_bot, one_library, tmp_path):
    bot = one_bot
    await bot.start(FOOTNOTE_ADMINS=bot.chat.user_id("boss"))
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    (tmp_path / "handbook/leave.md").unlink()
    [question] = await reviewed(bot, one_library)
    assert "has left the library" in question.text and "leave.md" not in question.text
    assert await finds(bot, bot.chat.mention(QUESTION)) and "leave.md" not in str(bot.asked[-1].results)
    assert "Pages to mend" not in await reply_to(bot, "gaps", "boss")


async def test_a_saved_copy_of_changed_text_is_paused_until_the_team_keeps_it(one_bot, one_library, tmp_path):
    bot, chat = one_bot, one_bot.chat
    await bot.follow(await wrong_answer(bot, one_library, tmp_path), "save answer", user=EXPERT)
    await bot.does(chat.press(chat.private_posts(EXPERT)[-1], "save_answer", EXPERT))
    write(tmp_path / "handbook", {"leave.md": "# Leave\n\nAsk HR about vacation."})
    [question] = await reviewed(bot, one_library)
    assert not await finds(bot, chat.mention(QUESTION), "25 days") and "Paused" in await reply_to(bot, "answers")
    await bot.does(chat.press(question, "keep_answer", EXPERT))
    assert await finds(bot, chat.mention(QUESTION), "25 days")
