"""Scans and screenshots as attachments. OCR itself is replaced: see tests/documents/test_ocr.py."""

import asyncio
from dataclasses import replace

import pytest

from agent_core.documents.readers import Unreadable, ocr
from agent_core.models.profile import BUILTIN_PROFILE
from agent_core.models.retry import RetryingModel
from tests.documents.pdfs import WHOLE_PAGE, pdf_with, picture_of, saved, text
from tests.features.files.test_files import BYTES, NOTE, cached, last_post, reader
from tests.standins.loopback import until
from tests.standins.model import Use

pytestmark = pytest.mark.skipif(not ocr.is_installed(), reason="install the `ocr` extra")
SCAN = ("lease.pdf", BYTES, pdf_with(text(60, 500, "Lease"), WHOLE_PAGE))
SCREENSHOT = ("error.png", "image/png", saved(picture_of("Error 417")))


@pytest.fixture
def texts(monkeypatch):
    """What OCR gives for each picture in turn. A test fails if it is asked for more."""
    queue = []

    async def run(seconds, function, placeholder, known):
        if isinstance(found := queue.pop(0), asyncio.Event):
            await found.wait()
        if isinstance(found, TimeoutError):
            raise found
        if not isinstance(found, str):
            raise Unreadable("OCR found no text that it can read")
        return ocr.marked([replace(placeholder, text=found, scan=b"")])

    monkeypatch.setattr(ocr._recognisers, "run", run)
    return queue


async def test_an_attached_scan_is_read_once_and_the_asker_hears_that_it_was_by_ocr(one_bot, texts):
    texts.append("The rent is 900.")
    one_bot.script = lambda asked: "It is 900 [2]."
    question = await one_bot.ask("rent?", files=[SCAN])
    assert "lease.pdf, page 2:\n[read by OCR, so it may have errors]\nThe rent is 900." in one_bot.asked[0].prompt
    assert "by OCR" in last_post(one_bot, question)
    one_bot.script = reader
    await one_bot.follow(question, "read lease.pdf rent")
    assert "The rent is 900." in one_bot.asked[-1].results[-1]


async def test_read_file_goes_on_with_the_pages_for_which_an_earlier_turn_had_no_time(one_bot, texts):
    texts += ["The rent is 900.", TimeoutError()]
    one_bot.script = reader
    question = await one_bot.ask("read lease.pdf rent", files=[("lease.pdf", BYTES, pdf_with(WHOLE_PAGE, WHOLE_PAGE))])
    assert "page 2 was not read, because OCR ran out of time" in last_post(one_bot, question)
    texts.append("The deposit is 3,150.")
    for word, sentence in (("deposit", "The deposit is 3,150."), ("rent", "The rent is 900.")):
        await one_bot.follow(question, f"read lease.pdf {word}")
        assert sentence in one_bot.asked[-1].results[-1] and "out of time" not in last_post(one_bot, question)


async def test_two_scans_are_compared_by_their_text(one_bot, texts):
    texts += ["The rent is 900 a month.", "The rent is 950 a month."]
    one_bot.script = lambda asked: "Done." if asked.results else Use("compare_files", first="lease", second="new")
    question = await one_bot.ask("what changed?", files=[SCAN, ("new.pdf", BYTES, SCAN[2] + b"\n")])
    assert "1 difference" in (result := one_bot.asked[-1].results[-1]) and "The rent is **950** a month." in result
    assert "may be a misreading" in last_post(one_bot, question)


async def test_a_model_that_can_see_gets_a_screenshot_and_its_text_but_only_the_picture_of_a_photo(one_bot, texts):
    texts += [None, "Error 417"]
    one_bot.script = lambda asked: "A quince."
    question = await one_bot.ask("what is this?", files=[("photo.png", *SCREENSHOT[1:])])
    assert "photo.png" not in last_post(one_bot, question) and "OCR" not in last_post(one_bot, question)
    assert len(one_bot.asked[0].images) == 1 and "photo.png" not in one_bot.asked[0].prompt and not cached(one_bot)
    await one_bot.ask("what is this?", files=[SCREENSHOT])
    assert len(one_bot.asked[-1].images) == 1 and "[1] error.png:\n[read by OCR" in one_bot.asked[-1].prompt


async def test_a_model_that_cannot_see_gets_a_screenshots_text_or_the_asker_hears_why_not(one_bot, texts, monkeypatch):
    monkeypatch.setattr(RetryingModel, "profile", BUILTIN_PROFILE)
    texts += ["Error 417", None]
    await one_bot.ask("what is this?", files=[SCREENSHOT])
    assert "Error 417" in one_bot.asked[0].prompt and not one_bot.asked[0].images
    question = await one_bot.ask("and this?", files=[SCREENSHOT])
    assert "could not read error.png: the file is an image, and OCR found no text" in last_post(one_bot, question)


async def test_a_second_screenshot_of_the_same_name_is_no_new_version_of_the_first(one_bot, texts):
    texts += ["Error 417", "Error 502"]
    one_bot.script = reader
    question = await one_bot.ask("what is this?", files=[SCREENSHOT])
    await one_bot.follow(question, "read error.png Error", files=[SCREENSHOT])
    assert "error (2).png:\n[read by OCR" in one_bot.asked[-1].prompt and "417" in one_bot.asked[-1].results[-1]


async def test_one_persons_scan_does_not_hold_up_anothers_file(one_bot, texts):
    texts.append(done := asyncio.Event())
    slow = asyncio.create_task(one_bot.ask("rent?", files=[SCAN]))
    await until(lambda: not texts)
    await one_bot.chat.mention("word?", user="bob", files=[NOTE])
    await until(lambda: one_bot.asked)
    assert "quince" in one_bot.asked[0].prompt and not slow.done()
    done.set()
    await slow
