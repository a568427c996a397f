"""Rewrites Markdown tables as code blocks or lists, for a platform that cannot show tables."""

import re
from itertools import zip_longest

from wcwidth import wcswidth

from bots.markdown.blocks import blocks

_BORDER = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(r"\*\*([^*]+)\*\*|`([^`]+)`")
_ALL_BOLD = re.compile(r"\A\*\*([^*]+)\*\*\Z")
_NEEDS_MARKDOWN = re.compile(r"://|[*`\\]|~~|\b_")
_FIGURE = re.compile(r"[-+−~≈$€£¥]*\d[\d.,]* ?\S{0,4}|[-–—]?")


def tables_as_text(text: str, width: int = 56) -> str:
    """The text with each table aligned in a code block or, if it has links or is over `width`, as a list."""
    if "|" not in text:
        return text
    return "".join(_rewritten(block.text, width) if block.kind == "table" else block.text for block in blocks(text))


def _rewritten(table: str, width: int) -> str:
    header, _, *rows = (_cells(line) for line in table.rstrip("\n").split("\n"))
    return _aligned([header, *rows], width) or _listed(header, rows)


def _cells(line: str) -> list[str]:
    cells = _BORDER.split(line.lstrip("> \t").rstrip().removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [" ".join(re.sub(r"<br ?/?>", " ", cell).replace("\\|", "|").split()) for cell in cells]


def _bare(cell: str) -> str:
    return _EMPHASIS.sub(r"\1\2", cell)


def _aligned(rows: list[list[str]], width: int) -> str | None:
    if max(map(len, rows)) > width:
        return None
    columns = [[_bare(cell) for cell in column] for column in zip_longest(*rows, fillvalue="")]
    widths = [max(map(wcswidth, column)) for column in columns]
    if sum(widths) + 2 * (len(widths) - 1) > width or any(_NEEDS_MARKDOWN.search(" ".join(c)) for c in columns):
        return None
    lines = ("  ".join(row).rstrip() for row in zip(*map(_padded, columns, widths), strict=True))
    return "```\n" + "\n".join(lines) + "\n```\n"


def _padded(column: list[str], width: int) -> list[str]:
    pad = str.rjust if all(_FIGURE.fullmatch(cell) for cell in column[1:]) else str.ljust
    header, *cells = (pad(cell, width + len(cell) - wcswidth(cell)) for cell in column)
    return [header, "-" * width, *cells]


def _listed(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return " · ".join(header) + "\n"
    lines = []
    for first, *rest in rows:
        title = ": ".join(_ALL_BOLD.sub(r"\1", cell) for cell in (header[0], first) if cell) or "–"
        # Taking marks out of the middle of a cell could join the two halves of an address.
        lines.append(f"- {title}" if "**" in title else f"- **{title}**")
        for at, cell in enumerate(rest, 1):
            label = header[at] if at < len(header) else ""
            if cell:
                lines.append(f"  - {label}: {cell}" if label else f"  - {cell}")
    return "\n".join(lines) + "\n"
