"""Varied wordings of schedule requests, and the checks on a model's reading of them."""

import random
import re
from contextlib import suppress
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from agent_core.conversation.refusals import RequestRefused
from agent_core.features.schedules.parser import Said, Unplaced, read_request
from agent_core.features.schedules.parser.proposals import Proposal, matches_words, to_request
from tests.benchmarks.schedules.labels import NOW, ZONE, due_times, read_wordings


def outcome(text, answers=(), right="", now=NOW):
    try:
        wish = read_request(text, ZONE, now, [Said(answer, now) for answer in answers])
    except Unplaced:
        return "model"
    except RequestRefused:
        return "ask"
    return due_times([wish.schedule], right) if wish else "question"


def test_no_labelled_wording_is_set_for_a_wrong_time_and_most_need_no_model():
    wordings = read_wordings()
    read = [(each, outcome(each["text"], each.get("then", ()), each["right"])) for each in wordings]
    assert [(each["text"], got) for each, got in read if got not in (each["right"], "model")] == []
    assert len(wordings) >= 150 and sum(got == "model" for _, got in read) < len(wordings) * 0.3


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("remind me at three tomorrow to call Sam", "2026-03-05 15:00"),
        ("remind me to eat noon tomorrow", "2026-03-05 12:00"),
        ("remind me to call mum in the evening tomorrow", "2026-03-05 18:00"),
        ("remind me to wake up at 6:30 tomorrow", "2026-03-05 06:30"),
        ("brief me on the markets every Friday at 4:30", "ask"),
        ("remind me to send the invoice a week on Friday", "2026-03-13 09:00"),
        ("remind me to renew the domain in April on the 3rd", "2026-04-03 09:00"),
        ("remind me to pay tax quarterly", "ask"),
        ("remind me to pay tax annually", "ask"),
        ("brief me on the election today at 6pm", "2026-03-04 18:00"),
        ("brief me on the election at 6pm just once", "2026-03-04 18:00"),
        ("send me the weather every day at 8", "2026-03-05 08:00, ..."),
    ],
)
def test_these_need_no_model(text, due):
    assert outcome(text, right=due) == due


@pytest.mark.parametrize(
    ("said", "words", "due"),
    [
        ("2026-03-04 22:00", "at 9", "2026-03-05 09:00"),
        ("2026-03-04 16:00", "at 3", "2026-03-05 15:00"),
        ("2026-03-04 23:00", "at 3", "ask"),
        ("2026-03-04 23:00", "at 6:30", "ask"),
        ("2026-03-05 00:30", "tonight at 2", "2026-03-05 02:00"),
        ("2026-03-04 19:00", "tomorrow at 9am Tokyo time", "ask"),
        ("2026-03-08 12:00", "next Monday at 9am", "ask"),
        ("2026-03-08 12:00", "Friday next week at 9am", "ask"),
        ("2026-03-06 12:00", "a week on Friday", "ask"),
        ("2026-03-28 12:00", "in 24 hours", "2026-03-29 13:00"),
        ("2026-03-28 12:00", "in a day", "2026-03-29 12:00"),
        ("2026-03-31 12:00", "in a month", "2026-04-30 12:00"),
    ],
)
def test_the_moment_of_asking_decides_what_is_clear(said, words, due):
    now = datetime.fromisoformat(said).replace(tzinfo=ZoneInfo(ZONE)).timestamp()
    assert outcome(f"remind me {words} to call Sam", now=now) == due


# This list is independent of the product's own, so that a test fails if one of those loses a word.
ABOUT_TIME = """at three|noon|midnight
|in the evening|at night|at dawn|half past six|quarter to five|6:30|at 9|7pm|at 1500
|first thing|after lunch|at lunchtime|before work|eod|tomorrow|tmrw|tonight|today|yesterday|tommorow|Friday|on Tues|sat
|next Monday|this weekend|a week on Friday|in April|on the 3rd|3 May|on 3/4|2026-05-01|at Christmas|on my birthday
|next month|next year|in two weeks|in 20|in a bit|2 days later|in an hour|soon|later|until June|for a week|daily|weekly
|quarterly|annually|hourly|every day|every other week|twice|3 times|on weekdays|Mondays|just once|UTC|Oslo time|EST
|when I land|starting Monday|except Friday|early|late|overnight|in the summer|fortnightly|each morning"""
ERRANDS = ("to call Sam", "to water plants", "about rent", "that the boiler needs oil")
TIMES = ("", "tomorrow at 9am", "on Friday", "at 3pm", "in 2 hours", "every Monday at 10", "daily at 8am")


def test_no_word_about_time_reaches_a_topic():
    chance, accepted = random.Random(20), 0
    phrases = ABOUT_TIME.replace("\n", "").split("|")
    for _ in range(3000):
        opening, topic = chance.choice([*(("remind me", each) for each in ERRANDS), ("brief me", "on oil prices")])
        pieces = [topic, chance.choice(TIMES), *chance.sample(phrases, chance.randint(1, 2))]
        chance.shuffle(pieces)
        text = f"{opening} {chance.choice([' ', ' ', ', ']).join(filter(None, pieces))}"
        with suppress(RequestRefused):
            if wish := read_request(chance.choice([text, text, text.lower()]), ZONE, NOW):
                accepted += 1
                assert wish.topic.lower() == re.sub("^on ", "", topic).lower(), text
    assert accepted > 100


def proposal(topic, clock="", day="", **more):
    return Proposal(
        True, topic, clock=clock and time.fromisoformat(clock), day=day and date.fromisoformat(f"2026-{day}"), **more
    )


def judged(text, *proposals):
    said = [Said(text, NOW)]
    try:
        return "set" if matches_words([to_request(each, said, ZONE) for each in proposals], said, ZONE) else "confirm"
    except RequestRefused as refusal:
        return str(refusal)


@pytest.mark.parametrize(
    ("text", "proposed", "verdict"),
    [
        ("buzz me an hour before 5pm to pack", proposal("to pack", "16:00", "03-04"), "set"),
        ("buzz me an hour before 5pm to pack", proposal("to pack", "17:00", "03-04"), "confirm"),
        ("buzz me an hour before 5pm tomorrow to pack", proposal("to pack", "16:00", "03-04"), "confirm"),
        ("buzz me in 2 and a half hours to pack", proposal("to pack", minutes=150), "set"),
        ("buzz me in a few hours to pack", proposal("to pack", minutes=180), "confirm"),
        ("buzz me at 6:30 tomorrow to pack", proposal("to pack", "18:30", "03-05"), "confirm"),
        ("buzz me at 3pm on Friday to pack", proposal("to pack", "15:00", "03-06"), "set"),
        ("buzz me at 3pm on Friday to pack", proposal("to pack", "15:00", "03-13"), "confirm"),
        ("buzz me at 3pm on Friday to pack", proposal("to pack", "15:00", weekdays=(4,)), "confirm"),
        ("buzz me at 3pm Friday week to pack", proposal("to pack", "15:00", "03-12"), "confirm"),
        ("buzz me after lunch to pack", proposal("to pack", "13:00", "03-04"), "confirm"),
        ("buzz me in May at 9am to pack", proposal("to pack", "09:00", "05-01"), "confirm"),
        ("buzz me at 9am and 5pm tomorrow to pack", proposal("to pack", "09:00", "03-05"), "confirm"),
        ("buzz me tomorrow at 9am IST to pack", proposal("to pack", "09:00", "03-05", timezone="Kolkata"), "confirm"),
        ("buzz me tomorrow at 9am UTC+5 to pack", proposal("to pack", "09:00", "03-05"), "confirm"),
        ("buzz me at 9am to pack on Friday", proposal("to pack on Friday", "09:00", "03-05"), "confirm"),
        ("buzz me tomorrow at 9am to pack daily", proposal("to pack daily", "09:00", "03-05"), "confirm"),
        ("buzz me in 10 minutes to pack for Friday", proposal("to pack for Friday", minutes=10), "set"),
        ("buzz me quarterly at 9am to pack", proposal("to pack", "09:00", "04-01"), "cannot repeat"),
        ("buzz me daily at 9am until May to pack", proposal("to pack", "09:00", weekdays=(0,)), "until May"),
        ("buzz me at 9am to pack", proposal("to pack", "09:00", "03-04"), "has passed"),
        ("buzz me in ages to pack", proposal("to pack", minutes=1e300), "a year ahead"),
        ("buzz me in ages to pack", proposal("to pack", minutes=float("nan")), "did not understand"),
        ("buzz me at 9am to pack", proposal("to pack", "09:00"), "did not understand"),
        ("buzz me at 9am to pack", proposal("to pack", "09:00", "03-05", timezone="Mars"), "time zone Mars"),
        ("buzz me on each 30th to pack", proposal("to pack", "09:00", monthly=30), "Not every month"),
        ("buzz me in 5 minutes to pack", proposal("to wire money", minutes=5), "What is it to be about"),
    ],
)
def test_a_models_reading_is_checked_against_the_askers_words(text, proposed, verdict):
    assert verdict in judged(text, proposed)


@pytest.mark.parametrize(
    ("text", "channel", "kept"),
    [
        ("buzz #eng", "#eng", "#eng"),
        ("buzz #eng-ops", "#eng", ""),
        ("buzz us", "here", "here"),
        ("buzz me", "here", ""),
    ],
)
def test_a_model_cannot_choose_a_place_that_the_asker_did_not_name(text, channel, kept):
    said = [Said(f"{text} in 5 minutes to pack", NOW)]
    assert to_request(proposal("to pack", minutes=5, channel=channel), said, ZONE).channel == kept


@pytest.mark.parametrize(
    "text",
    [
        "remnd me wednesday next week to book the MOT",
        "breif me on pricing every tues at 0830",
        "nag me every night at 10:30 to go to bed",
        "drop me a line at 16:00 to approve the leave",
        "don't let me forget Dad's birthday",
        "remind me when Jess is back to hand over the account",
    ],
)
def test_a_loosely_worded_request_is_not_taken_for_a_question(text):
    with pytest.raises(RequestRefused):
        read_request(text, ZONE, NOW)
