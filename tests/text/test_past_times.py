"""Parsing moments in the past, such as "since Monday"."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent_core.text.times.errors import UnreadableTime
from agent_core.text.times.past import read_past

NOW = datetime(2026, 5, 6, 10, 30, tzinfo=ZoneInfo("Europe/Oslo"))  # a Wednesday
SPELLINGS = {
    "2026-05-04 00:00": [
        "Monday",
        "since  MONDAY",
        "last mon",
        "this week",
        "4 May",
        "May 4th",
        "2026-05-04",
        "the 4th",
    ],
    "2026-05-06 00:00": ["today", "Wednesday", "this morning", "Wed, 6 May 2026"],
    "2026-04-29 00:00": ["last Wednesday", "29/4", "2026/04/29"],
    "2026-05-05 00:00": ["yesterday", "Yesterday morning."],
    "2026-05-05 18:00": ["last night", "yesterday at 6pm", "6pm", "2026-05-05T16:00Z", "Tuesday 18:00"],
    "2026-05-05 16:25": ["2026-05-05 14:25 GMT", "5 May 2026 14:25 utc", "yesterday 14:25 (UTC)"],
    "2026-05-06 07:30": ["3 hours ago", "the last 3 hours", "3h", "a few hours", "7:30", "180 min"],
    "2026-05-05 10:30": ["24h", "the past day", "1 day ago", "a day"],
    "2026-04-29 10:30": ["7d", "the past week", "a week ago", "last 7 days"],
    "2026-04-27 00:00": ["last week"],
    "2026-04-01 00:00": ["last month"],
    "2025-12-24 00:00": ["24 December", "Dec 24, 2025"],
    "2024-02-29 00:00": ["29 Feb 2024"],
}


@pytest.mark.parametrize(("moment", "words"), [(at, words) for at, each in SPELLINGS.items() for words in each])
def test_a_time_gone_by_is_read_as_people_say_it(moment, words):
    assert f"{read_past(words, NOW).astimezone(NOW.tzinfo):%Y-%m-%d %H:%M}" == moment


@pytest.mark.parametrize(("words", "cause"), [("the launch", "did not understand"), ("3/4", "day first or month")])
def test_what_is_unclear_is_refused_with_its_cause(words, cause):
    with pytest.raises(UnreadableTime, match=cause):
        read_past(words, NOW)
