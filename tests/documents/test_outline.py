"""A long document's outline, its sections, and what an excerpt says that it left out."""

from functools import cache

import docx
import pytest

from agent_core.documents.readers import Document, parse
from agent_core.documents.readers.excerpts import Room, in_order, search
from agent_core.documents.readers.outline import find_section, outline_of
from agent_core.documents.readers.places import with_parts
from agent_core.models.token_estimates import tokens_in
from tests.documents.contracts import contract_docx, contract_pdf, define_numbering, number
from tests.documents.test_readers import saved


@cache
def contract(form):
    return parse("a", contract_pdf() if form == "pdf" else contract_docx())


def text_of(document, section):
    return " ".join(" ".join(document.passages[at].text for at in find_section(document.passages, section)).split())


@pytest.mark.parametrize("form", ["pdf", "docx"])
@pytest.mark.parametrize(
    ("section", "first", "last"),
    [
        ("Fees", "7.1 ", "7.25 "),
        ("7. FEES", "7.1 ", "7.25 "),
        ("section 7", "7.1 ", "7.25 "),
        ("Term", "2.1 ", "2.25 "),
        ("fees to taxes", "7.1 ", "9.25 "),
        ("clause 8.7", "8.7 The Customer", "30 days of receipt"),
    ],
)
def test_a_section_is_found_by_its_heading_or_number(form, section, first, last):
    text = text_of(contract(form), section)
    assert first in text and last in text and " 11.5 " not in text and "36.5 " not in text


@pytest.mark.parametrize(
    ("section", "pages"),
    [("pages 3-4, 9", [3, 4, 9]), ("Page 40", [40]), ("page 3 to page 5", [3, 4, 5]), ("p. 2", [2]), ("page 41", [])],
)
def test_pages_are_found_by_their_numbers(section, pages):
    passages = contract("pdf").passages
    assert sorted({int(passages[at].place[5:]) for at in find_section(passages, section)}) == pages


def test_a_pdfs_outline_has_its_headings_with_their_pages_and_keeps_to_its_limit():
    passages = contract("pdf").passages
    outline = outline_of(passages, 1000)
    assert "pages 1-40" in outline and "\n8. INVOICING (page 7)\n" in outline and len(outline.splitlines()) == 42
    short = outline_of(passages, 60)
    assert tokens_in(short) < 100 and "of its 41 headings" in short


def test_hits_come_in_order_with_each_gap_named():
    found = search(contract("pdf"), "notary premiums", Room(700), only_matches=True)
    assert [passage.place for passage in found.passages][:1] == ["page 30"] and found.passages[-1].place == "page 40"
    assert found.gaps[0].startswith("pages 1-29") and "pages 31-39" in found.gaps[1]


def test_chinese_is_measured_in_tokens_and_not_in_characters():
    found = in_order(parse("a.txt", ("合同的条款如下。" * 2000).encode()), Room(5000))
    assert found.next and tokens_in("".join(passage.text for passage in found.passages)) <= 5000


def test_a_long_document_without_headings_can_be_cited_and_read_by_part():
    document = docx.Document()
    for n in range(300):
        document.add_paragraph(f"Paragraph {n} says little, but says it at some length, and so it fills its line.")
    parted = Document("", tuple(with_parts(parse("a", saved(document)).passages)))
    assert [passage.place for passage in in_order(parted, Room(50_000)).passages] == [f"part {n}" for n in range(1, 8)]
    assert "Paragraph 299" in text_of(parted, "part 7") and "Paragraph 0" not in text_of(parted, "part 7")


def test_words_own_numbers_are_read():
    document = docx.Document()
    define_numbering(document, ("upperRoman", "Article %1"), ("lowerLetter", "(%2)"), ("bullet", "o"))
    for level, text in [(0, "One"), (1, "first"), (2, "point"), (1, "second"), (0, "Two"), (1, "again")]:
        number(document.add_paragraph(text), level)
    document.add_paragraph("Styled", "List Number")
    assert parse("a", saved(document)).text.split("\n") == [
        *("Article I One", "  (a) first", "    • point", "  (b) second", "Article II Two", "  (a) again", "1. Styled")
    ]
