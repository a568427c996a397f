"""The figure check, and its measured rates, which `-s` shows.

The cases in figure_cases/ are model-written and model-labelled.
"""

import json
import random
from pathlib import Path

import pytest

from agent_core.grounding.figures import unverified_figures

TODAY = "Friday 25 December 2026, 12:00 UTC"


@pytest.fixture(scope="module")
def cases():
    files = sorted(Path(__file__).with_name("figure_cases").glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def caught(case, evidence):
    """Whether the altered answer has a figure flagged that is not also flagged in the correct answer."""
    return bool(set(unverified_figures(case["altered"], evidence)) - set(unverified_figures(case["answer"], evidence)))


def rate(name, outcomes):
    print(f"\n{name}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.1%})")
    return sum(outcomes) / len(outcomes)


def among_others(cases, place):
    return [TODAY, *(cases[place - back]["evidence"] for back in range(11))]


def test_at_most_two_in_a_hundred_sound_answers_are_flagged(cases):
    assert len(cases) >= 325
    flagged = [bool(unverified_figures(case["answer"], [case["evidence"], TODAY])) for case in cases]
    assert rate("Sound answers flagged", flagged) <= 0.02


def test_at_least_nine_in_ten_altered_figures_are_caught(cases):
    assert rate("Altered figures caught", [caught(case, [case["evidence"], TODAY]) for case in cases]) >= 0.9


def test_most_altered_figures_are_still_caught_among_the_evidence_of_ten_other_questions(cases):
    """Unrelated numbers match some wrong figures by chance, so fewer than nine in ten are caught here."""
    padded = [(case, among_others(cases, place)) for place, case in enumerate(cases)]
    flagged = [bool(unverified_figures(case["answer"], evidence)) for case, evidence in padded]
    assert rate("Flagged, among other evidence", flagged) <= 0.02
    assert rate("Caught, among other evidence", [caught(*each) for each in padded]) >= 0.85


@pytest.mark.parametrize(
    ("answer", "evidence", "named"),
    [
        ("It has 1.2 million people.", "1,234,567", ()),
        ("It has 1.2 billion people.", "1.2 million", ("1.2 billion",)),
        ("It has 1.234.567 people.", "1\u202f234\u202f567", ()),
        ("It is 13.8 billion years old.", "13.787±0.020 billion years", ()),
        ("It is ₹6.81 lakh crore.", "₹6,81,210 crore", ()),
        ("It is ₹6.18 lakh crore.", "₹6,81,210 crore", ("₹6.18 lakh crore",)),
        ("Son 2,5 mil millones.", "2.5 billion", ()),
        ("लगभग 142.9 करोड़ है", "1,428,627,663", ()),
        ("It opened in 1890.", "1889", ("1890",)),
        ("It costs $55.10, up 12%, or $55.10 with tax.", "no price", ("$55.10", "12%")),
        ("It is 330 m[1], or 1,083 ft.", "330 m", ()),
        ("It is 330 m, or 1,183 ft.", "330 m", ("1,183",)),
        ("It is 14 °F.", "-10 °C", ()),
        ("It is 14 °F.", "10 °C", ("14",)),
        ("There are 37 of them.", "[37] A page: nothing", ("37",)),
        ("12. Fly the A380 at 14:35 [41], see `x = 99` or https://example.com/987", "", ()),
    ],
)
def test_only_figures_found_nowhere_are_named_as_written(answer, evidence, named):
    assert unverified_figures(answer, [evidence]) == named


@pytest.mark.parametrize("seed", range(3))
def test_a_text_always_bears_itself_out(seed):
    chance = random.Random(seed)
    pieces = [*"01.,-/%$e°C٣½   ", "25", "000", "1999", "x10^", "million", "km", "about"]
    for _ in range(500):
        text = "so " + "".join(chance.choices(pieces, k=10))
        assert unverified_figures(text, [text]) == (), text
        unverified_figures(text, ["0 12.5 1999"])


@pytest.mark.parametrize("unit", ["9", "9,", "9.", "999 ", " ", "17.25 km, ", "-"])
def test_a_flood_of_one_token_is_checked_within_the_time_limit(unit):
    flood = unit * (20_000 // len(unit))
    assert unverified_figures(f"So {flood} and it is 77,123 tall.", [flood])[-1] == "77,123"


def test_a_star_between_figures_does_not_join_them():
    assert unverified_figures("8317*296 = **2461832**", ["8317 * 296 = 2461832"]) == ()
