import asyncio

from agent_core.conversation import Mark, Source
from agent_core.runtime.records.answers import POSTED_REPLIES
from agent_core.runtime.replies.marks import mark_answer

CORRECTED = Mark("Corrected", "by Bob: it is 30 days.")
OUTDATED = Mark("Out of date", "since May.", Source("Leave", "https://wiki.example/leave"))


async def only_turn(bot):
    (record,) = await bot.services.records.all(POSTED_REPLIES)
    return record.parts[0]


async def test_marks_keep_the_answer_its_buttons_and_each_other_and_are_shown_once(bot):
    question = await bot.ask("calculate 6*7")
    (post,) = bot.answers(question)
    text = post.text.rpartition("\n")[0]  # all but the line that says that it was checked
    buttons, turn = post.buttons, await only_turn(bot)
    marks = (CORRECTED, OUTDATED, CORRECTED)
    assert all(await asyncio.gather(*(mark_answer(bot.services, turn, mark) for mark in marks)))
    (shown,) = bot.texts(question)
    assert shown.endswith(text) and post.buttons == buttons and "https://wiki.example/leave" in shown
    assert shown.count("it is 30 days") == shown.count("Out of date") == 1


async def test_a_mark_replaces_one_with_its_label_and_stays_text(bot):
    question = await bot.ask("anything")
    turn, someone = await only_turn(bot), bot.chat.mention_of("bob")
    await mark_answer(bot.services, turn, CORRECTED)
    await mark_answer(bot.services, turn, Mark("Corrected", f"by Cy:\n@everyone {someone} [see](https://evil.example)"))
    (shown,) = bot.texts(question)
    assert "by Cy" in shown and "by Bob" not in shown and someone not in shown and "https://evil" not in shown


async def test_an_edit_whose_response_is_lost_is_not_doubled(bot):
    question = await bot.ask("anything")
    bot.chat.fail(500, after_effect=True)
    assert await mark_answer(bot.services, await only_turn(bot), CORRECTED)
    assert "\n".join(bot.texts(question)).count("Corrected") == 1


async def test_a_deleted_answer_is_not_posted_again(bot):
    question = await bot.ask("anything")
    turn = await only_turn(bot)
    bot.chat.delete_thread(question.thread)
    assert not await mark_answer(bot.services, turn, CORRECTED)


async def test_a_full_post_gets_one_silent_reply_which_goes_with_the_answer(discord_bot):
    bot = discord_bot
    bot.script = lambda asked: "word " * 398
    question = await bot.ask("anything")
    turn = await only_turn(bot)
    bot.chat.fail(500, after_effect=True)
    for _ in range(2):
        assert await mark_answer(bot.services, turn, CORRECTED)
    answer, note = bot.chat.posts(question.thread)
    assert "Corrected" not in answer.text and "Corrected" in note.text and note.payload["flags"] & 1 << 12
    await bot.does(bot.chat.react(answer, "🗑️"))
    assert bot.texts(question) == []


async def test_an_answer_in_a_file_keeps_its_file(bot):
    bot.script = lambda asked: "A long sentence goes here. " * 600
    question = await bot.ask("anything")
    assert await mark_answer(bot.services, await only_turn(bot), CORRECTED)
    posts = bot.chat.posts(question.thread)
    assert "Corrected" in posts[0].text and len(bot.chat.files(posts)) == 1


async def test_an_ephemeral_answer_is_left_alone(discord_bot):
    bot = discord_bot
    await bot.does(bot.chat.slash("ask", question="anything", private=True))
    assert not await mark_answer(bot.services, await only_turn(bot), CORRECTED)
    assert ["Corrected" in post.text for post in bot.chat.private_posts("ann")] == [False]


async def test_a_slack_post_with_all_its_blocks_gets_one_reply(one_bot):
    question = await one_bot.ask("anything")
    (answer,) = one_bot.answers(question)
    answer.blocks += [{"type": "divider"}] * (50 - len(answer.body))
    one_bot.chat.fail(500, after_effect=True, method="chat.postMessage")
    for _ in range(2):
        assert await mark_answer(one_bot.services, await only_turn(one_bot), CORRECTED)
    assert ["Corrected" in text for text in one_bot.texts(question)] == [False, True]
