"""Finds a chart or diagram that is drawn with lines and shapes. Only its labels are in the page's text."""

from collections import defaultdict
from collections.abc import Iterator

from agent_core.documents.readers.layout.spans import Box, Line, around
from agent_core.documents.readers.pdf.graphics import Graphics

# Shares of the page.
_SIZEABLE = 0.02
_MARGIN = 0.1

_FEWEST_BARS = 3
_FEWEST_POINTS = 10


def drawing_on(graphics: Graphics, lines: list[Line], paper: Box, backgrounds: set[int]) -> Box | None:
    """The box round all of a page's drawings. One that comes again, with the very same shapes, is only stationery."""
    margin = _MARGIN * paper.height
    parts = [*graphics.shapes, *_bars(graphics.blocks, lines), *_scattered(graphics.dots)]
    parts = [box for box in parts if paper.bottom + margin < box.y < paper.top - margin]
    if not parts or around(parts).area < _SIZEABLE * paper.area or (checksum := hash(tuple(parts))) in backgrounds:
        return None
    backgrounds.add(checksum)
    return around(parts)


def _bars(blocks: list[Box], lines: list[Line]) -> Iterator[Box]:
    """Boxes of one thickness and several lengths that start at one axis. Shading and highlights have words on them."""
    series = defaultdict[tuple[str, int, int], dict[int, Box]](dict)
    for box in blocks:
        series["columns", round(box.bottom), round(box.width)][round(box.height)] = box
        series["bars", round(box.left), round(box.height)][round(box.width)] = box
    for bars in series.values():
        if len(bars) >= _FEWEST_BARS and 2 * sum(_has_words(box, lines) for box in bars.values()) < len(bars):
            yield from bars.values()


def _scattered(dots: list[Box]) -> list[Box]:
    """The dots, if they are the points of a plot. Bullets, check boxes and dotted lines stand in rows or columns."""
    places = min(len({round(dot.x, 1) for dot in dots}), len({round(dot.y, 1) for dot in dots}))
    return dots if places >= max(_FEWEST_POINTS, len(dots) / 2) else []


def _has_words(block: Box, lines: list[Line]) -> bool:
    touched = (span for line in lines for span in line if block.bottom < span.box.y < block.top)
    return any(block.gap_across(span.box) < 0 and sum(map(str.isalpha, span.text)) > 2 for span in touched)
