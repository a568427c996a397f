"""Splitting, clipping and escaping Markdown, and formatting tables and traces."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from agent_core.conversation import Observation, Source, Thought, ToolCall
from bots.markdown import clip, escape, outside_code, split, tables_as_text, trace_lines, utf16

FAMILY = "👨‍👩‍👧‍👦"
LINK = "[the [long] page](https://example.com/a_(b))"
HEADER = "| H | H |\n|---|---|\n"
WORDS = ["word", "naïve", "e\u0301", "日本語", FAMILY, "🇪🇪", LINK, "`a b`", "**so bold**", "x" * 30]


def document(chance):
    def line():
        return chance.choice([" ", " ", ""]).join(["go", *chance.choices(WORDS, k=chance.choice([1, 4, 60]))])

    def lines(pattern):
        return "\n".join(pattern.format(line()) for _ in range(chance.choice([1, 3, 12])))

    makers = [
        lambda: lines("{}"),
        lambda: lines("- {}"),
        lambda: f"## {line()}",
        lambda: f"```PY\n{lines('  {}')}\n```",
        lambda: f"- go\n\n  ```PY\n{lines('  {}')}\n  ```",
        lambda: HEADER + lines("| {} | go |"),
    ]
    return "\n\n".join(chance.choice(makers)() for _ in range(chance.randint(1, 8)))


def content(text):
    return re.sub(r"\s", "", re.sub(r"```(PY)?", "", text.replace(HEADER, "")))


@pytest.mark.parametrize("seed", range(60))
def test_splitting_loses_nothing_and_breaks_nothing(seed):
    chance = random.Random(seed)
    text, limit = document(chance), chance.choice([200, 500, 2000])
    parts = split(text, limit, utf16)
    assert all(0 < utf16(part) <= limit for part in parts)
    assert "".join(map(content, parts)) == content(text)
    assert all(part.count("```") == 2 * part.count("```PY") for part in parts)
    for whole in (LINK, FAMILY, "🇪🇪", "e\u0301"):
        assert sum(part.count(whole) for part in parts) == text.count(whole)


@pytest.mark.parametrize("seed", range(40))
def test_any_jumble_of_markup_is_split_within_the_limit_and_keeps_its_letters(seed):
    chance = random.Random(seed)
    marks = ["```\n", "~~~\n", "\n", "\n\n", "\r\n", "|", "|-|\n", "> ", "- ", "[", "](", ")", " ", "\u0301", "😀", "#"]
    text = "".join(chance.choices([*marks, "a", "b"], k=600))
    parts = split(text, 40, utf16, most_blocks=3)
    assert all(utf16(part) <= 40 for part in parts)
    shown = iter("".join(parts))
    assert all(letter in shown for letter in text if letter in "ab")


def prose(text):
    tokens = (child for token in MarkdownIt("js-default").parse(text) for child in token.children or ())
    return "".join(token.content for token in tokens if token.type == "text")


@pytest.mark.parametrize(
    "code",
    [
        f"`{'pad ' * 40}https://evil.test/x`",
        f"``{'p`d ' * 40}https://evil.test/x``",
        "``a ` b https://evil.test/x``",
        "a \\` b `https://evil.test/x`",
        f"[{'pad ' * 40}`a https://evil.test/x`](#)",
        f"\n```{'x' * 90}\nhttps://evil.test/x\n```",
    ],
)
def test_no_cut_lets_an_address_out_of_code(code):
    for lead in range(100):
        parts = split(f"go{'o' * lead} {code} and so on", 100)
        assert all(len(part) <= 100 and "evil" not in prose(part) for part in parts)
        assert "https://evil.test/x" in "".join(parts)


def test_short_text_is_one_part_and_blank_text_is_none():
    assert split("Hello\n", 10) == ["Hello"]
    assert split(" \n", 10) == []


def test_a_cut_falls_between_paragraphs_and_a_heading_stays_with_its_text():
    assert split("one two\n\n# Title\n\nthree\nfour", 24) == ["one two", "# Title\n\nthree\nfour"]


def test_code_is_reopened_with_its_language_and_indent():
    parts = split("```py\n" + "    pass\n" * 6 + "```", 40)
    assert parts == ["```py\n" + "    pass\n" * 3 + "```"] * 2


def test_a_long_table_repeats_its_header():
    parts = split(HEADER + "| 1 | 2 |\n" * 30, 100)
    assert len(parts) > 1
    assert all(part.startswith(HEADER) for part in parts)


def test_blocks_are_counted_when_asked():
    parts = split("# Title\ntext\n\n" * 30, 10_000, most_blocks=10)
    assert [part.count("# Title") for part in parts] == [5] * 6


@pytest.mark.parametrize("unit", ["x", "[", "[a](", "`", "** ", " a", "https://"])
def test_one_huge_line_arrives_whole(unit):
    text = "go" + unit * (60_000 // len(unit))
    assert "".join(split(text, 2000)).replace(" ", "") == text.replace(" ", "")


def test_a_narrow_table_is_aligned_by_the_width_of_its_characters():
    table = "Cities:\n\n| City | People |\n|:--|--:|\n| **東京** | 14,000,000 |\n| Tartu | 97,000 |\n\nDone."
    assert tables_as_text(table) == (
        "Cities:\n\n```\nCity       People\n-----  ----------\n東京   14,000,000\nTartu      97,000\n```\n\nDone."
    )


def test_a_table_with_links_is_listed_and_keeps_spare_cells():
    table = "Name | Site\n--|--\nA\\|B | [a](https://a.example) | spare"
    assert tables_as_text(table) == "- **Name: A|B**\n  - Site: [a](https://a.example)\n  - spare\n"


def test_listing_a_table_joins_no_address():
    table = "Name | Site\n--|--\n**A** | a_*\nhttps:/**/evil.**test/x | b"
    assert tables_as_text(table) == "- **Name: A**\n  - Site: a_*\n- Name: https:/**/evil.**test/x\n  - Site: b\n"


def test_a_table_in_code_is_left_alone():
    text = f"```\n{HEADER}| 1 | 2 |\n```"
    assert tables_as_text(text) == text


def test_a_change_spares_code():
    assert outside_code("a `b` c ``d`e``\n```\nf\n```\ng", str.upper) == "A `b` C ``d`e``\n```\nf\n```\nG"


@pytest.mark.parametrize("seed", range(40))
def test_escaped_text_reads_as_itself(seed):
    chance = random.Random(seed)
    marks = [*"\\`*_~|[]()<>#-+=!", "1. ", "2) ", "&amp;", "a", "b c", "http://x.y"]
    lines = ["".join(chance.choices(marks, k=chance.randint(1, 6))).strip() for _ in range(5)]
    _, inline, _ = MarkdownIt("js-default").parse(escape("\n".join(lines)))
    assert [token.content for token in inline.children if token.type != "softbreak"] == lines


def test_clipping_keeps_characters_whole():
    assert clip(f"a\n b{FAMILY}c", 10, utf16) == "a b…"
    assert clip("short", 5) == "short"


def test_a_trace_puts_each_result_under_its_call():
    steps = [
        Thought("Two\nsums."),
        ToolCall("a", "calculate", {"expression": "1×2"}),
        ToolCall("b", "weather", {"place": "Tartu", "days": 2}),
        Observation("b", "weather", "No such place " * 9, 1.26, failed=True),
        Observation("a", "calculate", "2"),
    ]
    assert trace_lines(steps, 30) == [
        "Thought: Two sums.",
        'calculate(expression="1×2")',
        "→ 2 (0.0 s)",
        'weather(place="Tartu", days=2)',
        "→ Failed: No such place No such place N… (1.3 s)",
    ]


def test_a_trace_shows_what_was_found_without_the_advice_to_the_model():
    source = Source("Leave", "", "You get 28 days.", number=1)
    text = "[1] Leave: You get 28 days.\nIf these answer it, cite them."
    found = Observation("a", "search_library", text, sources=(source,))
    assert trace_lines([found]) == ["→ [1] Leave: You get 28 days. (0.0 s)"]
