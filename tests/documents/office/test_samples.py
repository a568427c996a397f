"""The sample documents, and one document and one presentation as LibreOffice saves them in each format."""

import datetime
import random
from contextlib import suppress
from functools import cache

import pytest

from agent_core.documents.readers import Unreadable, parse
from tests.documents.office.builders import as_strict, epub_of, odt_of, sample, text_of, unzipped, zipped

ALLOWANCES = "Manager | Spain | 55\nOfficer | Spain | 55\nOfficer | Chile |\nIntern | ask first | ask first"
FIGURES = "It holds 10^6 litres of H₂O on 40 m^2 in Århus, Łódź and 東京."
LINK = "Printers are here <https://wiki.example.org/printers#floor-2>."
FILES = [*(f"rules.{form}" for form in ("docx", "doc", "odt", "rtf", "epub")), "deck.pptx", "deck.odp", "deck.ppt.gz"]


@cache
def read(name):
    return parse("upload", sample(f"office/{name}"))


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("lettered-clauses.docx", "Article 7 Guests\n  (a) Guests sign in at the gate.\n  (b) Guests wear a visitor's"),
        ("merged-allowance.docx", "Officer | Spain | 55\nTrainee | Chile | 48\nOfficer | Chile |"),
        ("struck-rule.docx", "Dogs are [crossed out: not] allowed in the office."),
        ("linked-guide.docx", "here <https://wiki.example.org/printers#floor-2>"),
        ("linked-guide.docx", "the planner <https://desks.example.org/book>"),
        ("bonus-equation.docx", "The bonus is S/12+5^2"),
        ("chart-in-word.docx", "Visitors by season:\nChart | Visitors\nSpring | 1830\nAutumn | 2470"),
        ("strict-format.docx", "The gate code changes every 90 days."),
        ("smartart-escalation.pptx", "• Help desk, 15 minutes\n• Duty engineer, 1 hour\n• Head of operations, 4 hours"),
    ],
)
def test_a_sample_reads_as_its_author_meant_it(name, reading):
    assert reading in text_of(sample(name))


@pytest.mark.parametrize("form", ["pptx", "odp", "ppt.gz"])
def test_what_the_master_puts_on_every_slide_is_read_once_without_its_prompts(form):
    texts = [passage.text for passage in read(f"master.{form}").passages]
    assert texts == ["Prices\nOn every slide of this design: Prices exclude VAT.", "Terms"]


def test_a_slide_that_hides_the_masters_shapes_does_not_get_their_text():
    parts = unzipped(sample("office/master.pptx"))
    first = "ppt/slides/slide1.xml"
    parts[first] = parts[first].replace(b"<p:sld ", b'<p:sld showMasterSp="0" ')
    assert text_of(zipped(parts)).split("Terms") == [
        "Prices\n",
        "\nOn every slide of this design: Prices exclude VAT.",
    ]


@pytest.mark.parametrize("form", ["docx", "doc", "odt", "rtf"])
def test_a_document_reads_alike_in_every_format(form):
    document = read(f"rules.{form}")
    access, figures, *others = document.passages
    assert (document.title, access.place, figures.place) == ("Office rules", "1. Access", "2. Figures")
    assert access.text.split("\n")[1:] == [
        *("Article 7 Entry", "  (a) Doors stay shut.", "  (b) Wear your badge.", "Article 8 Exit"),
        *("• Kit", "  • Torch"),
        "Dogs are [crossed out: not] allowed. Cats are [crossed out: never] welcome.",
        "[crossed out: Old rule.] This stands.",
        "The code is [hidden: 4711] secret.",
        "Rotate keys [proposed deletion: yearly][proposed insertion: daily].",
        LINK,
    ]
    assert figures.text.split("\n")[1:4] == [
        FIGURES,
        "Turnover was 740 [footnote 1] in all [footnote i].",
        "The fee is 90 [comment by Reviewer: Too low?] a day.",
    ]
    assert ALLOWANCES in figures.text and figures.text.endswith("Last words.\nReport within 48 hours.")
    assert [(each.place, each.text) for each in others] == [
        ("Footnotes", "[footnote 1] Before tax."),
        ("Endnotes", "[footnote i] See the ledger."),
        ("Page header", "Draft 7"),
        ("Page footer", "Internal use"),
    ]


@pytest.mark.parametrize(
    ("name", "readings"),
    [
        ("rules.docx", ["is S/12+5^2", "Guests\nSpring | 1830", '[image "Floor plan": not read]', "Tea ☐Coffee ☒"]),
        ("rules.odt", ["is S/12 + 5^2", "Chart: Visitors | Guests", '[image "Floor plan": not read]', "Tea ☐Coffee ☒"]),
        ("rules.rtf", ["is S/12+5^2", '[image "Floor plan": not read]', "Tea [check box: not read]"]),
        ("rules.doc", ["is [embedded object: not read]", "Plan: [image: not read]", "Tea ☐Coffee ☒"]),
        ("rules.epub", [FIGURES, LINK, ALLOWANCES, "[crossed out: not]", "[hidden: 4711]", "740 [footnote 1]"]),
        ("deck.pptx", ["[crossed out: not]", "S/12+5^2", "Guests\nSpring | 1830", '[image "Floor plan": not read]']),
        ("deck.odp", ["[crossed out: not]", "S/12 + 5^2", "Guests\nSpring | 1830", '[image "Floor plan": not read]']),
        ("deck.ppt.gz", ["[image: not read]", "[embedded object: not read]"]),
    ],
)
def test_equations_charts_pictures_and_boxes_are_read_or_leave_a_marker(name, readings):
    assert [each for each in readings if each not in read(name).text] == []


@pytest.mark.parametrize("form", ["doc", "odt"])
def test_a_form_keeps_its_choices_symbols_own_footnote_marks_and_inner_tables(form):
    assert read(f"order.{form}").text.split("\n") == [
        *("Urgent: Yes", "Dose ≥5 μg [footnote †]", "Part | Sizes", "Bolt | S / 4; M / 6", "[footnote †] Daily.")
    ]


@pytest.mark.parametrize("name", ["rules.doc", "rules.rtf", "rules.epub", "deck.ppt.gz"])
def test_a_file_has_the_date_that_it_states(name):
    assert read(name).date == datetime.date(2024, 3, 5)


@pytest.mark.parametrize("form", ["pptx", "odp", "ppt.gz"])
def test_a_presentation_reads_alike_in_every_format_and_untitled_or_empty_slides_keep_their_numbers(form):
    slides = {each.place: each.text for each in read(f"deck.{form}").passages}
    assert [*slides] == ["slide 1", "slide 2", "slide 4", "slide 5", "slide 6"]
    assert slides["slide 1"].endswith(f"It holds 10^6 litres of H₂O in Łódź.\n{LINK}\nSpeaker's notes: Smile.")
    assert (
        slides["slide 2"] == "3. Clear the belt.\n4. Press start.\n• Kit\n  • Torch\n[comment by Reviewer: Too fast?]"
    )
    assert slides["slide 4"] == f"Grade | Country | Allowance\n{ALLOWANCES}"
    assert slides["slide 5"] == "[hidden slide: The old price was 140.]"


@pytest.mark.parametrize("name", ["guide-2.epub", "guide-3.epub", "guide.odp"])
def test_pandocs_books_and_slides_keep_their_meaning(name):
    assert (read(name).title, read(name).passages[1].place) in [("Depot guide", "Access"), ("Depot guide", "slide 2")]
    readings = [
        "Dogs are [crossed out: not] allowed. It holds 10^6 litres of H₂O in Łódź.",
        "3. Clear the belt.\n4. Press start <https://wiki.example.org/belt>.",
        *("Grade | Spain | Chile\nOfficer |  | 48", "☒ Post", "☐ Keys", "1. Before tax."),
    ]
    assert [each for each in readings if each not in read(name).text] == []


def test_a_field_in_the_condition_of_a_docs_field_is_no_text():
    old, new = (each.encode("utf-16-le") for each in ("Doors stay shut.", "\x13IF\x13A\x14x\x15=1\x14Yes\x15."))
    assert "(a) Yes.\n" in text_of(sample("office/rules.doc").replace(old, new))


@pytest.mark.parametrize(
    ("stored", "title"),
    [
        (b"\x1e\0\0\0\r\0\0\0" + "ПРАВИЛА ДЕПО".encode("cp1251"), "ПРАВИЛА ДЕПО"),
        (b"\x1f\0\0\0\6\0\0\0" + "Map\0\x1fx".encode("utf-16-le"), "Map"),
    ],
    ids=["narrow", "wide, with too great a length"],
)
def test_an_old_files_title_is_in_its_own_code_page_and_ends_at_a_zero(stored, title):
    data = sample("office/rules.doc").replace(b"\2\0\0\0\xe9\xfd", b"\2\0\0\0\xe3\x04")  # from UTF-8 to 1251
    assert parse("a", data.replace(b"\x1e\0\0\0\r\0\0\0Office rules", stored)).title == title


@pytest.mark.parametrize("name", ["office/rules.docx", "office/deck.pptx", "chart-in-word.docx"])
def test_strict_open_xml_reads_like_the_usual_kind(name):
    assert text_of(as_strict(sample(name))) == text_of(sample(name))


@pytest.mark.parametrize("name", FILES)
def test_half_a_file_is_said_to_be_damaged(name):
    data = sample(f"office/{name}")
    with pytest.raises(Unreadable, match="is damaged"):
        parse("upload", data[: len(data) // 2])


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("rules.docx", "word/document.xml"),
        ("rules.odt", "content.xml"),
        ("rules.epub", "OEBPS/content.opf"),
        ("deck.pptx", "ppt/slides/slide2.xml"),
        ("deck.odp", "content.xml"),
    ],
)
def test_a_package_with_a_broken_part_is_said_to_be_damaged(name, part):
    parts = unzipped(sample(f"office/{name}"))
    with pytest.raises(Unreadable, match="is damaged"):
        parse("upload", zipped(parts | {part: parts[part][:-40]}))


@pytest.mark.parametrize("name", FILES)
def test_scrambled_bytes_give_a_reading_or_a_plain_refusal(name):
    rng, data = random.Random(name), sample(f"office/{name}")
    for _ in range(4):
        scrambled = bytearray(data)
        for at in rng.sample(range(8, len(data)), 12):
            scrambled[at] = rng.randrange(256)
        with suppress(Unreadable):
            assert parse("upload", bytes(scrambled)).text.encode()


def locked_doc():
    data = bytearray(sample("office/rules.doc"))
    data[data.index(b"\xec\xa5") + 11] |= 1  # the flag in the document's first record
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (locked_doc(), "needs a password"),
        (sample("office/deck.ppt.gz").replace(b"\x5f\xc0\x91\xe3", b"\xdf\xc4\xd1\xf3"), "needs a password"),
        (odt_of("", **{"META-INF/manifest.xml": "<m><f><encryption-data/></f></m>"}), "needs a password"),
        (
            epub_of("x", **{"META-INF/encryption.xml": '<e><CipherReference URI="b/text/part%200.xhtml"/></e>'}),
            "copy-protected",
        ),
    ],
    ids=["doc", "ppt", "odt", "epub"],
)
def test_an_encrypted_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(Unreadable, match=cause):
        parse("upload", data)
