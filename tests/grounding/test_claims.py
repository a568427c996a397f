"""The claim check, which looks for each sentence of an answer in its sources."""

import random
from itertools import pairwise

import numpy as np
import pytest

from agent_core import Source, tool
from agent_core.agent import Material, Question
from agent_core.conversation import Answer
from agent_core.grounding.claims import check_claims, closest_passages, hint, novelty
from tests.agent.test_loop import agent_with, steps_of
from tests.benchmarks import claims as fitting
from tests.standins.model import Use

BRIDGE = Source(
    "Varda Bridge",
    "https://a.example/bridge",
    "The Varda Bridge is a steel bridge in the north of Ostrava. It was designed by Helena Marek and opened in 1931. "
    "The bridge is 412 metres long. Its towers are 58 metres tall. Lorries are not allowed on the upper deck. "
    "Traffic on the bridge increased after the war. The bridge is older than the Lune Tunnel.",
    number=1,
)
MUSEUM = Source(
    "Glass Museum",
    "https://a.example/museum",
    "The Glass Museum was founded by Tomas Riedel in 1964. It holds a collection of painted church windows. "
    "The museum is open on public holidays.",
    number=2,
)
GERMAN = Source("Brücke", "", "Die Brücke wurde von Helena Marek entworfen und ist seit 1931 in Betrieb.", number=3)
INVENTION = "Local fishermen believe that touching its railings brings lifelong luck [1]."


def doubts(answer, sources=(BRIDGE, MUSEUM), question="Tell me about the bridge"):
    return [claim.doubt for claim in check_claims(answer, sources, question)]


@pytest.mark.parametrize(
    ("answer", "doubt"),
    [
        ("Helena Marek designed the Varda Bridge, which opened in 1931 [1].", ""),
        ("The bridge is about 410 m long. [1]", ""),
        ("Lorries aren't allowed on the upper deck [1].", ""),
        ("Lorries are banned from the upper deck [1].", ""),
        ("The Lune Tunnel is younger than the bridge [1].", ""),
        ("The bridge opened in 1931 and the museum was founded in 1964 [1][2].", ""),
        ("Tomas Riedel founded the museum.", ""),
        (INVENTION, "unfound"),
        ("The bridge was painted by Oskar Lindqvist [1].", "unfound"),
        ("The bridge is 530 metres long [1].", "figure"),
        ("Lorries are allowed on the upper deck [1].", "conflict"),
        ("The museum isn't open on public holidays [2].", "conflict"),
        ("Traffic on the bridge decreased after the war [1].", "conflict"),
        ("The Varda Bridge is a steel bridge in the south of Ostrava [1].", "conflict"),
        ("The bridge is younger than the Lune Tunnel [1].", "conflict"),
        ("The Lune Tunnel is older than the bridge [1].", "conflict"),
        ("Its towers are 412 metres tall [1].", "conflict"),
        ("The Glass Museum was founded in 1931 [2].", "conflict"),
        ("The Varda Bridge was designed by Tomas Riedel [1].", "conflict"),
        ("The bridge is 412 metres long [2].", "miscited"),
        ("It holds a collection of painted church windows. [1]", "miscited"),
        ("Tomas Riedel [1]", "miscited"),
    ],
)
def test_a_claim_is_judged_by_the_passages_closest_to_it(answer, doubt):
    assert doubts(answer) == [doubt]


@pytest.mark.parametrize(
    "text",
    [
        "Hello there, Priya!",
        "Would you like directions or nearby restaurant suggestions?",
        "Here are several remarkable engineering highlights worth knowing:",
        "## Remarkable engineering highlights worth knowing",
        "```python\nprint('lifelong luck for local fishermen')\n```",
        "`fishermen.touch(railings, luck='lifelong')`",
        "The sources do not say who paid for painting or yearly repairs.",
        "I couldn't find ticket prices or wheelchair access details.",
        "I hope this helps with planning your upcoming holiday trip!",
        "You mentioned travelling alongside elderly relatives next autumn.",
    ],
)
def test_what_claims_nothing_is_passed_over(text):
    assert doubts(f"{text}\n\nThe bridge is 412 metres long [1].") == [""]


def test_the_askers_own_words_and_the_calculators_results_raise_no_doubt():
    asked = "My elderly uncle hates crowded tourist buses. How much taller is it than his 21 m house?"
    answer = "Your elderly uncle hates crowded tourist buses. That leaves a rather striking height gap of 37 metres."
    assert doubts(answer, [BRIDGE, Source("", "", "58 - 21 = 37")], asked) == [""]


@pytest.mark.parametrize(
    ("answer", "source"),
    [
        ("Die Brücke wurde von Helena Marek entworfen und ist sehr lang [1].", BRIDGE),
        ("Le pont a été conçu par Helena Marek [1].", BRIDGE),
        ("Silla projekteeris Helena Marek ning see avati pärast pikka ehitust [1].", BRIDGE),
        ("这座桥由海伦娜设计，位于城市北部。[1]", BRIDGE),
        ("Мост спроектировала Хелена Марек [1].", BRIDGE),
        ("The crossing was designed by Helena Marek and has carried traffic ever since [3].", GERMAN),
    ],
)
def test_it_abstains_between_languages(answer, source):
    assert doubts(answer, [source]) == []


def test_a_terse_answer_is_taken_to_be_in_the_language_of_the_question():
    terse = "Managers in Lisbon approve satellite modems on alternate quarters [1]."
    assert [claim.doubt for claim in check_claims(terse, [BRIDGE], "Who designed the bridge?")] == ["unfound"]


def test_it_works_within_another_language_and_abstains_with_no_source():
    answer = "Die Brücke wurde von Helena Marek entworfen [3]. Viele Fischer glauben fest an ihre heilende Wirkung [3]."
    assert doubts(answer, [GERMAN]) == ["", "unfound"]
    assert doubts(INVENTION, []) == []


def test_a_long_page_does_not_hide_an_invention():
    words = ["local", "fishermen", "believe", "touching", "railings", "brings", "lifelong", "luck"] * 2
    page = "\n".join(f"The {word} entry is here. " + "Nothing else happened on that day. " * 20 for word in words)
    assert doubts(INVENTION, [BRIDGE, Source("Diary", "", page, number=2)]) == ["unfound"]


def test_places_are_those_of_the_answer_whatever_its_markup():
    pieces = [
        INVENTION,
        "\r\n",
        "\n\n",
        "- ",
        "1. ",
        "**Bold.** ",
        "`a. B`",
        " [2] ",
        "😀",
        "| a | b |\n",
        "```",
        ". ",
        "。",
    ]
    rng = random.Random(1)
    for _ in range(300):
        answer = "".join(rng.choices(pieces, k=8))
        claims = check_claims(answer, [BRIDGE])
        assert all(claim.text == claim.text.strip() == answer[claim.start : claim.end] for claim in claims)
        assert all(one.end <= other.start for one, other in pairwise(claims))
    assert [claim.text for claim in check_claims(f"Hi!\r\n\r\n1. {INVENTION} It is long. [1]", [BRIDGE])] == [
        INVENTION,
        "It is long. [1]",
    ]


def test_the_hint_is_one_line_and_each_claim_has_its_passage():
    text = f"The bridge is 412 metres long [2]. {INVENTION} Lorries are allowed on the upper deck [1]."
    answer = Answer(text, claims=check_claims(text, [BRIDGE, MUSEUM]))
    assert hint(answer) == (
        "Worth checking against the sources: “The bridge is 412 metres long” (perhaps from [1]), "
        "“Local fishermen believe that touching its railings brings…” and 1 more. Say “why” to compare."
    )
    assert hint(answer, claims=False) == ""
    assert closest_passages(answer.claims, [BRIDGE, MUSEUM]) == [
        "The bridge is 412 metres long.",
        "",
        "Lorries are not allowed on the upper deck.",
    ]


async def test_a_files_text_and_a_querys_rows_are_sources_and_small_talk_is_not_checked():
    @tool
    def query_table(sql: str) -> str:
        """Run SQL."""
        return "region | revenue\nNorthland | 5200\nSouthland | 3100"

    rows = "Northland has a revenue of 5,200. Heavy seasonal flooding ruined several warehouse deliveries."
    script = [Use("query_table", sql="select 1"), rows, f"The bridge is 412 metres long. {INVENTION}", INVENTION]
    async with agent_with(script, [query_table]) as (agent, provider):
        queried = (await steps_of(agent))[-1]
        attached = (await steps_of(agent, Question("Length?", material=(Material("a.txt", BRIDGE.text, number=1),))))[
            -1
        ]
        chatted = (await steps_of(agent))[-1]
    assert queried.unsupported == ("Heavy seasonal flooding ruined several warehouse deliveries.",)
    assert (attached.unsupported, chatted.claims, len(provider.requests)) == ((INVENTION,), (), 4)


def test_the_weights_are_those_that_the_script_fits_and_reach_the_targets(shared_data):
    rows = fitting.labelled(shared_data)
    data = fitting.sentences_of(rows)
    weights = fitting.fit(data, np.ones(len(data.marked), dtype=bool))
    assert list(weights) == pytest.approx([novelty.INTERCEPT, *novelty.WEIGHTS], abs=0.1)
    flags = fitting.cross_validated(data, fitting.FALSE_FLAGS, seed=0)
    recall, false_flags, *_ = fitting.measures(data, flags, "qa", rows)
    assert recall >= 0.35 and false_flags <= 0.031
