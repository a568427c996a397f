"""Checking an answer keeps the meaning of what the model wrote, such as its formulas and links."""

import random
from itertools import pairwise

import pytest

from agent_core.conversation import Source
from agent_core.grounding.citations import Sources, cite, safe_draft
from agent_core.grounding.claims import cited_by, split_claims
from agent_core.text import urls
from bots.markdown.splitting import split
from tests.grounding.test_citations import GIVEN, checked, clickable, numbers

FORMULAS = [
    ("So:\n\\[ 96 \\]\nin all [1].", "So:\n96\nin all [1]."),
    ("So:\n\n\\[96\\]", "So:\n\n96"),
    ("So:\n\\[\n12 \\times 8 = \\boxed{96}\n\\]", "So:\n12 × 8 = 96"),
    ("So:\n$$\nx^{n+1} \\approx 1{,}000\n$$", "So:\nx^(n+1) ≈ 1,000"),
    (r"It is 3 $\times$ 4, or \(\frac{1}{2}\) of it.", "It is 3 × 4, or 1/2 of it."),
    (r"Take $\dfrac{a+b}{2c}$ and \(1\frac{1}{2}\) now.", "Take (a+b)/(2c) and 1 1/2 now."),
    (r"Take $\sqrt[3]{8} + \sqrt{x+1}$ now.", "Take 8^(1/3) + √(x+1) now."),
    (r"It is $20^\circ\text{C}$, or \(15\% \cdot \$80\) more.", "It is 20°C, or 15% · $80 more."),
    ("Let $x$ be $E = mc^2$ here.", "Let x be E = mc^2 here."),
]


@pytest.mark.parametrize(("written", "shown"), FORMULAS)
def test_a_formula_is_shown_as_plain_text_and_never_half_written(written, shown):
    assert checked(written).text == shown
    drafts = [safe_draft(written[:end], {1}) for end in range(len(written) + 1)]
    assert all(later.startswith(earlier) for earlier, later in pairwise([*drafts, shown])), drafts


@pytest.mark.parametrize(
    "text",
    [
        *("It costs $5 and $10.", "From $5-$10, or 5$ and 10$.", "Set $HOME/$USER.", "It is $5 or so, in US$."),
        *("Prices: $$ for lunch, $$ for dinner.", r"He said \[sic\] and \(see below\).", r"Type `$\times$` here."),
        *("```\n\\[ 96 \\]\n```", r"It is $\madeup{x}$ here.", "See Smith [2024] on it.", "Law:\n[2019] UKSC 41"),
    ],
)
def test_prices_code_years_and_what_cannot_be_read_stay_as_written(text):
    assert checked(text).text == text


def test_no_formula_fails_or_makes_a_link():
    chance = random.Random(5)
    parts = [*"${}[]^_%& `", r"\(", r"\)", r"\[", r"\]", r"\frac", r"\sqrt", r"\text", r"\href", r"\url", r"\begin"]
    parts += ["{evil}", "{.com}", "{https://evil.test}", r"\binom", r"\\", "{matrix}", r"\item", r"\verb"]
    for _ in range(500):
        text = rf"So \( {''.join(chance.choices(parts, k=chance.randint(1, 8)))} \)"
        assert list(clickable(checked(text).text)) == [], text


def test_a_source_can_have_any_number():
    sources = Sources([Source("Late", "https://example.org/late", "It is tall.", number=1001)])
    answer = cite("It is tall [1001], wide [1002] and new [2024].\n\n[1001]: Late", sources, set())
    assert (answer.text, numbers(answer)) == ("It is tall [1001], wide and new [2024].", [1001])
    assert [cited_by(claim) for claim in split_claims("It is tall [1001].")] == [{1001}]
    assert checked("It is so [1][2024].").text == "It is so [1][2024]."


def test_each_address_is_parsed_a_fixed_number_of_times(monkeypatch):
    parsed, parse = [], urls.urlsplit
    monkeypatch.setattr(urls, "urlsplit", lambda url: parsed.append(url) or parse(url))
    pages = [f"https://example.org/page/{number}" for number in range(1500)]
    text = "\n".join(f"- {url}" for url in pages[:300])
    assert cite(text, Sources(), set(pages)).text == text
    assert len(parsed) <= 2 * (1500 + 300)


@pytest.mark.parametrize("form", ["「{}」を見て", "『{}』を見て", "见 {}。然后", "见《{}》", "见：{}！好"])
def test_an_address_ends_where_a_reader_would_end_it(form):
    assert urls.urls_in(form.format(GIVEN)) == {GIVEN}
    assert checked(form.format(GIVEN)).text == form.format(f"<{GIVEN}>")  # or a platform would link what follows too
    assert checked(form.format("https://evil.test/a")).text == form.format("`https://evil.test/a`")


def test_inline_code_holds_no_run_that_discord_would_end_it_at():
    text = checked("See ```` a ``` https://evil.test/x ```` now.").text
    assert "```" not in text and "evil.test" in text and list(clickable(text)) == []


@pytest.mark.parametrize(
    "block",
    [
        "```\n" + "x" * 9_991 + " ```\nhttps://evil.test/x\n```",
        "```\n```" + " " * 9_988 + "x" * 20 + "\nhttps://evil.test/x\n```",
        "~" * 4_000 + "\n" + "x\n" * 6_000 + "https://evil.test/x\n" + "~" * 4_000,
    ],
    ids=["ends in a fence", "starts with a fence", "a huge fence"],
)
def test_cutting_a_block_of_code_lets_no_address_out(block):
    parts = split(checked(block).text, 10_000)
    assert len(parts) > 1 and [link for part in parts for link in clickable(part)] == []
    assert max(map(len, parts)) <= 10_000
