"""`save answer`, and the offer of it after a handover."""

from agent_core.features.answers.saving import LAPSED
from tests.features.answers.story import EXPERT, QUESTION, first_hit, shown, wrong_answer
from tests.features.answers.test_corrections import saved, with_button
from tests.features.support.desk import answering, pings, post, staffed

FIX = "Renew your certificate in the portal, then reconnect."


def preview(bot, user):
    return with_button(bot.chat.private_posts(user), "save_answer")[-1]


async def test_footnotes_answer_is_shown_privately_and_saved_once_on_a_button(bot, one_library, tmp_path):
    asked = await wrong_answer(bot, one_library, tmp_path)
    await bot.follow(asked, "save answer", user=EXPERT)
    offer = preview(bot, EXPERT)
    assert QUESTION in offer.text and "25 days" in offer.text and len(bot.texts(asked)) == 1 and not await saved(bot)
    for _ in range(2):
        await bot.does(bot.chat.press(offer, "save_answer", EXPERT))
    [answer] = await saved(bot)
    assert (answer.question, answer.text) == (QUESTION, "Everyone gets 25 days of vacation a year.")
    assert answer.is_accepted and "team answer 1 already" in bot.chat.private_posts(EXPERT)[-1].text


async def test_after_a_handover_the_persons_reply_is_saved_and_the_desk_gives_it(bot, tmp_path):
    chat = bot.chat
    await staffed(bot, tmp_path)
    bot.script = answering("No idea.")
    asked = await post(bot, "The VPN drops every few minutes, what can I do?")
    assert pings(bot)
    for reply in ("Which system do you use, and since when does it happen?", FIX, "Glad it works!"):
        await bot.follow(asked, reply, user="helper")
    await bot.follow(asked, "solved")
    await bot.does(chat.press(with_button(chat.posts(asked.thread), "save_answer")[0], "save_answer", "helper"))
    offer = preview(bot, "helper")
    assert FIX in offer.text
    await bot.does(chat.press(offer, "other_answer", "helper"))
    assert FIX not in preview(bot, "helper").text
    await bot.does(chat.press(offer, "save_answer", "helper"))

    bot.script = first_hit
    [answer] = chat.posts((await post(bot, "Why does my VPN connection keep dropping?", user="bob")).thread)
    assert "Renew your certificate" in answer.text and "solved" in answer.buttons
    assert "answer by helper" in shown(answer).lower()


async def test_a_question_is_no_gap_while_its_team_answer_exists(bot, tmp_path):
    async def gaps():
        await bot.ask("gaps", user="root")
        return bot.chat.private_posts("root")[-1].text

    await staffed(bot, tmp_path, FOOTNOTE_ADMINS=bot.chat.user_id("root"))
    bot.script = answering("No idea.")
    await bot.follow(asked := await post(bot), FIX, user="helper")
    await bot.follow(asked, "save answer", user="helper")
    await bot.does(bot.chat.press(preview(bot, "helper"), "save_answer", "helper"))
    assert pings(bot) and "There are no gaps." in await gaps()
    await bot.ask("forget answer 1", user="root")
    assert "How do I use the VPN? · [Open the post](" in await gaps()


async def test_anyone_elses_is_a_suggestion_in_the_thread(bot, tmp_path):
    await staffed(bot, tmp_path, handover="person")
    asked = await post(bot)
    await bot.follow(asked, "save answer")
    await bot.does(bot.chat.press(preview(bot, "ann"), "save_answer"))
    assert with_button(bot.chat.posts(asked.thread), "accept_answer") and not (await saved(bot))[0].is_accepted
    [told] = with_button(bot.chat.private_posts("helper"), "accept_answer")
    await bot.does(bot.chat.press(told, "forget_answer", "helper"))
    assert not await saved(bot)


async def test_a_reply_that_was_edited_after_its_preview_is_not_saved(one_bot):
    bot = one_bot
    bot.chat.make_moderator(EXPERT)
    asked = await bot.ask("How do I mend the VPN?")
    await bot.follow(asked, "mute")
    reply = await bot.follow(asked, FIX, user=EXPERT)
    await bot.follow(asked, "save answer", user=EXPERT)
    await bot.does(bot.chat.edit(reply, "Never mind.", mention=False))
    await bot.does(bot.chat.press(preview(bot, EXPERT), "save_answer", EXPERT))
    assert LAPSED in bot.told(EXPERT, asked) and not await saved(bot)
