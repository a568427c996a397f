"""Parsing requests for reminders and briefings, and working out when a schedule is due."""

import random
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from agent_core.conversation.refusals import RequestRefused
from agent_core.features.schedules.parser import Schedule, read_briefing, read_reminder

NOW = datetime(2026, 3, 4, 10, tzinfo=UTC).timestamp()  # a Wednesday


@pytest.mark.parametrize(
    ("text", "question", "schedule"),
    [
        ("on the weather at 7:30 on weekdays", "the weather", "at 07:30 on weekdays (UTC)"),
        ("ON THE WEATHER  AT 7.30AM ON WEEKDAYS", "THE WEATHER", "at 07:30 on weekdays (UTC)"),
        ("every Monday at 9 p.m. on NVDA", "NVDA", "at 21:00 on Mondays (UTC)"),
        ("daily at noon: what is the S&P 500 at", "what is the S&P 500 at", "at 12:00 every day (UTC)"),
        ("about tides at 12am on Mon, Wed and Fri", "tides", "at 00:00 on Mondays, Wednesdays, Fridays (UTC)"),
        ("on news mon-fri at 18h15", "news", "at 18:15 on weekdays (UTC)"),
        ("on snow at 7 every evening", "snow", "at 19:00 every day (UTC)"),
        ("on Black Friday at 8am at weekends", "Black Friday", "at 08:00 at weekends (UTC)"),
        (
            "on the news at 10 Downing Street at 8:00 on Sundays",
            "the news at 10 Downing Street",
            "at 08:00 on Sundays (UTC)",
        ),
        ("on the Daily Mail at 8am every Friday", "the Daily Mail", "at 08:00 on Fridays (UTC)"),
        ("on rain at 06:45 New York time every day", "rain", "at 06:45 every day (America/New_York)"),
        ("on rain at 0730 on weekdays, Oslo time", "rain", "at 07:30 on weekdays (Europe/Oslo)"),
        ("on rain every Mon Wed Fri at 17", "rain", "at 17:00 on Mondays, Wednesdays, Fridays (UTC)"),
        ("on rain at 7 on weekends and Mondays", "rain", "at 07:00 on Mondays, Saturdays, Sundays (UTC)"),
        ("on rain at 8 on weekday evenings", "rain", "at 20:00 on weekdays (UTC)"),
        ("on what was said in #eng at 9 daily", "what was said in #eng", "at 09:00 every day (UTC)"),
        ("on MSFT at 9 GMT daily", "MSFT", "at 09:00 every day (GMT)"),
        ("on rain daily at 6:45am europe/oslo", "rain", "at 06:45 every day (Europe/Oslo)"),
    ],
)
def test_schedules_are_read_as_people_type_them(text, question, schedule):
    wish = read_briefing(text, "UTC", NOW)
    assert (wish.topic, str(wish.schedule), wish.channel) == (question, schedule, "")


@pytest.mark.parametrize(
    ("text", "question", "channel"),
    [
        ("on rain in #eng every day at 9", "rain", "#eng"),
        ("on rain every Monday at 9 Oslo time in the #eng-ops channel.", "rain", "#eng-ops"),
        ("in #eng on rain daily at 9", "rain", "#eng"),
        ("on what is new at 9 daily in this channel", "what is new", "here"),
        ("on what was said in #ops at 9 daily in #eng", "what was said in #ops", "#eng"),
        ("on changes to the English channel ferries daily at 9", "changes to the English channel ferries", ""),
    ],
)
def test_a_channel_is_never_taken_for_a_zone_or_a_topic(text, question, channel):
    wish = read_briefing(text, "UTC", NOW)
    assert (wish.topic, wish.channel) == (question, channel)


@pytest.mark.parametrize(
    ("words", "spoken", "times"),
    [
        ("at 8:00 UTC+5 every day", "08:00 every day (UTC+5)", "03-05 03:00, 03-06 03:00"),
        ("every day at 8:00 gmt - 2", "08:00 every day (UTC-2)", "03-05 10:00, 03-06 10:00"),
        ("daily at 8:00 GMT+2", "08:00 every day (UTC+2)", "03-05 06:00, 03-06 06:00"),
        ("at 8:00 NZT every day", "08:00 every day (Pacific/Auckland)", "03-04 19:00, 03-05 19:00"),
        ("at 7am EST on Fridays", "07:00 on Fridays (America/New_York)", "03-06 12:00, 03-13 11:00"),
        ("every other Tuesday at 9", "09:00 every other Tuesday (UTC)", "03-10 09:00, 03-24 09:00"),
        ("at 9 on alternate Tuesdays", "09:00 every other Tuesday (UTC)", "03-10 09:00, 03-24 09:00"),
        ("at 9 every day but weekends", "09:00 on weekdays (UTC)", "03-05 09:00, 03-06 09:00"),
        ("at 9 on Tuesdays, fortnightly", "09:00 every other Tuesday (UTC)", "03-10 09:00, 03-24 09:00"),
        ("every other Wednesday at 11", "11:00 every other Wednesday (UTC)", "03-04 11:00, 03-18 11:00"),
        ("every 3 weeks on Friday at 4pm", "16:00 every 3 weeks on Friday (UTC)", "03-06 16:00, 03-27 16:00"),
        ("weekly on Monday at 9", "09:00 on Mondays (UTC)", "03-09 09:00, 03-16 09:00"),
        ("every week day at 9", "09:00 on weekdays (UTC)", "03-05 09:00, 03-06 09:00"),
        ("monthly on the 1st at 9", "09:00 on day 1 of each month (UTC)", "04-01 09:00, 05-01 09:00"),
        ("every month on the 15th at 9", "09:00 on day 15 of each month (UTC)", "03-15 09:00, 04-15 09:00"),
        ("on the 2nd of every month at 9", "09:00 on day 2 of each month (UTC)", "04-02 09:00, 05-02 09:00"),
        ("the last day of each month at 9", "09:00 on the last day of each month (UTC)", "03-31 09:00, 04-30 09:00"),
        (
            "every second Tuesday of the month at 9",
            "09:00 on the second Tuesday of each month (UTC)",
            "03-10 09:00, 04-14 09:00",
        ),
        (
            "at 9 on the last Sunday of each month",
            "09:00 on the last Sunday of each month (UTC)",
            "03-29 09:00, 04-26 09:00",
        ),
    ],
)
@pytest.mark.parametrize("read", [read_briefing, read_reminder])
def test_zones_and_repetitions_are_kept(read, words, spoken, times):
    wish = read(f"about rain {words}", "UTC", NOW)
    first = wish.schedule.next_after(NOW)
    both = (due.astimezone(UTC) for due in (first, wish.schedule.next_after(first.timestamp())))
    assert wish.topic.removeprefix("about ") == "rain" and str(wish.schedule) == f"at {spoken}"
    assert ", ".join(f"{due:%m-%d %H:%M}" for due in both) == times


REMINDERS = {
    "tomorrow at 3": "03-05 15:00",
    "tomorrow at 9": "03-05 09:00",
    "at 3PM Tomorrow": "03-05 15:00",
    "tomorrow @ 06:30": "03-05 06:30",
    "tomorrow": "03-05 09:00",
    "tomorrow morning": "03-05 09:00",
    "tomorrow afternoon": "03-05 14:00",
    "in 2 hours": "03-04 12:00",
    "in an hour": "03-04 11:00",
    "in half an hour": "03-04 10:30",
    "in an hour and a half": "03-04 11:30",
    "in 1h30": "03-04 11:30",
    "in 1h30m": "03-04 11:30",
    "in 1 hour and 5 minutes": "03-04 11:05",
    "in 90 mins": "03-04 11:30",
    "in 1,5 hours": "03-04 11:30",
    "10 minutes from now": "03-04 10:10",
    "in two weeks": "03-18 10:00",
    "in a couple of days": "03-06 10:00",
    "in 3 days at 9am": "03-07 09:00",
    "on Friday at 9:30": "03-06 09:30",
    "on wed": "03-11 09:00",
    "next Monday at 9am": "03-09 09:00",
    "Friday next week": "03-13 09:00",
    "tonight at 8": "03-04 20:00",
    "tonight at midnight": "03-05 00:00",
    "this afternoon at 4": "03-04 16:00",
    "at noon": "03-04 12:00",
    "at 5": "03-04 17:00",
    "at 8am": "03-05 08:00",
    "at 17.30": "03-04 17:30",
    "at 8:00 UTC+5 tomorrow": "03-05 03:00",
    "tomorrow at 9, Oslo time": "03-05 08:00",
    "on 14 March at 9am": "03-14 09:00",
    "on Saturday, March 14th 9am": "03-14 09:00",
    "2026-03-14 09:00": "03-14 09:00",
    "on 14/3 at 9am": "03-14 09:00",
    "on 3/14/26": "03-14 09:00",
    "on the 2nd at 9am": "04-02 09:00",
    "the day after tomorrow at 9am": "03-06 09:00",
}


@pytest.mark.parametrize("words", REMINDERS)
def test_a_reminders_time_may_come_first_or_last(words):
    for text in (f"to call May {words}", f"{words} to call May", f"  {words.upper()},\xa0to call May."):
        wish = read_reminder(text, "UTC", NOW)
        due = datetime.fromtimestamp(wish.schedule.once, UTC)
        assert (wish.topic, f"{due:%m-%d %H:%M}") == ("to call May", REMINDERS[words]), text


@pytest.mark.parametrize(
    ("text", "topic", "due", "channel"),
    [
        ("in 2 hours", "", "04 12:00", ""),
        ('in 10 minutes to "join the call at 3"', 'to "join the call at 3"', "04 10:10", ""),
        ("to call Sam tomorrow at 3 about the bill", "to call Sam about the bill", "05 15:00", ""),
        ("to send the weekly report on Friday", "to send the weekly report", "06 09:00", ""),
        ("to prepare Monday's demo today at 3", "to prepare Monday's demo", "04 15:00", ""),
        ("about the 5pm call in an hour", "about the 5pm call", "04 11:00", ""),
        ("to get some sun at noon", "to get some sun", "04 12:00", ""),
        ("to post the notes in #eng tomorrow", "to post the notes in #eng", "05 09:00", ""),
        ("to vote tomorrow in #eng", "to vote", "05 09:00", "#eng"),
        ("in #eng tomorrow to vote", "to vote", "05 09:00", "#eng"),
    ],
)
def test_what_looks_like_a_time_in_an_errand_stays_in_it(text, topic, due, channel):
    wish = read_reminder(text, "UTC", NOW)
    assert (wish.topic, f"{wish.schedule.next_after(NOW):%d %H:%M}", wish.channel) == (topic, due, channel)


@pytest.mark.parametrize(
    "text", ["who won on Friday", "what we said at 3", "about Ohm's law", "of the capital of Peru"]
)
def test_remind_me_may_begin_a_question(text):
    assert read_reminder(text, "UTC", NOW) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("to call Sam", "When"),
        ("to call Sam at seven", "07:00 or 19:00"),
        ("to call Sam tomorrow morning at 8pm", "does not go with"),
        ("to call Sam today at 9am", "has passed"),
        ("to call Sam on 3/4", "day first or month first"),
        ("to call Sam on 31 April", "no such day"),
        ("to call Sam on Friday 14 March", "is a Saturday"),
        ("to call Sam next Friday", "Friday 6 March or Friday 13 March"),
        ("to call Sam in 999999 weeks", "a year ahead"),
        ("tommorow at 3 to call Sam", "place “tommorow”"),
        ("to call Sam wendesday at 3", "place “wendesday”"),
        ("at 3 to call Sam tomorow", "place “tomorow”"),
        ("yesterday at 3 to call Sam", "place “yesterday”"),
        ("to call Sam at 8 IST", "time zone IST"),
        ("to call Sam at 8 PKT", "place “PKT”"),
        ("to call Sam at 3 and at 5", "place “and”"),
        ("to call Sam tomorrow about the bill at 3", "more than one time"),
        ("to call Sam an hour before 5pm", "place “hour”"),
        ("to stretch every hour", "cannot repeat"),
        ("to stretch every other day at 9", "cannot repeat"),
        ("to stretch every day at 9 until June", "cannot do “until June”"),
        ("to pay on the 31st of every month", "Not every month"),
    ],
)
def test_an_unclear_reminder_is_refused_with_its_cause(text, cause):
    with pytest.raises(RequestRefused, match=cause):
        read_reminder(text, "UTC", NOW)


def test_hours_are_counted_as_they_pass_across_a_clock_change():
    eve = datetime(2026, 3, 29, 0, tzinfo=UTC).timestamp()
    assert read_reminder("in 2 hours", "Europe/Berlin", eve).schedule.once == eve + 7200


def test_any_jumble_of_words_is_refused_or_comes_due_later():
    chance = random.Random(16)
    words = " ".join([*REMINDERS, "every other month of last 0 99 0th 31st #eng UTC+99 \0 to"]).split()
    for _ in range(1500):
        text = " ".join(chance.choices(words, k=chance.randint(1, 6)))
        for read in (read_briefing, read_reminder):
            with suppress(RequestRefused):
                wish = read(text, "Europe/Berlin", NOW)
                assert not wish or (wish.schedule.next_after(NOW).timestamp() > NOW and str(wish.schedule)), text


@pytest.mark.parametrize(
    "text",
    [
        "on the French Revolution",
        "on Black Friday",
        "on events at 10 Downing Street",
        "on John 3:16",
        "on the 5pm Fed announcement",
        "on what she said at 3pm yesterday",
    ],
)
def test_without_a_schedule_it_is_a_question(text):
    assert read_briefing(text, "UTC", NOW) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("on rain every morning", "At what time"),
        ("on rain daily at 25:00", "not a time"),
        ("on rain at 7am", "On which days"),
        ("on rain monthly at 9", "which day of the month"),
        ("on rain at 7am every other day", "days of the week"),
        ("on rain at 9 every second Tuesday", "every other Tuesday"),
        ("on rain at 7:30 and 18:00 daily", "place “and”"),
        ("on nvidia daily", "At what time"),
        ("at 7am daily", "On what"),
        ("daily at 8:00 +05:30 on rain", "time zone .*05:30"),
        ("on rain at 8:00 PKT", "place “PKT”"),
        ("daily at 8:00 PKT on rain", "time zone PKT"),
        ("on rain at 8:00 Pacific on weekdays", "place “Pacific”"),
        ("on rain daily at 8:00 UTC-3:30", "time zone UTC.*3:30"),
        ("on rain at 8:00 on weekdays in Oslo", "place “in Oslo”"),
        ("on rain at 8:00 every day until June", "cannot do “until June”"),
        ("on rain every other Tuesday", "At what time"),
        ("on rain at 9 biweekly", "days of the week"),
        ("on rain at 9am in #eng", "On which days"),
    ],
)
def test_an_unclear_schedule_is_refused_with_its_cause(text, cause):
    with pytest.raises(RequestRefused, match=cause):
        read_briefing(text, "UTC", NOW)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2026-03-28", ["03-28 01:30", "03-29 01:00", "03-30 00:30"]),
        ("2026-10-24", ["10-24 00:30", "10-25 00:30", "10-26 01:30"]),
    ],
)
def test_a_clock_change_neither_skips_nor_doubles_a_day(start, expected):
    schedule, moment = (
        Schedule(2, 30, tuple(range(7)), "Europe/Berlin"),
        datetime.fromisoformat(f"{start}T00:00Z").timestamp(),
    )
    due = []
    for _ in expected:
        moment = schedule.next_after(moment).timestamp()
        due.append(f"{datetime.fromtimestamp(moment, UTC):%m-%d %H:%M}")
    assert due == expected
