import random
from datetime import UTC, datetime

from agent_core.documents.readers.markdown import read_markdown
from agent_core.retrieval.connectors.github.markdown import Opening, Post, thread_markdown

DAY = datetime(2024, 3, 1, tzinfo=UTC)
PIECES = [
    *("```", "~~~~", "<!--", "-->", "<pre>", "<script>", "<table><tr><td>", "</td></tr></table>", "<ul><li>", "</ul>"),
    *("<details>", "<?", "<![CDATA[", "# Title", "## Accepted answer by boss {#c1}", "<h2>Answer</h2>", "===", "---"),
    *("> # quoted", "- item", "  ## inside", "    code", "| a |", "|---|", "[a]: b", "<!-- x --># after", "words", ""),
]


async def passages(*bodies, title="Crash", opening=""):
    posts = [Post("Comment", f"u{n}", DAY, f"https://github.com/#c{n}", body) for n, body in enumerate(bodies)]
    text = await thread_markdown(Opening(title, "Issue #1, open", (), "ann", DAY, opening), posts)
    return read_markdown(text.decode()).passages


async def test_no_comment_swallows_another_or_poses_as_one():
    chance = random.Random(3)
    for _ in range(80):
        bodies = [chance.choice(["\n", "\n\n", "\r\n", "\r"]).join(chance.choices(PIECES, k=5)) for _ in range(3)]
        read = await passages(*(f"mark{n}\n\n{body}" for n, body in enumerate(bodies)))
        places = [("Crash", "top"), *((f"Crash > Comment by u{n} on 2024-03-01", f"c{n}") for n in range(3))]
        assert [(each.place, each.anchor) for each in read] == places, bodies
        assert all(f"mark{n}" in read[n + 1].text for n in range(3)), bodies


async def test_a_templates_instructions_are_left_out_but_code_stays_as_typed():
    body = "<!-- Be kind.\n\n```\nsample\n```\n-->\n### Steps\nRun <!-- what? -->it, with `<!-- a -->`.\n"
    [passage] = await passages(opening=f"{body}```html\n<!-- b -->\n# c\n```")
    assert passage.text.endswith("**Steps**\nRun it, with `<!-- a -->`.\n```html\n<!-- b -->\n# c\n```")
    assert "kind" not in passage.text and "sample" not in passage.text


async def test_a_title_stays_text():
    title = "Vec<T> breaks __init__ & `x` {#c0} #"
    [passage] = await passages(title=title)
    assert (passage.place, passage.anchor) == (title, "top")
