"""Choosing passages, recognising URLs, and reading a download as plain text."""

import io
import random
import re

import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from agent_core.documents.plain_text import read_document
from agent_core.documents.readers import Unreadable
from agent_core.text.passages import best_passages, pages, sentences
from agent_core.text.urls import matching_url, urls_in

FILLER = " ".join(f"Nothing much happened on day {day}." for day in range(200))


def pdf(text, password=None, owner=None):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(300, 100)
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Helvetica")}
    )
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    if password or owner:
        writer.encrypt(password or "", owner, permissions_flag=0)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def test_a_text_that_fits_is_left_alone():
    assert best_passages("One.\n\nTwo.", "two", 100) == "One.\n\nTwo."


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("The mill was founded by Édith Roux.", "Who is the FOUNDER, edith?"),
        ("She was born in 1950.", "How old is she?"),
        ("東京の人口は多い。", "人口はどれくらい"),
    ],
)
def test_the_passage_that_bears_on_the_question_is_chosen(fact, question):
    assert fact in best_passages(f"{FILLER} {fact} {FILLER}", question, 200)


def test_a_row_comes_with_its_header():
    table = "\n".join(["Prices follow.", "Year | Price", *(f"{year} | {year % 97}" for year in range(1700, 2000))])
    chosen = best_passages(table, "in 1901?", 80)
    assert "Year | Price\n" in chosen
    assert "1901 | 58" in chosen


def test_initials_and_decimals_end_no_sentence():
    assert sentences("Dr. J. R. Hale paid 3.50 in the U.S. Army. He left!") == [
        "Dr. J. R. Hale paid 3.50 in the U.S. Army.",
        "He left!",
    ]


def test_pages_stay_within_the_limit_and_lose_nothing():
    rng = random.Random(3)
    for _ in range(150):
        gaps = [" "] * 9 + [". ", "\n", "\n# ", " | ", "\r\n\r\n", " " + "x" * 300 + " "]
        text = "".join(f"W{n}{rng.choice(gaps)}" for n in range(rng.randint(1, 300)))
        limit = rng.randint(60, 900)
        found = pages(text, f"W{rng.randrange(300)}", limit)
        assert max(map(len, found)) <= limit
        assert set(re.findall(r"W\d+", " ".join(found))) == set(re.findall(r"W\d+", text))


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("See https://example.com/a?b=1&c=2.", "https://example.com/a?b=1&c=2"),
        ("(at https://example.com/Mercury_(planet))", "https://example.com/Mercury_(planet)"),
        ("[here](http://example.com/a), **", "http://example.com/a"),
        ("<https://example.com/a|label>", "https://example.com/a"),
        ("what is on Example.com/menu?", "https://Example.com/menu"),
        ("http://127.0.0.1:8000/wiki/A#B", "http://127.0.0.1:8000/wiki/A#B"),
    ],
)
def test_addresses_are_found_without_their_punctuation(text, url):
    assert urls_in(text) == {url}


def test_mail_addresses_and_numbers_are_not_web_addresses():
    assert urls_in("ann.lee@mail.example.com paid 3.50, e.g. at https://") == set()


@pytest.mark.parametrize("url", ["example.com/café", "HTTP://WWW.Example.com/caf%C3%A9/", "https://example.com/café#x"])
def test_another_spelling_opens_the_address_as_it_was_given(url):
    assert matching_url(url, {"https://example.com/café"}) == "https://example.com/café"


@pytest.mark.parametrize(
    "url",
    [
        *(f"https://example.com/a{added}" for added in ("?q=x", "/x", "x", ";x", "//", "%2Fx")),
        *(
            f"https://{host}/a"
            for host in ("x.example.com", "example.com.example.net", "x@example.com", "example.com:81")
        ),
        *("https://example.com/A", "https://example.com", "ftp://example.com/a", "http://[", ""),
    ],
)
def test_an_altered_address_is_not_known(url):
    assert matching_url(url, {"https://example.com/a"}) is None


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        ("\ufeffcafé\r\nau lait\r\n".encode(), "text/csv"),
        ("café\nau lait".encode("latin-1"), "text/plain; charset=ISO-8859-1"),
        ("café\rau lait".encode(), ""),
    ],
)
async def test_text_is_read_however_it_was_saved(data, media_type):
    assert await read_document(data, media_type) == ("café\nau lait", ())


async def test_a_pdf_is_read_whatever_it_is_called():
    assert await read_document(pdf("Sales rose 4%"), "application/octet-stream") == ("Sales rose 4%", ())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf("x", "word"), "password"),
        (pdf(""), "no text"),
        (b"%PDF-1.7 and no more", "damaged"),
        (b"\x89PNG\0", "image"),
    ],
    ids=range(4),
)
async def test_a_file_without_text_is_refused_with_its_cause(data, cause):
    with pytest.raises(Unreadable, match=cause):
        await read_document(data, "text/plain")
