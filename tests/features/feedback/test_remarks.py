import pytest

from agent_core.features.feedback.emoji import emoji_is_good
from agent_core.features.feedback.judge import Judgement, read_judgement
from agent_core.features.feedback.remarks import may_be_preference, may_be_rating
from agent_core.runtime.lessons import is_one_off

QUESTIONS = [
    "now divide that by 8",
    "and tomorrow?",
    "weather in Paris",
    "Who built the Great Wall?",
    "Great Wall of China length",
    "is that right?",
    "do cats always use their right paw",
    "perfect numbers below 1000",
    "no fly zones in 1991",
    "Which do people prefer, tea or coffee?",
    "Would I prefer Rome or Paris?",
    "that in feet?",
    "What is the song Call Me Maybe about?",
    "What will rates do going forward?",
    "How do I stop using so much RAM?",
    "If I moved to Spain, what tax would I pay?",
    "Translate to German: I live in Paris",
    "tell me why you should never use eval",
]


@pytest.mark.parametrize("text", QUESTIONS)
def test_ordinary_questions_are_not_judged(text):
    assert not may_be_rating(text) and not may_be_preference(text)


@pytest.mark.parametrize(
    "text",
    [
        "thanks, spot on",
        "no, that's too long",
        "Perfect!",
        "wrong",
        "shorter please",
        "👍",
        "That missed the point",
        "thx. And Oslo?",
    ],
)
def test_remarks_on_an_answer_are_judged(text):
    assert may_be_rating(text)


@pytest.mark.parametrize(
    "text",
    [
        "I prefer Fahrenheit",
        "use Fahrenheit please",
        "can you always answer in French?",
        "From now on answer in French",
        "please always use metric",
        "I’m based in Oslo",
    ],
)
def test_stated_preferences_are_judged(text):
    assert may_be_preference(text)


@pytest.mark.parametrize(
    ("output", "judgement"),
    [
        ('{"sentiment":"positive","lesson":"","stated":false}', Judgement(True)),
        ('```json\n{"sentiment": "Negative", "lesson": "a\\nb", "stated": true}\n```', Judgement(False, "a b", True)),
        ("Positive.", Judgement(True)),
        ("not positive", Judgement()),
        ('{"sentiment":["positive"],"lesson":7,"stated":"true"}', Judgement()),
        ('{"lesson":"' + "x" * 201 + '"}', Judgement()),
        ("", Judgement()),
    ],
)
def test_any_other_output_of_the_judge_counts_as_neither(output, judgement):
    assert read_judgement(output) == judgement


@pytest.mark.parametrize(
    ("emoji", "good"),
    [("👍🏿", True), ("❤️", True), ("thumbsup", True), ("-1::skin-tone-6", False), ("🤦‍♀️", False), ("👀", None)],
)
def test_emoji_are_read_in_any_tone(emoji, good):
    assert emoji_is_good(emoji) is good


@pytest.mark.parametrize(
    ("text", "errand"),
    [
        ("to file the report tomorrow", True),
        ("TO  BUY MILK", True),
        ("to give Bob the keys at 3pm", True),
        ("that the demo is on Friday", True),
        ("me to call in 2 hours", True),
        ("to always cite sources", False),
        ("to use metric units", False),
        ("to call me Ann", False),
        ("I work from home on Fridays", False),
        ("I start work at 9", False),
        ("to include tomorrow's forecast", False),
    ],
)
def test_an_errand_is_told_from_a_lesson(text, errand):
    assert is_one_off(text) is errand
