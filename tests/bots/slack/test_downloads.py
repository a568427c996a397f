"""Slack's own kinds of file, through the real core."""

import json
from pathlib import Path

import pytest

from tests.bot import PLATFORMS, running_bot

CANVAS = "application/vnd.slack-docs"
SAMPLE = Path(__file__).parents[2] / "documents/samples/canvas"
SIGN_IN = b"<html>Sign in to Slack</html>"


@pytest.fixture
async def bot(monkeypatch):
    async with running_bot(PLATFORMS["slack"], monkeypatch) as bot:
        yield bot


async def test_a_canvas_is_read_as_text_with_names_and_ticks(bot):
    ticked = f"<li id='a' class='checked'><span><control><a>@{bot.chat.user_id('bob')}</a></control> books</span></li>"
    tasks = f"<div data-section-style='7'><ul>{ticked}<li class=''>Café pays</li></ul></div>"
    notes = f"<div class='quip-canvas-content'>{tasks}</div>".encode()
    entry = json.loads((SAMPLE / "file.json").read_bytes())
    details = {key: entry[key] for key in ("title", "filetype", "mode")}
    lunch = (entry["name"], entry["mimetype"], (SAMPLE / "download.html").read_bytes(), details)
    await bot.ask("when?", files=[lunch, ("Huddle notes 3.10.2026", CANVAS, notes)])
    prompt = bot.asked[-1].prompt
    assert "Orders close at 10:45." in prompt and "quip" not in prompt
    assert "☒ @bob books\n☐ Café pays" in prompt


async def test_a_file_that_cannot_be_fetched_gets_its_true_reason(bot):
    linked = {"mode": "external", "is_external": True, "url_private": f"{bot.chat.url}/document/d/1/edit"}
    files = [
        ("Plan", "application/vnd.google-apps.document", b"", linked),
        ("Tasks", "application/vnd.slack-list", b"{}"),
        ("old.pdf", "", b"", {"mode": "hidden_by_limit", "url_private": None}),
        ("Secret", CANVAS, SIGN_IN),
    ]
    [answer] = bot.texts(await bot.ask("what is in these?", files=files))
    assert "Plan: it is only a link to another service" in answer
    assert "Tasks: it is a kind of Slack item that I cannot open. Export it" in answer
    assert answer.count("not allowed to open it") == 2
    assert "attach it again" not in answer and "Sign in" not in bot.asked[-1].prompt


async def test_without_the_scope_no_sign_in_page_is_taken_for_a_file(bot, caplog):
    bot.chat.server.scopes.remove("files:read")
    await bot.start()
    files = [("a.txt", "text/plain", b"12345"), ("a.html", "text/html", b"<html>Prices</html>")]
    [answer] = bot.texts(await bot.ask("what is in these?", files=files))
    assert answer.count("may not read files") == 2 and "Sign in" not in bot.asked[-1].prompt
    assert "Give the app the files:read scope" in caplog.text
