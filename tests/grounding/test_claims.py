import random
import unicodedata
from dataclasses import replace

import pytest

from agent_core.conversation import Answer, Claim, Source
from agent_core.conversation.codec import decode
from agent_core.grounding.claims import admits_ignorance, cited_by, correct_citations, split_claims
from agent_core.grounding.quotes import Quotable


def texts(answer):
    return [claim.text for claim in split_claims(answer)]


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("The pH is 6.2-6.5. Dr. Moe says so.[1] Why?", ["The pH is 6.2-6.5.", "Dr. Moe says so.[1]", "Why?"]),
        ("## Steps\n\n1. Stop it [1].\n2. Run `a. B`.\n- Done", ["Steps", "Stop it [1].", "Run `a. B`.", "Done"]),
        ("| Plan | Price |\n|---|--:|\n| Pro. Big | 8 [1] |", ["| Plan | Price |", "| Pro. Big | 8 [1] |"]),
        ("|A|B|\n|-|-|\n|Key|9|\n| - | - |\n---", ["|A|B|", "|Key|9|"]),
        ("Run:\n```sh\nquill --all\n\nquill up\n```\n[1]\n\n---", ["Run:", "```sh\nquill --all\n\nquill up\n```"]),
        ("開店は九時です。閉店は五時です [1]。", ["開店は九時です。", "閉店は五時です [1]。"]),
    ],
)
def test_a_claim_is_a_sentence_an_item_a_row_or_a_block_of_code(answer, claims):
    assert texts(answer) == claims


def test_every_word_of_any_answer_is_in_one_claim_at_its_stated_place():
    chance = random.Random(1)
    parts = ["Word", "é漢。", ". ", "? ", "\n", "\r\n", "\n\n", "- ", "`", "```", "    ", "[1]", "**", "\t", "> ", "\\"]
    for _ in range(500):
        answer = "".join(chance.choices(parts, k=chance.randint(1, 25)))
        claims = split_claims(answer)
        assert all(answer[claim.start : claim.end] == claim.text for claim in claims), answer
        assert sum(claim.text.count("Word") for claim in claims) == answer.count("Word"), answer


def supported_by(number, title="Page"):
    return lambda claim: replace(claim, verdict="supported", quotation=Source(title, "", "words", number=number))


@pytest.mark.parametrize(
    ("answer", "support", "corrected"),
    [
        ("Ann came [1][3]. Then `a[1]` ran [1].", supported_by(12), "Ann came [12]. Then `a[1]` ran [12]."),
        ("Ann came [1], and Bo too [2].", supported_by(2), "Ann came [1], and Bo too [2]."),
        ("Ann came. Bo too [1].", supported_by(2), "Ann came. Bo too [2]."),
        ("Twice her age is 80 [1].", supported_by(2, "calculate"), "Twice her age is 80 [1]."),
    ],
)
def test_a_wrong_citation_is_corrected_and_the_claims_keep_their_places(answer, support, corrected):
    text, claims = correct_citations(answer, [*map(support, split_claims(answer))])
    assert text == corrected and [text[claim.start : claim.end] for claim in claims] == texts(corrected)


def test_an_index_in_code_is_no_citation():
    assert cited_by(Claim("Use `rows[2]` [1].", 0, 0)) == {1} and cited_by(Claim("```\nrows[2]\n```", 0, 0)) == set()


PAGE = Source(
    "Limits",
    "",
    "Set `max_count` to at least **5**\\. The café’s [dead\\-letter queue](https://example.com/q)\n"
    "holds 2.5 GB for 130 days.\nPlan | Seats\nFree | 3 people\nPro | 40 people\n\n11",
)


@pytest.mark.parametrize(
    "quote",
    [
        "set max_count to at least 5.",
        "Set `max\\_count` to at least **5**\\.",
        unicodedata.normalize("NFD", "The CAFÉ's dead-letter  queue holds"),
        "“holds ２.５ GB”",
        "11",
    ],
)
def test_a_quotation_is_found_whatever_its_space_case_unicode_form_or_markdown(quote):
    assert Quotable(PAGE).find(quote) == quote


@pytest.mark.parametrize(
    "quote", ["", "…", "holds", "to at", "5 GB", "30 days", "at least 50", "Set max_count … 130 days", "old 2.5 GB"]
)
def test_a_quotation_that_is_altered_stitched_or_too_short_is_not(quote):
    assert Quotable(PAGE).find(quote) == ""


def test_a_tables_row_comes_with_its_header():
    assert Quotable(PAGE).find("40 people") == "Plan | Seats\nPro | 40 people"


def test_a_claim_stored_by_release_0_2_0_keeps_its_doubt_and_never_counts_as_verified():
    claims = '[{"text":"A.","start":0,"end":2,"doubt":"figure","source":1},{"text":"B.","start":3,"end":5,"doubt":""}]'
    answer = decode(Answer, f'{{"text":"A. B.","unverified":["7"],"claims":{claims}}}')
    assert [claim.verdict for claim in answer.claims] == ["unsupported", "unchecked"]


def test_only_the_writers_own_ignorance_is_an_admission():
    admissions = ["I couldn't find that.", "The manual does not say [1].", "There is no information on it."]
    facts = ["No personal information is stored [1].", "If the client is unable to find the server, it stops [1]."]
    assert [*map(admits_ignorance, admissions + facts)] == [True] * 3 + [False] * 2
