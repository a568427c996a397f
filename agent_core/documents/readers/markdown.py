"""Reads Markdown into passages, split at its headings."""

import re
from collections.abc import Callable

from agent_core.documents.readers.chunking import Outline, line_passages, split_table
from agent_core.documents.readers.document import Document

# Characters. Parsing a longer text could exhaust the reader's memory, so it is split by lines instead.
LARGEST_MARKDOWN = 2_000_000
_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*?)\n---\n", re.DOTALL)
_OWN_ID = re.compile(r"\s?(?:\{#([\w-]+)\}|<a (?:name|id)=\"([^\"]+)\">\s*</a>)")


def _slug(heading: str) -> str:
    """Return a heading's anchor, as GitHub and most site generators make it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).strip().replace(" ", "-")


def read_markdown(text: str, anchor_of: Callable[[str], str] = _slug) -> Document:
    from markdown_it import MarkdownIt

    if len(text) > LARGEST_MARKDOWN:
        return Document("", tuple(line_passages(text)))
    outline, title = Outline(), ""
    if front := _FRONT_MATTER.match(text):
        named = re.search(r"^title:(.*)", front[1], re.MULTILINE)
        title, text = named[1].strip(" \"'") if named else "", text[front.end() :]
        outline.add(front[1])
    parser, source, done = MarkdownIt().enable("table"), text.split("\n"), 0
    tokens = MarkdownIt().enable("table").disable("inline").parse(text)
    for index, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        start, end = token.map
        outline.add("\n".join(source[done:start]).strip())  # links' definitions make no token
        if token.type == "heading_open":
            written = tokens[index + 1].content
            parts = parser.parseInline(_OWN_ID.sub("", written))[0].children or ()
            words = "".join(part.content for part in parts if part.type != "html_inline").strip(" ¶")
            own = _OWN_ID.search(written)
            outline.heading(int(token.tag[1]), words, own[1] or own[2] if own else anchor_of(words))
        elif token.type == "table_open":
            outline.add(*split_table([line.strip() for line in source[start:end]]))
        else:
            outline.add("\n".join(source[start:end]).rstrip())
        done = end
    outline.add("\n".join(source[done:]).strip())
    return Document(title or outline.title, outline.passages())
