"""Laying out replies as Discord posts."""

import random
import re

import pytest

from agent_core.conversation import Author, Button, Message, Reply, Source, Thought, ThreadId, ToolCall
from bots.discord.render import draft_post, echo, final_posts, thread_name
from bots.markdown import utf16
from tests.standins.discord.rules import check_message


def question(text):
    return Message("1", ThreadId("discord", "", "1"), Author("1"), text, 0)


def texts(text, **more):
    return [post.content for post in final_posts(Reply(text, **more))]


@pytest.mark.parametrize("text", ["x" * 2001, "x" * 5000, "😀" * 1001])
def test_an_answer_over_the_limit_adds_up(text):
    assert "".join(texts(text)) == text
    assert max(map(utf16, texts(text))) == 2000


def test_code_across_the_limit_is_fenced_in_each_post():
    assert [(part[:6], part[-4:]) for part in texts("```py\n" + "pass\n" * 500 + "```")] == [("```py\n", "\n```")] * 2


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("##### Deep", "### Deep"),
        ("a\n\n---\n\nb", "a\n\n────────────\n\nb"),
        ("- [x] done\n- [ ] not", "- ☑ done\n- ☐ not"),
        ("__so bold__ __init__ `__init__`", "**so bold** \\_\\_init\\_\\_ `__init__`"),
        ("a || b || c", "a \\|\\| b \\|\\| c"),
        (
            "![owl](https://a.example) [https://b.example](https://b.example)",
            "[owl](https://a.example) <https://b.example>",
        ),
        ("| a | b |\n|-|-|\n| x | 1 |", "```\na  b\n-  -\nx  1\n```"),
        ("~~~\n#### kept\n~~~", "```\n#### kept\n```"),
        ("````md\n```\na\n```\n````", "```md\n`\u200b``\na\n`\u200b``\n```"),
        ("```\nunfinished", "```\nunfinished\n```"),
        ("https://a.example/@here", "https://a.example/@here"),
    ],
)
def test_markdown_is_put_in_discords_dialect(written, shown):
    assert texts(written) == [shown]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("    if a:\n        b", "```\nif a:\n    b\n```"),
        ("    `\n\n`https://evil.test`", "```\n`\n```\n\n`https://evil.test`"),
        ("    ```\n\n```\nhttps://evil.test\n```", "```\n`\u200b``\n```\n\n```\nhttps://evil.test\n```"),
    ],
)
def test_indented_code_is_fenced_so_that_its_ticks_pair_with_no_others(written, shown):
    assert texts(f"So:\n\n{written}") == [f"So:\n\n{shown}"]


def test_uncited_sources_are_labelled():
    source = Source("https://a.example", "https://a.example")
    assert texts("Yes", sources=(source,), cited=False) == ["Yes\n\n-# Consulted:\n-# [a.example](<https://a.example>)"]


@pytest.mark.parametrize(("text", "name"), [("", "Question"), ("\u200b?", "Question"), ("a" * 101, "a" * 99 + "…")])
def test_a_thread_has_a_name_that_discord_takes(text, name):
    assert thread_name(question(text)) == name


@pytest.mark.parametrize("seed", range(30))
def test_any_text_gives_valid_posts_that_mention_no_one(seed):
    chance = random.Random(seed)
    pieces = ["@", "everyone", "@here", "<@", "&", "1>", "<@1>", "*", "_", "|", "\n", " ", "😀", "|-|-|\n", "[", "\\"]

    def text():
        return "".join(chance.choices(pieces, k=chance.choice([0, 5, 80, 1500])))

    reply = Reply(
        text(),
        status=text(),
        trace=(Thought(text()), ToolCall("1", "tool", {"query": text()})) * 3,
        sources=(Source(text(), "https://a.example", credit=text(), number=1),),
        notes=(text(),),
        buttons=tuple(Button("good", "x" * 90, str(number)) for number in range(7)),
    )
    asked = question(text())
    for post in [*final_posts(reply), draft_post(reply), echo(asked)]:
        check_message(post.body(), [])
        assert post.body()["allowed_mentions"] == {"parse": []}
        prose = re.sub(r"```.*?```", "", post.content, flags=re.DOTALL)
        assert not re.search(r"<@&?\d+>|\s@(everyone|here)", prose + thread_name(asked))
