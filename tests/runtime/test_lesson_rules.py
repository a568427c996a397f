import pytest

from agent_core.features.weather.preferences import units_in
from agent_core.runtime.lessons import Lesson, home_in, replaces


@pytest.mark.parametrize(
    ("older", "newer", "replaced"),
    [
        ("prefers Celsius", "I prefer Fahrenheit", True),
        ("wants short answers", "I like long, detailed answers", True),
        ("be brief", "give me detailed explanations", True),
        ("lives in Oslo", "I moved to Rome", True),
        ("answer in French", "always reply in German", True),
        ("I like emoji", "never use emojis", True),
        ("I am a vegetarian", "I am not a vegetarian", True),
        ("I live in Oslo and prefer Celsius", "prefers Fahrenheit", False),
        ("lives in Oslo", "my sister lives in Rome", False),
        ("wants short answers", "prefers Fahrenheit", False),
        ("I like French food", "answer in German", False),
        ("prefers Fahrenheit", "my main metric is revenue", False),
        ("wants short answers", "I write long novels", False),
        ("I like cats", "I like dogs", False),
    ],
)
def test_a_newer_lesson_replaces_only_one_that_it_covers(older, newer, replaced):
    assert replaces(newer, older) is replaced


@pytest.mark.parametrize(
    ("text", "home", "units"),
    [
        ("I live in Paris, TX and prefer Fahrenheit", "Paris, TX", "imperial"),
        ("never use Fahrenheit", "", "metric"),
        ("Celsius, not Fahrenheit", "", "metric"),
        ("my home is Oslo", "Oslo", None),
        ("my sister lives in Rome", "", None),
        ("I study at Imperial College", "", None),
    ],
)
def test_home_and_units_are_read_from_lessons(text, home, units):
    assert (home_in([Lesson(text, 0)]), units_in([Lesson(text, 0)])) == (home, units)
