"""Names the places in a document, such as "page 3" or "Setup > Keys", and stretches of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from agent_core.documents.readers.chunking import range_label
from agent_core.documents.readers.document import Passage
from agent_core.text.passages import shorten

PASSAGES_A_PART = 4  # about a page
_NUMBERED = re.compile(r"(.*, (?!part ))?(page|slide|cell|row|line|part)s? (\d{1,9})(?:-(\d{1,9}))?")


class Span(NamedTuple):
    """A place that is given by numbers."""

    within: str  # "sheet Q1, ", "attachment quote.pdf, ", or ""
    unit: str
    first: int
    last: int


def span_of(place: str) -> Span | None:
    found = _NUMBERED.fullmatch(place)
    return Span(found[1] or "", found[2], int(found[3]), int(found[4] or found[3])) if found else None


def with_parts(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Divide long sections, and long text under no heading, into numbered parts, so that a citation stays exact."""
    for place, group in groupby(passages, key=lambda passage: passage.place):
        if len(run := list(group)) <= PASSAGES_A_PART or span_of(place):
            yield from run
        else:
            for at, passage in enumerate(run):
                yield replace(passage, place=f"{place}, part {at // PASSAGES_A_PART + 1}".removeprefix(", "))


def stretch(passages: Sequence[Passage], start: int, end: int) -> str:
    """Name the passages from `start` up to `end`, as in "the rest of page 3, pages 4-16, the start of page 17"."""
    first, last = passages[start].place, passages[end - 1].place
    begins_inside = start > 0 and passages[start - 1].place == first
    ends_inside = end < len(passages) and passages[end].place == last
    if begins_inside and ends_inside and first == last:
        return f"part of {_range(first, first)}"
    while begins_inside and start < end and passages[start].place == first:
        start += 1
    while ends_inside and start < end and passages[end - 1].place == last:
        end -= 1
    names = (
        f"the rest of {_range(first, first)}" if begins_inside else "",
        _range(passages[start].place, passages[end - 1].place) if start < end else "",
        f"the start of {_range(last, last)}" if ends_inside else "",
    )
    return ", ".join(filter(None, names))


def brief_stretch(passages: Sequence[Passage], start: int, end: int) -> str:
    """Like `stretch`, but in fewer words: "some of pages 3-17"."""
    places = _range(passages[start].place, passages[end - 1].place)
    return places if places == stretch(passages, start, end) else f"some of {places}"


def _range(first: str, last: str) -> str:
    start, end = span_of(first), span_of(last)
    if start and end and (start.within, start.unit) == (end.within, end.unit):
        return start.within + range_label(start.unit, start.first, end.last)
    return _name(first) if first == last else f"{_name(first)} to {_name(last)}"


def _name(place: str) -> str:
    if not place:
        return "the opening text"
    return place if span_of(place) else f"“{shorten(' > '.join(place.split(' > ')[-2:]), 120)}”"
