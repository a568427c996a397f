"""Keeping a model's `<think>` blocks out of its answer."""

import random

import pytest

from agent_core.models.thinking import ThinkFilter
from tests.models.asking import ask, deltas, scripted

OPENED = {
    "<think>Hm, a < b.</think>\n\nIt is 42.": "It is 42.",
    "\n <thinking>Hm</thinking>It is <b>42</b>.": "It is <b>42</b>.",
    "<thought>Hm</thought> Write </think> to end.": "Write </think> to end.",
    "<think>Hm, and it never ends": "",
}
UNOPENED = {
    "Hm.\n</think>\n\nIt is 42.": "It is 42.",
    "Hm.</think>42 <": "42 <",
    "Hm. </think>\n42": "42",
    "Hm</think>": "",
}
QUOTED = [
    "Models write <think>this</think> first.",
    "The tag `</think>` ends it.",
    "It ends with </think> as a rule.",
    "```\n</think>\n```",
    "<table> is a tag",
    "<thin",
    "1 < 2 </",
]


@pytest.mark.parametrize("unopened", [False, True])
@pytest.mark.parametrize(("text", "answer"), [*OPENED.items(), *UNOPENED.items(), *zip(QUOTED, QUOTED, strict=True)])
def test_the_answer_is_the_same_however_it_is_cut(text, answer, unopened):
    chance = random.Random(text)
    for _ in range(100):
        cuts = sorted(chance.choices(range(len(text)), k=chance.randint(0, len(text))))
        pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        thoughts, shown = ThinkFilter(unopened), ""
        for piece, last in [*((piece, False) for piece in pieces), ("", True)]:
            more = thoughts.feed(piece, last)
            if thoughts.retracted:
                assert text in UNOPENED and not unopened
                thoughts.retracted, shown = False, ""
            shown += more
            assert "think" not in more or "think" in answer
        assert shown == "".join(thoughts.answer) == answer


async def test_unopened_thinking_is_retracted_once_and_held_back_from_then_on():
    reply = deltas({"content": "Hm."}, {"content": "</think>"}, {"content": "\n42"}, size=10)
    async with scripted([reply, reply, "No thinking."]) as (model, _):
        first, second, third = [await ask(model) for _ in range(3)]
    assert (first.shown, first.entry.text, first.completion.reasoning) == ("42", "42", "Hm.")
    assert second.ever_shown == "42"
    assert third.shown == "No thinking."
