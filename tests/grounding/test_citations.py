"""Checking the citation markers and links in answers and drafts."""

import random
import re
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from agent_core.conversation import Source
from agent_core.grounding.citations import Sources, cite, safe_draft, supporting_passage

PARIS = "https://en.wikipedia.org/wiki/Paris"
MERCURY = "https://en.wikipedia.org/wiki/Mercury_(planet)"
GIVEN = "https://example.org/report"


def three_sources():
    sources = Sources([])
    for title, url in [("Paris", PARIS), ("Mercury", MERCURY), ("Tartu", "https://tartu.ee/en")]:
        sources.add(Source(title, url, f"About {title}."))
    return sources


def checked(text):
    return cite(text, three_sources(), {GIVEN})


def numbers(answer):
    return [source.number for source in answer.sources] if answer.cited else []


def test_a_page_read_twice_keeps_its_number_and_gathers_its_text():
    sources = Sources([Source("Old", "https://old.example", "Earlier.", number=4)])
    assert sources.add(Source("Paris", PARIS, "The lead.")).number == 5
    assert sources.add(Source("Paris", PARIS, "A section.")) == Source("Paris", PARIS, "A section.", number=5)
    sources.add(Source("Paris", PARIS, "The lead."))
    assert sources[5].text == "The lead.\nA section."
    assert sources.add(Source("Old", "https://old.example")).number == 4


def test_records_without_an_address_are_told_apart_by_title():
    sources = Sources([])
    assert [sources.add(Source(title, "")).number for title in ("Ticket 7", "Ticket 8", "Ticket 7")] == [1, 2, 1]


@pytest.mark.parametrize(
    ("written", "shown", "cited"),
    [
        ("It is big [1].", "It is big [1].", [1]),
        ("It is big [2, 1].", "It is big [2][1].", [1, 2]),
        ("It is big [1][2][1].", "It is big [1][2].", [1, 2]),
        ("It is big [1], [2].", "It is big [1][2].", [1, 2]),
        ("It is big [1-3].", "It is big [1][2][3].", [1, 2, 3]),
        ("It is big [2–5].", "It is big [2][3].", [2, 3]),
        ("It is big [1 and 3].", "It is big [1][3].", [1, 3]),
        ("It is big[^1].", "It is big[1].", [1]),
        ("它很大【1】。", "它很大[1]。", [1]),
        ("它很大[1]。", "它很大[1]。", [1]),
        ("It is big【2†L3-L9】.", "It is big[2].", [2]),
        ("It is big [[3]](https://evil.test/x).", "It is big [3].", [3]),
        (f"It is big [2]({MERCURY}).", "It is big [2].", [2]),
        ("It is big [Source 1; Source 2].", "It is big [1][2].", [1, 2]),
        ("It is big (source 3).", "It is big [3].", [3]),
        ("It is big \\[1\\].", "It is big [1].", [1]),
        ("It is big<sup>[1]</sup>.", "It is big[1].", [1]),
        ("It is big [1](as of May).", "It is big [1] (as of May).", [1]),
        ("It is 330 m[1].", "It is 330 m[1].", [1]),
        ("It is 21°C[3] now.", "It is 21°C[3] now.", [3]),
        ("It is Paris[1].", "It is Paris[1].", [1]),
        ("It is a city[1] in France.", "It is a city[1] in France.", [1]),
        ("It opened in 1889[1].", "It opened in 1889[1].", [1]),
        ("[2] says that it is small.", "[2] says that it is small.", [2]),
        ("It is big [9].", "It is big.", []),
        ("It is big [0].", "It is big.", []),
        ("It is big ([9]).", "It is big.", []),
        ("It is big [8, 9].", "It is big.", []),
        ("It is big [9][1] and old [7] too.", "It is big [1] and old too.", [1]),
        ("It is 330 m[9], in Paris[8], a city[7].", "It is 330 m, in Paris, a city.", []),
        ("| a | b |\n|---|---|\n| 1 [9] | 2 [2] |", "| a | b |\n|---|---|\n| 1 | 2 [2] |", [2]),
    ],
)
def test_markers_are_normalised_and_checked(written, shown, cited):
    answer = checked(written)
    assert (answer.text, numbers(answer)) == (shown, cited)


@pytest.mark.parametrize(
    "text",
    [
        "Use a[1], arr[0], x[9] or matrix[1][2].",
        "Read sys.argv[1], my_list[9], userIds[2] and a[i][9].",
        "Then prices[7] is the eighth.",
        "Smith v Jones [2024] UKSC 12.",
        "The sorted list is [1, 2, 3].",
        "It lies in [0, 1], and sum([1, 2]) is 3, as with [10, 20, 30].",
        "Use `x = [1]` or ``a ` [9]``.",
        "```python\nx = [9]\nget('https://evil.test')\n```",
        "- Run:\n  ~~~\n  echo [1] www.evil.test\n  ~~~",
        "Like this:\n\n    print([9])",
        "- [x] done [sic], [a, b]",
        "Node.js, README.md, main.py, Vue.js/React, e.g. 3.5 km/h in the U.S./Canada, ASP.NET, VOD.L. It ends.It does",
        "Note: x<y, a ratio of 3:1, at 10:30, data: none.",
        f"See {GIVEN}, ({MERCURY}), <{PARIS}> and [the page]({MERCURY}).",
        "It is on tartu.ee, at www.example.org/report.",
        "**https://example.org/report**",
    ],
)
def test_what_is_no_citation_and_no_strange_link_is_left_alone(text):
    answer = checked(text)
    assert (answer.text, numbers(answer)) == (text, [])


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("See https://evil.test/a?q=1.", "See `https://evil.test/a?q=1`."),
        ("(see https://evil.test/a_(b))", "(see `https://evil.test/a_(b)`)"),
        ("See [this](https://evil.test).", "See this (`https://evil.test`)."),
        ('See [this](https://evil.test "Hi").', 'See this (`https://evil.test "Hi"`).'),
        ("![chart](https://evil.test/c.png)", "chart (`https://evil.test/c.png`)"),
        (f"![Paris]({PARIS})", f"[Paris]({PARIS})"),
        ("See <https://evil.test>.", "See `https://evil.test`."),
        ("See <https://evil.test|our site>.", "See our site (`https://evil.test`)."),
        (f"See <{GIVEN}|the report>.", f"See [the report]({GIVEN})."),
        ("See [it][a].\n\n[a]: https://evil.test", "See [it][a].\n\n\\[a]: `https://evil.test`"),
        ("See www.evil.test or evil.com, or evil.zz/x", "See `www.evil.test` or `evil.com`, or `evil.zz/x`"),
        ("Try münchen.de or a.b@evil.com.", "Try `münchen.de` or `a.b@evil.com`."),
        ("Open slack://open or mailto:a@b.c", "Open `slack://open` or `mailto:a@b.c`"),
        ("[all](!channel)", "all (`!channel`)"),
        ("请看https://evil.test/a，谢谢", "请看`https://evil.test/a`，谢谢"),
        ("See https:/[9]/evil.test", "See `https://evil.test`"),
        ("See evil&#46;com", "See `evil&#46;com`"),
        ("A ` and https://evil.test", "A \\` and `https://evil.test`"),
        (f"See {GIVEN}?thread=secret", f"See `{GIVEN}?thread=secret`"),
        (f"See [it]({GIVEN}#the-secret)", f"See it (`{GIVEN}#the-secret`)"),
        ("See https://example.org@evil.test/report", "See `https://example.org@evil.test/report`"),
        (f"{GIVEN}`secret", f"`{GIVEN}`\\`secret"),
        ("Call handlers[0](event).", "Call handlers[0]\\(event)."),
    ],
)
def test_a_link_that_nobody_gave_is_shown_as_code(written, shown):
    assert checked(written).text == shown


@pytest.mark.parametrize(
    "listing",
    [
        "Sources:\n[1] Nature, https://evil.test\n[7] Science.",
        "**References**\n\n- [1] Nature.\n- [2] Science.",
        "[1]: https://evil.test",
        "[^1]: Nature, 2020.",
        "[1] Nature (2020)",
        "Source: [1] Nature.",
        "## Quellen\n1. [1](https://evil.test) Nature",
    ],
)
def test_the_models_own_list_cannot_forge_a_source(listing):
    answer = checked(f"It is big [1].\n\n{listing}")
    assert answer.text == "It is big [1]."
    assert [(source.title, source.url) for source in answer.sources] == [("Paris", PARIS)]


@pytest.mark.parametrize(("opening", "shown"), [("I used these:", "I used these:"), ("Sources:", "[2]")])
def test_a_list_that_was_asked_for_is_replaced_by_the_real_sources(opening, shown):
    answer = checked(f"{opening}\n[2] Nature\n[9] Science")
    assert (answer.text, numbers(answer)) == (shown, [2])


def test_a_fragment_that_was_given_stays_clickable():
    text = f"See {GIVEN}#results and {GIVEN}"
    assert cite(text, Sources(), {f"{GIVEN}#results"}).text == text


def test_an_answer_is_never_left_empty():
    assert "does not exist" in checked("[9]").text


def test_a_reading_list_stays_but_loses_its_numbers():
    answer = checked("It is big [1].\n\nReferences:\n1. Nature\n2. Science\n\nEnjoy:\n1. Slowly")
    assert answer.text == "It is big [1].\n\nReferences:\n- Nature\n- Science\n\nEnjoy:\n1. Slowly"


def test_statements_that_open_with_a_marker_are_no_source_list():
    text = "They differ.\n\n[1] says 330 m\n[2] The tower is 324 m tall.\n\nSources: [1][2]"
    assert checked(text).text == text


def test_sources_that_were_used_and_not_cited_are_listed_as_consulted():
    sources = Sources([Source("Old", "https://old.example", number=1)])
    sources.add(Source("Paris", PARIS))
    answer = cite("It is big [9].", sources, set())
    assert (answer.cited, [source.title for source in answer.sources]) == (False, ["Paris"])


def test_a_follow_up_cites_an_earlier_turn_and_small_talk_lists_nothing():
    earlier = Source("Old", "https://old.example", number=4)
    assert cite("As I said [4].", Sources([earlier]), set()).sources == (earlier,)
    assert cite("You are welcome.", Sources([earlier]), set()).sources == ()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("", ""),
        ("It is bi", "It is"),
        ("It is big [1, ", "It is big"),
        ("It is big [1]. It ", "It is big [1]. It"),
        ("It is big [9]. It ", "It is big. It"),
        ("See [the long ", "See"),
        ("See https://evil.te", "See"),
        (f"See {PARIS} and ", f"See `{PARIS}` and"),
        ("Run `rm -rf ", "Run"),
        ("It is big.\n\nSources:\n[1] Nature and ", "It is big."),
        ("```\nx = [9] + ", "```\nx = [9] +"),
        ("巴黎很大", "巴黎很大"),
    ],
)
def test_a_draft_holds_back_what_is_unfinished(written, shown):
    assert safe_draft(written, {1, 2}) == shown


FRAGMENTS = [
    *[
        "[",
        "]",
        "(",
        ")",
        "](",
        "![",
        "<",
        ">",
        "|",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "*",
        "_",
        ":",
        "#",
        '"',
        "!",
        "-",
        "1.",
        "[1]",
        "[9]",
        "[^2]",
        "[a]",
        "[a]:",
        "a",
        "&#46;",
        "\\.",
        "/",
        "|---|---|",
    ],
    *("https://evil.test/x", "www.evil.test", "evil.com", "evil", ".com", "https:", "//evil.test", "x@evil.com"),
    *("[b](https://evil.test)", "<https://evil.test|c>", "<ftp:evil>", GIVEN, f"[d]({GIVEN})", "Sources:"),
    *(" ", " ", " ", " ", "    ", "\n", "\n", "\n", "\n\n", "\n> ", "\n- ", "\r\n", "\n|a|b|\n|-|-|\n"),
]


def clickable(markdown):
    """Yield the links that a renderer would make, and the bare URLs that a platform would link by itself."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.validateLink = lambda url: True
    for block in parser.parse(markdown):
        for token in block.children or ():
            if token.type in ("link_open", "image"):
                yield token.attrs.get("href", "an image")
            elif token.type == "text":
                yield from re.findall(r"https://\w[^\s#]*|\bwww\.evil|\bevil\.com(?![\w.])", token.content)


@pytest.mark.parametrize("seed", range(4))
def test_no_mix_of_markup_keeps_a_strange_link_clickable(seed):
    chance = random.Random(seed)
    for _ in range(500):
        text = "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 14)))
        assert [link for link in clickable(checked(text).text) if "evil" in link or GIVEN not in link] == [], text
        assert list(clickable(safe_draft(text, {1, 2}))) == [], text


PHRASES = [
    *("The tower is 330 m[1].", "It opened in 1889 [1, 2].", "Some differ [2], [3].", "It is **very tall** [1][3]!"),
    *(
        "Use `a[9] + b` here.",
        "It is old [9].",
        "Node.js is fine (see below).",
        "Then a[1] is x < y.",
        "巴黎很大【1】。",
    ),
    *(
        "\n\n## More\n",
        "\n- An item [^2]\n",
        "\n1. A step\n",
        "\n\n```py\nx = [9]\n```\n",
        "See [a page](https://evil.test).",
    ),
    *("\n\n| a | b |\n|---|---|\n| 1 [1] | 2 |\n\n", "Try evil.com now.", "It is wide [Source 2] too."),
]


@pytest.mark.parametrize("seed", range(20))
def test_each_draft_only_adds_to_the_one_before(seed):
    chance = random.Random(seed)
    text = " ".join(chance.choices(PHRASES, k=6)) + chance.choice(["", "\n\n**Sources:**\n- [1] A page\n- [2] More"])
    drafts = [safe_draft(text[:end], {1, 2, 3}) for end in range(len(text) + 1)]
    for earlier, later in pairwise([*drafts, checked(text).text]):
        assert later.startswith(earlier)
    assert len(drafts[-1]) > len(checked(text).text) / 2


@pytest.mark.parametrize(
    "unit", ["[", "[1]", "[a](", "`", "` `` ", "a.", "a-", "a", "<a:", "\\", " ", "1", "a@", "[1, "]
)
def test_a_flood_of_one_token_is_checked_within_the_time_limit(unit):
    text = f"It is\nso {unit * (50_000 // len(unit))} big [2]."
    assert 2 in numbers(checked(text))
    assert safe_draft(text).startswith("It is")


def test_why_quotes_the_passage_behind_the_sentence_that_cites_it():
    text = "The tower stands in Paris. It was built by G. Eiffel for a fair.\nThe tower is 330 m tall. It has lifts."
    answer = "The tower was built by Eiffel for a fair [2]. It is 330 m high.[1] It has lifts."
    assert supporting_passage(answer, Source("", "", text, number=1)) == "The tower is 330 m tall."
    assert "Eiffel for a fair." in supporting_passage(answer, Source("", "", text, number=2))


def test_why_quotes_a_short_part_of_a_long_line_and_nothing_of_an_unrelated_page():
    text = f"{'filler words ' * 80}population 97,435 {'more filler ' * 80}"
    passage = supporting_passage("It has 97,435 people.", Source("", "", text, number=1))
    assert "population 97,435" in passage
    assert len(passage) <= 300
    assert supporting_passage("Bananas [1].", Source("", "", text, number=1)) == ""
