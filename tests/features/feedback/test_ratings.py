import asyncio
import logging

from agent_core.features.feedback.complaints import badly_rated
from tests.standins.loopback import until
from tests.standins.model import Fail


async def votes(bot):
    stats = await bot.stats()
    return stats.up, stats.down


async def test_a_person_counts_once_whichever_way_they_rate(bot):
    [answer] = bot.answers(await bot.ask("calculate 1 + 1"))
    await bot.does(bot.chat.press(answer, "good"))
    await bot.does(bot.chat.react(answer, "up"))
    await bot.does(bot.chat.react(answer, "down", user="bob"))
    assert await votes(bot) == (1, 1)
    await bot.does(bot.chat.react(answer, "down"))
    assert await votes(bot) == (0, 2)
    await bot.does(bot.chat.react(answer, "down", added=False))
    await bot.does(bot.chat.react(answer, "down", user="bob", added=False))
    assert await votes(bot) == (1, 0)
    stats = await bot.stats()
    assert stats.by_tool["calculate"].up == stats.by_model["standin"].up == 1


async def test_skin_tones_and_other_emoji_rate_and_neutral_ones_do_not(stored_bot):
    bot = stored_bot
    [answer] = bot.answers(await bot.ask("hello"))
    for user, emoji in [("ann", "+1::skin-tone-4"), ("bob", "tada"), ("cy", "x"), ("di", "eyes")]:
        await bot.does(bot.chat.react(answer, emoji, user=user))
    assert await votes(bot) == (2, 1)
    await bot.does(bot.chat.react(answer, "+1::skin-tone-4", added=False))
    assert await votes(bot) == (1, 1)


async def test_rating_buttons_work_after_a_restart(bot):
    [answer] = bot.answers(await bot.ask("hello"))
    await bot.start()
    await bot.does(bot.chat.press(answer, "good"))
    assert await votes(bot) == (1, 0)


async def test_a_thumbs_down_brings_one_offer_and_the_retry_sees_the_complaint(bot):
    question = await bot.ask("when did it sink?")
    [answer] = bot.answers(question)
    await bot.does(bot.chat.react(answer, "down"))
    await bot.does(bot.chat.press(answer, "bad"))
    assert bot.told("ann", question).count("what was wrong") == 1
    bot.judgement = {"sentiment": "negative", "lesson": "", "stated": False}
    await bot.follow(question, "the ship, not the island")
    assert bot.asked[-1].question == "the ship, not the island" and "rated this answer as bad" in bot.asked[-1].prompt
    [complaint] = await badly_rated(bot.services.records)
    assert (complaint.question, complaint.comments, complaint.down) == (
        "when did it sink?",
        ("the ship, not the island",),
        1,
    )
    await bot.follow(question, "what else sank?")
    assert "rated this answer as bad" not in bot.asked[-1].prompt


async def test_the_try_again_button_answers_once_more(bot):
    question = await bot.ask("when did it sink?")
    await bot.does(bot.chat.react(bot.answers(question)[0], "down"))
    [offer] = [post for post in bot.seen_by("ann", question) if "retry" in post.buttons]
    await bot.does(bot.chat.press(offer, "retry"))
    await bot.does(bot.chat.press(offer, "retry"))
    assert len(bot.answers(question)) == 2 and "Q: when did it sink?" in bot.asked[-1].prompt


async def test_words_rate_the_answer_before_and_the_judge_sees_only_them(one_bot):
    bot = one_bot
    question = await bot.ask("calculate 2 + 2")
    bot.judgement = {"sentiment": "positive", "lesson": "", "stated": False}
    await bot.follow(question, "thanks, spot on")
    assert [message["content"] for message in bot.judged[0].messages[1:]] == ["thanks, spot on"]
    assert (await bot.stats()).by_tool["calculate"].up == 1


async def test_an_ordinary_question_costs_no_extra_call(one_bot):
    question = await one_bot.ask("hello")
    for text in ("now divide that by 8", "and tomorrow?", "Who built the Great Wall?"):
        await one_bot.follow(question, text)
    assert (len(one_bot.asked), len(one_bot.judged)) == (4, 0)


async def test_a_slow_or_broken_judge_delays_no_answer(one_bot):
    bot, release = one_bot, asyncio.Event()

    async def slow(asked):
        await release.wait()
        return Fail(401)

    bot.judgement = slow
    question = await bot.ask("hello")
    await bot.hears(bot.chat.say("no, it was 1912", thread=question.thread))
    await bot.hears(bot.chat.say("and who built it?", thread=question.thread))
    await until(lambda: len(bot.answers(question)) == 3)
    release.set()
    await bot.idle()
    assert len(bot.judged) == 1 and await votes(bot) == (0, 0)


async def test_the_running_share_is_logged_after_every_fifth_rating(one_bot, caplog):
    caplog.set_level(logging.INFO)
    [answer] = one_bot.answers(await one_bot.ask("hello"))
    for number in range(9):
        await one_bot.does(one_bot.chat.react(answer, "up" if number else "down", user=f"user{number}"))
    assert [text.split(" in ")[0] for text in caplog.messages if "ratings" in text] == ["80% of 5 ratings are positive"]


async def test_stats_in_chat_show_only_their_own_workspace(one_bot):
    bot = one_bot
    question = await bot.ask("calculate 1 + 1")
    store = bot.services.store
    [key] = [key async for key in store.keys("tally:")]
    await store.put(key + "OTHER", {"other": next(iter((await store.read(key)).values()))}, 60)
    await bot.follow(question, "stats")
    assert "1 question" in bot.texts(question)[-1] and (await bot.stats()).questions == 2


async def test_thanks_leave_the_answer_as_what_others_rate_and_why_explains(one_bot):
    bot = one_bot
    question = await bot.ask("calculate 2 + 2")
    bot.judgement = {"sentiment": "positive", "lesson": "", "stated": False}
    for user in ("ann", "bob"):
        await bot.follow(question, "Thanks, that helps!", user=user)
    await bot.follow(question, "why")
    assert (await bot.stats()).by_tool["calculate"].up == 2 and "calculate(" in bot.told("ann", question)


async def test_an_offer_to_hear_a_complaint_reaches_neither_back_in_time_nor_past_mute(one_bot):
    bot = one_bot
    question = await bot.ask("hello")
    await bot.does(bot.chat.react(bot.answers(question)[0], "down"))
    await bot.follow(question, "mute")
    await bot.follow(question, "right, let us do this ourselves")
    await bot.follow(question, "agreed", user="bob")
    await asyncio.sleep(1.1)  # past the allowance for clocks
    await bot.does(bot.chat.react(bot.answers(question)[0], "down", user="bob"))
    await bot.start()
    await bot.idle()
    await bot.follow(question, "it was off the point", user="bob")
    assert [asked.question for asked in bot.asked] == ["hello", "it was off the point"]


async def test_a_badly_rated_private_answer_stays_out_of_the_thread(discord_bot):
    bot = discord_bot
    question = await bot.ask("hello")
    await bot.does(bot.chat.slash("ask", question="quince", private=True, thread=question.thread))
    await bot.does(bot.chat.press(bot.chat.private_posts("ann")[-1], "bad"))
    await bot.follow(question, "moving on")
    assert "quince" not in str(bot.asked[-1].messages)
    await bot.does(bot.chat.press(bot.chat.private_posts("ann")[-1], "retry"))
    assert "Q: quince" in bot.asked[-1].prompt and "Try again" not in "".join(bot.texts(question))
