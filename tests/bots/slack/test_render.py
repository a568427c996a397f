"""Laying out replies as Block Kit messages, and escaping their text."""

import random
import re

import pytest

from agent_core.conversation import Button, Observation, Reply, Source, Thought, ToolCall
from bots.slack.markup import to_mrkdwn, without_pings
from bots.slack.render import draft_page, final_pages, home_view
from bots.slack.stream import task_cards
from tests.bots.slack.conftest import RATING
from tests.standins.slack import rules

PIECES = [
    *("<!channel>", "<!here|here>", "<!everyone>", "<!subteam^S1>", "<@U123>", "<@W1|a>", "@here", "@Channel"),
    *("[x](!channel)", "[x](<@U123>)", "[x]( \\!here)", "[x](&#33;everyone)", "\n[x]: !channel\n", "_@everyone_"),
    *("<", ">", "!", "@", "channel", "here", "U123", "`", "```", "\n", " ", "*", "&", "|", "](", "\\"),
]


def shown(pages):
    for page in pages:
        rules.check_blocks(page.blocks)
        assert 0 < len(page.text) <= 4000
    return "\n".join(line for page in pages for line in rules.visible(page.blocks))


@pytest.mark.parametrize("seed", range(10))
def test_no_text_in_any_field_can_ping(seed):
    chance = random.Random(seed)

    def text():
        return "x " + "".join(chance.choices(PIECES, k=chance.randint(1, 8)))

    for _ in range(40):
        reply = Reply(
            text(),
            status=text(),
            trace=(Thought(text()), ToolCall("1", text(), {"q": text()}, text()), Observation("1", "t", text())),
            sources=(Source(text(), f"https://a.example/{text()}", credit=text()), Source(text(), "!channel")),
            notes=(text(),),
        )
        for page in (*final_pages(reply), *final_pages(reply, basic=True), draft_page(reply)):
            assert rules.pings(page.text, page.blocks) == []
        fields = [value for card in task_cards(reply).values() for value in card.values()]
        assert rules.pings("", [{"type": "markdown", "text": field} for field in fields]) == []


@pytest.mark.parametrize("address", ["https://evil.test/x", "[here](https://10.1.1.1/x)", "www.evil.test", "evil.com"])
def test_no_step_or_status_shows_a_link_in_a_card_or_a_notification(address):
    trace = (Thought(address), ToolCall("1", "t", {"url": address}, address), Observation("1", "t", address))
    doing = Reply(draft=True, status=f"Reading {address}")
    cards = [*task_cards(Reply(trace=trace)).values(), *task_cards(doing).values()]
    (cut,) = final_pages(Reply(f"`{address} {'pad ' * 200}`"))
    for text in [cut.text, draft_page(doing).text, *(value for card in cards for value in card.values())]:
        assert not re.search(r"://|\w\.[a-z]", text)
    assert address in cards[0]["details"].replace("\u200b", "")


@pytest.mark.parametrize("code", ["<!DOCTYPE html>", "a <@ b", "me@here.example", "@channel_layer", "if (!here) {}"])
def test_code_that_cannot_ping_is_left_alone(code):
    assert without_pings(code) == code


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("basic", [False, True])
def test_any_answer_fits_slacks_limits_and_loses_no_word(seed, basic):
    chance, numbers = random.Random(seed), iter(range(10**6))

    def words(most):
        return " ".join(f"w{next(numbers)}" for _ in range(chance.randint(1, most)))

    shapes = [
        lambda: f"## {words(4)}",
        lambda: f"| a | b |\n|---|---|\n| {words(3)} | {words(3)} |",
        lambda: f"```python\n{words(9)}\n```",
        lambda: f"- {words(9)} 🌲 <&>\n- {words(9)}",
        lambda: words(chance.choice([20] * 12 + [3000])),
    ]
    text = "\n\n".join(chance.choice(shapes)() for _ in range(chance.randint(1, 150)))
    sources = tuple(Source(words(3), "https://a.example/" + "p" * chance.choice([9, 900, 5000])) for _ in range(30))
    trace = tuple(Thought(words(12)) for _ in range(chance.randint(0, 400)))
    reply = Reply(text, sources=sources, trace=trace, notes=(words(9),), buttons=RATING)

    pages = final_pages(reply, basic)
    assert re.findall(r"w\d+", shown(pages)).count("w0") == 1
    assert set(re.findall(r"w\d+", shown(pages))) == {f"w{number}" for number in range(next(numbers))}
    assert [bool(rules.buttons(page.blocks)) for page in pages] == [False] * (len(pages) - 1) + [True]
    assert shown([draft_page(reply)])
    rules.check_blocks(home_view(reply)["blocks"], "home")


def test_sources_and_notes_are_small_print_under_the_answer():
    source = Source("Q&A <live>", "https://a.example/a|b?x=1&y=>", credit="CC BY 4.0", number=2)
    (page,) = final_pages(Reply("Yes [2].", sources=(source,), notes=("*Not* found: 12",)))
    assert [block["type"] for block in page.blocks] == ["markdown", "context", "context"]
    assert [block["elements"][0]["text"] for block in page.blocks[1:]] == [
        "[2] <https://a.example/a%7Cb?x=1&amp;y=%3E|Q&amp;A &lt;live&gt;> · CC BY 4.0",
        "*Not* found: 12",
    ]
    assert "Consulted" in shown(final_pages(Reply("Yes.", sources=(source,), cited=False)))


def test_other_buttons_sit_beside_the_rating():
    (page,) = final_pages(Reply("Run it?", buttons=(Button("approve", "Run", "a:1"), *RATING)))
    assert rules.buttons(page.blocks).keys() == {"approve", "good", "bad"}


def test_markdown_becomes_mrkdwn_where_slack_takes_no_markdown():
    markdown = "## Lessons\n\n1. **Short** answers, _please_\n2. a < b \\* c\n\nSee [this](https://a.example) `x`"
    assert (
        to_mrkdwn(markdown)
        == "*Lessons*\n\n1. *Short* answers, _please_\n2. a &lt; b * c\n\nSee <https://a.example|this> `x`"
    )
