"""Splits Markdown into prose and code, in the same way as a renderer."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LineKind = Literal["prose", "table", "fenced", "indented"]

_KINDS: dict[str, LineKind] = {"table_open": "table", "fence": "fenced", "code_block": "indented"}
_MAY_HOLD_BLOCKS = re.compile(r"```|~~~|\||    |\t")
_CELL_EDGE = re.compile(r"(?<!\\)(\|)")
_TICKS = re.compile(r"`+")
_ESCAPE_OR_TICKS = re.compile(r"\\.|`+")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    kind: LineKind = "prose"

    @property
    def is_code(self) -> bool:
        return self.kind in ("fenced", "indented")

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Like `pieces_of`, but no piece crosses the edge of a table's cell."""
        for cell in _CELL_EDGE.split(self.text) if self.kind == "table" else [self.text]:
            yield from pieces_of(cell)


def lines_of(text: str) -> list[Line]:
    text = re.sub(r"\r\n?", "\n", text)
    texts = text.split("\n")
    kinds: list[LineKind] = ["prose"] * len(texts)
    for token in _block_parser().parse(text) if _MAY_HOLD_BLOCKS.search(text) else ():
        if token.map and token.type in _KINDS:
            start, end = token.map
            kinds[start:end] = [_KINDS[token.type]] * (end - start)
    return [Line(*pair) for pair in zip(texts, kinds, strict=False)]


def pieces_of(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the pieces of a line in order, each with whether it is inline code."""
    runs: dict[int, deque[int]] = defaultdict(deque)
    for run in _TICKS.finditer(text) if "`" in text else ():
        runs[len(run[0])].append(run.end())
    start = position = 0
    while runs and (found := _ESCAPE_OR_TICKS.search(text, position)):
        position = found.end()
        if found[0].startswith("`"):
            closers = runs[len(found[0])]
            while closers and closers[0] <= position:
                closers.popleft()
            if closers:
                yield text[start : found.start()], False
                start = position = closers.popleft()
                yield text[found.start() : position], True
    yield text[start:], False


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference", "text_join"])
