"""Finding the paragraphs, code and tables of a Markdown text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from agent_core.grounding.citations.prose import pieces_of


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["prose", "heading", "code", "table"]
    text: str  # as written, with its line ends
    fence: str = ""
    language: str = ""
    code: str = ""  # without the fences, and without the indent of a list or quote around it


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default").disable(["inline", "reference", "code"])
    parser.parse("a\nb")  # its first use builds its tables, which two threads must not do at once
    return parser


def blocks(text: str) -> Iterator[Block]:
    """The whole text in order, cut before each outermost block and around all code and tables."""
    text = re.sub(r"\r\n?", "\n", text)
    lines = re.findall(r".*\n|.+", text)
    starts: dict[int, Token | None] = {0: None, len(lines): None}
    for token in _parser().parse(text):
        if token.map and token.type in ("fence", "table_open"):
            starts |= {token.map[0]: token, token.map[1]: None}
        elif token.map and token.level == 0:
            starts[token.map[0]] = token
    for start, end in pairwise(sorted(starts)):
        written = "".join(lines[start:end])
        match starts[start]:
            case Token(type="fence", markup=fence, info=language, content=code):
                yield Block("code", written, fence, language.strip(), code)
            case Token(type="table_open"):
                yield Block("table", written)
            case Token(type="heading_open"):
                yield Block("heading", written)
            case _:
                yield Block("prose", written)


def outside_code(text: str, change: Callable[[str], str]) -> str:
    """The text with `change` made to each stretch between its fenced and inline code."""

    def around_spans(prose: str) -> str:
        lines = re.findall(r".*\n|.+", prose) if "`" in prose else [prose]
        return "".join(piece if code else change(piece) for line in lines for piece, code in pieces_of(line))

    if "```" not in text and "~~~" not in text:
        return around_spans(text)
    return "".join(block.text if block.kind == "code" else around_spans(block.text) for block in blocks(text))
