"""Scans and images. A few tests run real OCR on small pictures; those of its limits replace it."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from agent_core.documents.readers import Document, Passage, Unreadable, markers, ocr, parse, read, recognition
from agent_core.documents.readers.layout.columns import column_by_column
from agent_core.documents.readers.layout.spans import Box, Span, text_of
from agent_core.offload import Overrun
from tests.documents.pdfs import WHOLE_PAGE, pdf_with, picture_of, saved, text

needs_ocr = pytest.mark.skipif(not ocr.is_installed(), reason="install the `ocr` extra")
SCAN = markers.not_read("scanned page")


@needs_ocr
async def test_a_scanned_page_is_read_in_its_place_and_marked():
    found = await read("a.pdf", Path(__file__).with_name("samples").joinpath("scan-with-page-number.pdf").read_bytes())
    _, scanned, number = found.passages
    assert scanned.text == f"{markers.OCR}\nSchedule of payments\nThe deposit is 3,150 and falls due on 1 October."
    assert (scanned.place, scanned.anchor, scanned.scan, number.text) == ("page 2", "page=2", b"", "Page 2 of 2")
    assert not found.notes


@needs_ocr
@pytest.mark.parametrize(("angle", "form"), [(3, "jpeg"), (90, "png"), (180, "webp")])
async def test_a_turned_picture_is_read_with_its_table(angle, form):
    picture = picture_of("The fee is 999 euros a month.", ("Task", "Monday", "Friday"), ("Boiler", "", "7"))
    found = await read("a", saved(picture.rotate(angle, expand=True, fillcolor="white"), form))
    assert found.text == f"{markers.OCR}\nThe fee is 999 euros a month.\nTask | Monday | Friday\nBoiler |  | 7"


@needs_ocr
async def test_small_text_in_the_corner_of_a_blank_picture_is_read():
    found = await read("a.png", saved(picture_of("Error 417: no valve", "Retry at 10:45", size=(1400, 2200))))
    assert found.text == f"{markers.OCR}\nError 417: no valve\nRetry at 10:45"


def test_a_long_screenshot_is_read_in_bands_with_each_line_once(monkeypatch):
    pytest.importorskip("rapidocr")
    monkeypatch.setattr(recognition, "_DETECTED_PIXELS", 60_000)
    lines = [f"Row {number}" for number in range(10, 30)]
    assert [*map(text_of, recognition.lines_in(saved(picture_of(*lines, size=(128, 760)))))] == lines


@needs_ocr
async def test_a_script_that_ocr_cannot_read_leaves_a_marker_and_no_stray_figures():
    mixed = picture_of("The invoice is due by the end of May.", "Оплата 250 рублей", size=(480, 100))
    foreign = picture_of("Оплата 250 рублей до марта", "Η πληρωμή είναι 250 ευρώ", size=(480, 100))
    found = await read("fax.tif", saved(mixed, "tiff", save_all=True, append_images=[foreign]))
    first, second = found.passages
    assert first.text.endswith("end of May.\n[illegible text: not read]") and second.text == SCAN
    assert found.notes == ("The scan of page 2 was not read, because OCR found no text that it can read.",)


@needs_ocr
@pytest.mark.parametrize("length", [10, 300])
async def test_part_of_an_image_gets_one_sentence(length):
    with pytest.raises(Unreadable, match=r"^The file is an image( that is damaged|, and OCR failed)[^.]*\.$"):
        await read("a.png", saved(picture_of("Some words"))[:length])


def test_without_the_extra_an_image_is_refused_with_its_name(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(Unreadable, match=r"is an image\..*pip install 'footnote-bot\[ocr\]'"):
        parse("a.png", saved(picture_of("Some words")))


def test_pages_past_the_limit_get_markers_and_a_note(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    monkeypatch.setattr(ocr, "MOST_PAGES", 2)
    found = parse("a.pdf", pdf_with(text(60, 500, "Cover"), *[WHOLE_PAGE] * 4))
    assert [(each.text, bool(each.scan)) for each in found.passages[1:]] == [(SCAN, True)] * 2 + [(SCAN, False)] * 2
    assert found.notes == ("The scan of pages 4, 5 was not read, because OCR reads 2 pages of a file at most.",)


async def test_a_page_that_fails_or_comes_too_late_keeps_its_marker_and_the_others_are_read(monkeypatch):
    async def run(seconds, function, placeholder, known):
        if placeholder.scan == b"huge":
            raise Overrun("needed too much memory")
        if placeholder.scan == b"slow":
            await asyncio.Event().wait()
        return [replace(placeholder, text="Read", scan=b"")]

    monkeypatch.setattr(ocr._recognisers, "run", run)
    monkeypatch.setattr(ocr, "MOST_PAGES", 4)
    scans = [b"huge", b"fine", b"slow", b"fine", b"fine"]
    passages = tuple(Passage(SCAN, f"page {number}", scan=scan) for number, scan in enumerate(scans, 1))
    found = await ocr.with_scans_read(Document("", passages), seconds=0.01)
    assert [each.text for each in found.passages] == [SCAN, "Read", SCAN, SCAN, SCAN]
    assert found.notes == (
        "The scan of page 1 was not read, because OCR needed too much memory.",
        "The scan of pages 3, 4 was not read, because OCR ran out of time.",
        "The scan of page 5 was not read, because OCR reads 4 pages of a file at most.",
    )
    with pytest.raises(Unreadable, match="The file is a scan, and OCR needed too much memory"):
        await ocr.with_scans_read(Document("", passages[:1]))


@pytest.mark.parametrize(
    ("words", "order"),
    [("so it goes. And so", "TLLLLRRRR"), ("A term of art", "TLRLRLRLR"), ("a phrase in a cell", "TLRLRLRLR")],
)
def test_scanned_columns_of_prose_are_read_one_after_the_other_but_a_glossary_across(words, order):
    def span(name, left, right, row):
        return Span(f"{words} {name}", Box(left, -12 * row, right, 10 - 12 * row))

    lines = [[span("T", 0, 420, 0)], *([span("L", 0, 200, row), span("R", 220, 420, row)] for row in range(1, 5))]
    assert "".join(map(text_of, column_by_column(lines))).replace(words, "").replace(" ", "") == order
