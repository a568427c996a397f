"""A marker covers the same words however its text is cut into passages."""

import random
import re

import pytest

from agent_core.documents.readers import markers, parse
from agent_core.documents.readers.chunking import SIZE, split_marked

LONG = "This rule is void. " * 200


def struck_words(text):
    """The words inside a strike's marker, found by counting brackets."""
    depth = 0
    for token in re.findall(r"\[crossed out: |[\[\]]|\w+", text):
        if token == "[crossed out: " or (depth and token == "["):
            depth += 1
        elif token == "]":
            depth = max(depth - 1, 0)
        elif depth:
            yield token


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", f"<p>Kept <del>{LONG}</del> too</p>"),
        ("a.html", f"<table><tr><th>A<th>B<tr><td>Kept<td><s>{LONG}</s></table>"),
        ("a.md", f"Kept ~~{LONG.strip()}~~ too"),
        ("a.rtf", rf"{{\rtf1 Kept {{\strike {LONG}}} too\par}}"),
    ],
    ids=["html", "html table", "markdown", "rtf"],
)
def test_every_passage_of_a_long_strike_is_marked(name, text):
    passages = parse(name, text.encode()).passages
    struck = [word for passage in passages for word in struck_words(passage.text)]
    assert len(passages) > 3 and struck == re.findall(r"\w+", LONG)


@pytest.mark.parametrize("seed", range(5))
def test_cuts_and_stray_brackets_never_change_what_is_struck(seed):
    rng = random.Random(seed)

    def words(word):
        return " ".join(rng.choices([word, word, word, "[", "]", "[]"], k=rng.randrange(1, 600)))

    for _ in range(20):
        text = " ".join(f"{words('kept')} {markers.struck(words('gone'))}" for _ in range(3))
        pieces = [*split_marked(text)]
        assert max(map(len, pieces)) <= SIZE
        assert [word for piece in pieces for word in struck_words(piece)] == ["gone"] * text.count("gone")
