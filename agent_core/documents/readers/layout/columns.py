"""Finds the reading order of prose in columns, if its lines come right across the page, as they do from OCR."""

import re
import statistics
from itertools import groupby, pairwise

from agent_core.documents.readers.layout.spans import Line, Span

_FEWEST_LINES = 4
_FEWEST_WORDS = 4
_NEW_SENTENCE = re.compile(r"\w[.?!] \w")


def column_by_column(lines: list[Line]) -> list[Line]:
    """Reorder lines that run right across the page. Headings and tables that cross the gutter keep their places."""
    if len(gutters := _gutters(lines)) < _FEWEST_LINES:
        return lines
    gutter, ordered = statistics.median_low(gutters), list[Line]()
    for is_crossed, group in groupby(lines, key=lambda line: any(box.left < gutter < box.right for _, box in line)):
        run = [*group]
        left = [part for line in run if (part := [span for span in line if span.box.x < gutter])]
        right = [part for line in run if (part := [span for span in line if span.box.x >= gutter])]
        fewest = max(_FEWEST_LINES, min(len(left), len(right)) / 4)
        if is_crossed or len(_gutters(run)) < fewest or not (_is_prose(left) and _is_prose(right)):
            ordered += run
        else:
            ordered += column_by_column(left) + column_by_column(right)
    return ordered


def _is_prose(lines: list[Line]) -> bool:
    """Whether a sentence begins within a line. A table of phrases has none that does."""
    return any(_NEW_SENTENCE.search(span.text) for line in lines for span in line)


def _gutters(lines: list[Line]) -> list[float]:
    """A point in each gap that has running prose on both sides."""
    pairs = (pair for line in lines for pair in pairwise(line) if all(map(_is_mid_sentence, pair)))
    return [right.box.left - right.box.height / 2 for _, right in pairs]


def _is_mid_sentence(span: Span) -> bool:
    return span.text[0].islower() and len(span.text.split()) >= _FEWEST_WORDS
