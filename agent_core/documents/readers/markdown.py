"""Reads Markdown into passages, split at its headings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_core.documents.readers.chunking import Outline, line_passages, split_table
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.html import add_blocks, read_fragment
from agent_core.documents.readers.markdown_markup import with_markers

if TYPE_CHECKING:
    from markdown_it.token import Token

# Characters. Parsing a longer text could exhaust the reader's memory, so it is split by lines instead.
LARGEST_MARKDOWN = 2_000_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*\n", re.DOTALL)
_OWN_ID = re.compile(r"\s?(?:\{#([\w-]+)\}|<a (?:name|id)=\"([^\"]+)\">\s*</a>)")
_STRUCTURE = re.compile(r"\s*(?:<(?:div|p|center|figure)\b[^<>]*>\s*)*<(table|ol|ul)[\s>]", re.IGNORECASE)


def read_markdown(text: str) -> Document:
    from markdown_it import MarkdownIt

    if len(text) > LARGEST_MARKDOWN:
        return Document("", tuple(line_passages(text)))
    outline, title = Outline(), ""
    if front := _FRONT_MATTER.match(text):
        named = re.search(r"^title:(.*)", front[1], re.MULTILINE)
        title, text = named[1].strip(" \"'") if named else "", text[front.end() :]
        outline.add(front[1])
    parser, typed, done = MarkdownIt().enable("table"), text.split("\n"), 0
    tokens = _block_tokens(text)
    shown, closings = _as_shown(typed, tokens), _closings(typed)
    for index, token in enumerate(tokens):
        if token.level or not token.map or token.map[0] < done:
            continue
        start, end = token.map
        outline.add(_joined(shown[done:start]).strip())  # links' definitions make no token
        if token.type == "heading_open":
            written = tokens[index + 1].content
            parts = parser.parseInline(with_markers(_OWN_ID.sub("", written)))[0].children or ()
            words = "".join(part.content for part in parts if part.type != "html_inline").strip(" ¶")
            own = _OWN_ID.search(written)
            outline.heading(int(token.tag[1]), words, own[1] or own[2] if own else _slug(words))
        elif token.type == "table_open":
            outline.add(*split_table([line.strip() for line in shown[start:end] if line]))
        elif token.type == "html_block" and (closed_at := _end_of_html(typed, start, end, closings)):
            add_blocks(outline, read_fragment(_joined(typed[start : (end := closed_at)]), with_links=True))
        else:
            outline.add(_joined(shown[start:end]).rstrip())
        done = end
    outline.add(_joined(shown[done:]).strip())
    return Document(title or outline.title, outline.passages())


def markdown_as_shown(text: str) -> str:
    """Rewrite a piece of Markdown that is not to be split at its headings, such as a notebook's cell."""
    text = re.sub(r"\r\n?", "\n", text)
    return _joined(_as_shown(text.split("\n"), _block_tokens(text)))


def _block_tokens(text: str) -> list["Token"]:
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table").disable("inline").parse(text)


def _slug(heading: str) -> str:
    """Return a heading's anchor, as GitHub and most site generators make it."""
    return re.sub(r"[^\w\- ]", "", heading.lower().replace("[crossed out: ", "")).strip().replace(" ", "-")


def _as_shown(typed: list[str], tokens: Sequence["Token"]) -> list[str | None]:
    """The lines, rewritten except in code. A paragraph moves into its first line, so that all keep their numbers."""
    lines = _renumbered(typed, tokens)
    shown: list[str | None] = [*lines]
    for token in tokens:
        if token.map and token.type in ("paragraph_open", "tr_open", "html_block"):
            start, end = token.map
            text = with_markers("\n".join(lines[start:end]), is_in_table=token.type == "tr_open")
            shown[start:end] = [text, *[None] * (end - start - 1)]
    return shown


def _renumbered(typed: list[str], tokens: Sequence["Token"]) -> list[str]:
    """Count up the lists whose items were all typed with one number, as `1.`, for the renderer to count."""
    lines, lists = [*typed], list[list[tuple[int, str]]]()
    for token in tokens:
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info and token.map:
            lists[-1].append((token.map[0], token.info))
        elif token.type == "ordered_list_close":
            items = lists.pop()
            if len({number for _, number in items}) == 1:
                for count, (at, number) in enumerate(items[1:], 1):
                    lines[at] = lines[at].replace(number, str(int(number) + count), 1)
    return lines


def _closings(lines: list[str]) -> dict[tuple[str, int], int]:
    """The line on which each table or list in HTML closes, by its tag and the line on which it opens."""
    closings, opened = {}, defaultdict[str, list[int]](list)
    for at, line in enumerate(lines):
        for slash, tag in re.findall(r"<(/?)(table|ol|ul)\b", line.lower()):
            if not slash:
                opened[tag].append(at)
            elif opened[tag]:
                closings[tag, opened[tag].pop()] = at
    return closings


def _end_of_html(lines: list[str], start: int, end: int, closings: dict[tuple[str, int], int]) -> int:
    """Where a table or list in HTML ends, or 0 if the block is none. A blank line ends a block, but not a table."""
    if not (opening := _STRUCTURE.match("\n".join(lines[start:end]))):
        return 0
    tag, at = opening[1].lower(), start
    if (tag, start + opening.string.count("\n", 0, opening.start(1))) not in closings:
        return 0
    while at < end or (at < len(lines) and lines[at].strip()):
        end, at = max(end, closings.get((tag, at), at) + 1), at + 1
    return at


def _joined(lines: Sequence[str | None]) -> str:
    return "\n".join(line for line in lines if line is not None)
