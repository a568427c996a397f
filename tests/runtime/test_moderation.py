import pytest

from agent_core.features.feedback.complaints import badly_rated


@pytest.mark.parametrize(("who", "may"), [("ann", True), ("admin", True), ("moderator", True), ("bob", False)])
async def test_the_asker_an_admin_or_a_moderator_removes_an_answer_from_chat_and_memory(bot, who, may):
    bot.chat.make_moderator("moderator")
    await bot.start(FOOTNOTE_ADMINS=bot.chat.user_id("admin"))
    question = await bot.ask("first thing")
    await bot.follow(question, "second thing")
    await bot.follow(question, "Remove that answer", user=who)
    await bot.does(bot.chat.react(bot.answers(question)[0], "🗑️", who))
    assert len(bot.answers(question)) == (0 if may else 2)
    assert [text in await bot.stored() for text in ("first thing", "second thing")] == [not may] * 2


@pytest.mark.parametrize("command", ["mute", "reset"])
async def test_a_bystander_who_mutes_or_resets_is_named(bot, command):
    question, other = await bot.ask("one"), await bot.ask("two")
    await bot.follow(question, command, user="bob")
    await bot.follow(other, command)
    assert "as bob asked" in bot.texts(question)[-1].lower() and "asked" not in bot.texts(other)[-1]


async def test_the_operator_can_keep_mute_and_reset_to_the_asker_and_moderators(bot):
    bot.chat.make_moderator("carol")
    await bot.start(FOOTNOTE_THREAD_CONTROL="Asker")
    question = await bot.ask("one")
    for command in ("mute", "reset"):
        await bot.follow(question, command, user="bob")
    await bot.follow(question, "two")
    assert bot.told("bob", question).count("Only whoever started") == 2 and len(bot.asked[-1].texts("user")) == 2
    await bot.follow(question, "mute", user="carol")
    await bot.follow(question, "three")
    assert len(bot.asked) == 2


async def test_a_bystander_cannot_mute_or_reset_unseen(discord_bot):
    question = await discord_bot.ask("one")
    for command in ("mute", "reset"):
        await discord_bot.does(discord_bot.chat.slash("ask", "bob", question.thread, question=command, private=True))
    await discord_bot.follow(question, "two")
    assert len(discord_bot.asked[-1].texts("user")) == 2


async def test_feedback_marks_private_questions(one_bot):
    for sent in (await one_bot.ask("in the open"), await one_bot.does(one_bot.chat.direct("between us"))):
        await one_bot.does(one_bot.chat.react(one_bot.answers(sent)[0], "down"))
    marks = {each.question: each.private for each in await badly_rated(one_bot.services.records)}
    assert marks == {"in the open": False, "between us": True}
