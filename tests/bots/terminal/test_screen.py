"""What `Screen` prints, on a terminal and in a pipe."""

import io
import random
import re
import tempfile

import pytest
from rich.console import Console

from agent_core.conversation import Button, Picture, Reply, Source, ToolCall
from bots.terminal import Screen


def screen(styled, **size):
    return Screen(Console(file=io.StringIO(), force_terminal=styled, **{"width": 60, "height": 10} | size))


def seen(screen):
    """The text on the screen, without colours or bold."""
    return re.sub(r"\x1b\[[\d;]*m", "", screen.console.file.getvalue())


def test_a_pipe_gets_the_markdown_unchanged_and_each_address():
    text = "# Title\n\n```make\na:\n\tb\n```\n" + "long " * 50
    piped = screen(styled=False)
    piped.reply(Reply(text, sources=(Source("A\nB", "https://a.example", credit="CC", number=2),), notes=("Mind.",)))
    assert seen(piped) == f"{text}\nSources:\n[2] A B (CC) https://a.example\nMind.\n"


def test_sources_that_were_not_cited_are_labelled_as_consulted():
    piped = screen(styled=False)
    piped.reply(Reply("A", sources=(Source("A", "https://a.example", number=1),), cited=False))
    assert "Consulted:" in seen(piped)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**bold** [red]x[/red] :smile:", "bold [red]x[/red] :smile:"),
        ("a List<int> b", "a List<int> b"),
        ("<div>kept</div>", "<div>kept</div>"),
        ("[bank](https://evil.example)", "bank (https://evil.example)"),
        ("R&amp;D", "R&D"),
        ("one\ntwo", "one\ntwo"),
    ],
)
def test_markdown_is_rendered_and_nothing_is_lost(text, shown):
    styled = screen(styled=True)
    styled.reply(Reply(text))
    assert "\n".join(line.rstrip() for line in seen(styled).splitlines()) == shown


def test_a_narrow_table_keeps_every_character():
    styled = screen(styled=True, width=24)
    styled.reply(Reply(f"| a | b |\n|---|---|\n| {'x' * 40} | {'7' * 30} |"))
    assert (seen(styled).count("x"), seen(styled).count("7")) == (40, 30)


@pytest.mark.parametrize("seed", range(20))
def test_no_text_can_drive_the_terminal(seed):
    pieces = ["\x1b]52;c;", "\x1b[2J", "\x9b", "\x07", "\r", "\x08", "\u202e", "\ud800", "&#27;", "&#x202e;", "[/b]"]
    pieces += ["[a](http://a/%1b)", "<http://a/%1b%9b>", "![a](b)", "```", "\n", "|", "*", " ", "a"]
    text = "".join(random.Random(seed).choices(pieces, k=30))
    reply = Reply(text, status=text, sources=(Source(text, text),), notes=(text,), buttons=(Button("keep", text, ""),))
    for each in (screen(styled=True), screen(styled=False)):
        each.reply(reply)
        each.trace([ToolCall("1", text, {text: text})])
        each.draft("turn", reply)
        each.console.print(each.drawing())
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\ud800]", seen(each))


def test_a_long_draft_shows_its_end_above_the_status():
    styled = screen(styled=True)
    styled.draft("turn", Reply("\n".join(f"line {n}" for n in range(99)), draft=True, status="Searching"))
    styled.console.print(styled.drawing())
    lines = [line.strip() for line in seen(styled).splitlines()]
    assert len(lines) < 10
    assert lines[-2:] == ["line 98", "Searching… (Ctrl-C stops)"]


def test_a_picture_is_saved_where_its_name_cannot_choose(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    piped = screen(styled=False)
    piped.reply(Reply("A", pictures=(Picture("../../chart.png", b"png", alt="A chart"),)))
    (saved,) = tmp_path.glob("footnote-*chart.png")
    assert saved.read_bytes() == b"png"
    assert f"Picture: {saved} A chart" in seen(piped)
