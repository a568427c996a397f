import asyncio
import re
import time

import pytest

from agent_core.features.schedules.job import enqueue_due
from tests.standins.model import Use

DAY = 86_400


async def test_a_briefing_arrives_by_direct_message_once_however_many_look_for_it(bot):
    question = await bot.ask("set timezone tokyo")
    await bot.follow(question, "Brief me on the weather at 7:30 every day")
    assert "07:30 every day (Asia/Tokyo)" in bot.texts(question)[-1] and not bot.asked
    now = time.time()
    await asyncio.gather(*(enqueue_due(bot.services, now, now + DAY) for _ in range(3)))
    await bot.idle()
    await bot.start()
    await enqueue_due(bot.services, now, now + DAY)
    await bot.idle()
    [briefing] = bot.chat.private_posts("ann")
    assert "Answer to Brief me on this: the weather" in briefing.text and "JST" in bot.asked[0].prompt


async def test_briefings_are_listed_and_cancelled_by_their_owner_alone(stored_bot):
    bot = stored_bot
    question = await bot.ask("brief me on NVDA at 9am on weekdays")
    await bot.follow(question, "brief me on the tides at 6pm every day")
    await bot.follow(question, "cancel all briefings", user="bob")
    await bot.follow(question, "cancel briefing 2")
    await bot.follow(question, "briefings")
    listed = bot.chat.private_posts("ann")[-1].text
    assert "1. NVDA, at 09:00 on weekdays" in listed and "tides" not in listed
    await bot.follow(question, "cancel briefing 1")
    await enqueue_due(bot.services, time.time(), time.time() + 7 * DAY)
    await bot.idle()
    assert not bot.asked


async def test_brief_me_without_a_time_is_a_question(one_bot):
    await one_bot.ask("brief me on the French Revolution")
    assert len(one_bot.asked) == 1


async def test_a_briefing_takes_the_time_zone_that_the_platform_knows(one_bot):
    question = await one_bot.ask("brief me on the weather at 7:30 on weekdays")
    assert "07:30 on weekdays (Europe/London)" in one_bot.texts(question)[-1]


async def fire(bot, days=7):
    now = time.time()
    await asyncio.gather(*(enqueue_due(bot.services, now, now + days * DAY) for _ in range(2)))
    await bot.idle()


async def test_a_reminder_comes_once_with_no_model_even_at_the_cap_and_after_a_restart(bot):
    await bot.start(FOOTNOTE_DAILY_TOKENS=100)
    await bot.ask("use up the cap")
    [said] = bot.texts(await bot.ask("Remind me to call @everyone tomorrow at 3"))
    assert re.search(r"by direct message at 15:00 on \w+day \d+ \w+ \d+ \((Europe/London|UTC)\)", said)
    await fire(bot, days=0)
    assert not bot.chat.private_posts("ann")
    for _ in range(2):
        await bot.start()
        await fire(bot)
    [reminder] = bot.chat.private_posts("ann")
    assert reminder.text.startswith("Reminder: to call @") and len(bot.asked) == 1
    assert "to call" not in await bot.stored()


async def test_remind_us_comes_to_the_thread_that_asked(bot):
    await bot.chat.set_up("general", ["ann"])
    question = await bot.ask("remind us in 2 hours")
    await fire(bot)
    assert [text[:17].lower() for text in bot.texts(question)] == ["i will remind thi", "reminder from ann"]


@pytest.mark.parametrize(
    "wish", ["brief #eng on tides every Monday at 9", "brief me on tides every Monday at 9 in #eng"]
)
async def test_a_channel_is_briefed_by_its_own_rules_and_a_reply_goes_on_from_it(bot, tmp_path, wish):
    await bot.with_channel(tmp_path, "eng", 'instructions = "Speak like a sailor."')
    assert "I will brief #eng on “tides” at 09:00 on Mondays" in bot.texts(await bot.ask(wish))[0].replace("\\", "")
    await fire(bot)
    [briefing] = bot.chat.channel_posts("eng")
    assert "Brief me on this: tides" in briefing.text and "sailor" in bot.asked[0].system
    await bot.does(bot.chat.say("and tomorrow?", bot.chat.under(briefing), "bob"))
    assert "tides" in bot.asked[-1].texts("assistant")[0] and len(bot.chat.posts(bot.chat.under(briefing))) == 1


async def test_a_reply_to_a_private_briefing_goes_on_from_it(bot):
    await bot.ask("brief me on tides every other Tuesday at 9")
    await fire(bot)
    await bot.does(bot.chat.direct("and tomorrow?"))
    assert "tides" in bot.asked[-1].texts("assistant")[0]


async def test_posting_needs_the_owners_right_when_it_is_set_and_on_every_run(bot):
    await bot.chat.set_up("board", ["bob"], private=True)
    refusals = [bot.texts(await bot.ask(f"brief {name} on x daily at 9")) for name in ("#board", "#nowhere")]
    assert refusals[0] == refusals[1] and "cannot post there" in refusals[0][0]
    await bot.ask("brief #board on tides monthly on the 1st at 9", user="bob")
    await bot.chat.set_up("board", ["ann"], private=True)
    await fire(bot, days=32)
    assert not bot.asked and not bot.chat.channel_posts("board")
    assert "I did not post “tides”" in bot.chat.private_posts("bob")[-1].text


async def test_a_channels_briefing_passes_the_gate_for_the_channel_and_not_for_its_owner(bot):
    await bot.chat.set_up("general", ["ann", "bob"])
    await bot.chat.set_up("board", ["ann"], private=True)
    bot.chat.plant("zebrafish", "board", ago=60)
    bot.script = lambda asked: "Done." if asked.results else Use("read_channel", channel="#board")
    for whom in ("this channel", "me"):
        await bot.ask(f"brief {whom} on the board daily at 9")
    await fire(bot)
    assert sorted("zebrafish" in asked.results[0] for asked in bot.asked if asked.results) == [False, True]


async def test_an_admin_lists_and_cancels_a_channels_briefing_but_sees_no_private_one(bot):
    await bot.chat.set_up("general", ["ann", "root"])
    await bot.start(FOOTNOTE_ADMINS=bot.chat.user_id("root"))
    await bot.ask("brief this channel on tides daily at 9")
    await bot.ask("remind me to see the doctor in 2 days")
    await bot.ask("briefings", user="root")
    listed = bot.chat.private_posts("root")[-1].text
    assert "tides" in listed and "set by ann" in listed.lower() and "doctor" not in listed
    await bot.ask("cancel 1", user="root")
    await bot.ask("cancel the reminder")
    await fire(bot)
    assert not bot.asked and [post.text[:16] for post in bot.chat.private_posts("ann")] == ["I have cancelled"]


async def test_cancelling_names_what_went_and_shows_the_new_numbers(bot):
    await bot.ask("can you remind me to pay rent in 2 hours?")
    await bot.ask("set a reminder for 11:59pm to call Bob")
    await bot.ask("remind me to water plants in 3 days")
    await bot.ask("cancel 1 and 9")
    assert "cancelled nothing" in bot.chat.private_posts("ann")[-1].text
    await bot.ask("cancel 1, 2")
    done, _, left = bot.chat.private_posts("ann")[-1].text.partition("Your briefings")
    assert "pay rent" in done and "call Bob" in done and "1. Reminder to water plants" in left
    await bot.ask("what reminders do I have?")
    assert not bot.asked


async def test_a_model_that_only_claims_to_have_set_something_is_corrected(one_bot):
    one_bot.script = lambda asked: "Done, I will remind you then."
    [said] = one_bot.texts(await one_bot.ask("I must not miss the ferry"))
    assert "No reminder or briefing was set" in said


async def test_a_briefings_topic_is_not_taken_for_how_the_weather_felt(one_bot):
    bot = one_bot
    question = await bot.ask("set cold 5")
    await bot.follow(question, "set hot 8")
    await bot.follow(question, "weather London")  # where it is 9 °C
    await bot.follow(question, "brief me on cycling weather, not too hot at 7:30 every day")
    await enqueue_due(bot.services, time.time(), time.time() + DAY)
    await bot.idle()
    await bot.follow(question, "preferences")
    assert "Your briefing on" in bot.told("ann", question) and "Noted: for you" not in bot.told("ann", question)
