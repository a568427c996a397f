"""Puts the answers of a form beside their labels, and other additions to a page beside the nearest text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent_core.documents.readers import markers
from agent_core.documents.readers.layout.spans import Box, Line, Span, box_of, in_reading_order, reads_right_to_left

BLANK = "[not filled in]"
_LABEL = re.compile(r"(?:\S+ ){0,5}\S*(?::|___|\.\.\.\.)")
_LONG = 30  # characters, from which a line may be part of a paragraph

_Place = tuple[int, int]  # the index of a line, and of a span in it


@dataclass(frozen=True, slots=True)
class Field:
    value: str
    box: Box
    name: str  # stands in for a label if the page shows none
    is_box: bool = False  # a check box or radio button, whose label may be on either side


def add_fields(lines: list[Line], fields: Sequence[Field], tables: Sequence[Box]) -> None:
    """A field joins the line of its label. In a table, the cell that it is in says what it means."""
    labels = {span.box for line in lines for span in line}
    for field in sorted(fields, key=lambda field: (-round(field.box.top), field.box.left)):
        near = [(place, span) for place, span in _spans(lines) if span.box in labels]
        beside, stacked = _label_beside(field, near), _label_above_or_below(field, near)
        is_in_table = any(table.holds(field.box) for table in tables)
        if beside and (not stacked or is_in_table or field.is_box or _is_close(field, beside[1])):
            (at, _), label = beside
            level = field.box._replace(bottom=label.box.bottom, top=label.box.top)
            lines[at] = in_reading_order([*lines[at], Span(field.value, level)])
        elif is_in_table:
            add_line(lines, Span(field.value, field.box))
        elif stacked:
            (at, index), label = stacked
            lines[at][index] = Span(f"{label.text.removesuffix(':')}: {field.value}", label.box)
            labels.remove(label.box)
        elif field.value != BLANK:
            add_line(lines, Span(markers.labelled(field.name, field.value), field.box))


def add_remark(lines: list[Line], remark: Span) -> None:
    if not lines:
        lines.append([remark])
        return
    middle = remark.box._replace(bottom=remark.box.y, top=remark.box.y)
    (at, index), span = min(
        _spans(lines), key=lambda each: (not middle.is_level_with(each[1].box), middle.distance(each[1].box))
    )
    lines[at][index] = Span(f"{span.text} {remark.text}", span.box)


def add_line(lines: list[Line], span: Span, place: Box | None = None) -> None:
    """Add a line after the nearest one above it, or above `place`."""
    place = place or span.box
    above = [(place.distance(box), -at) for at, box in enumerate(map(box_of, lines)) if box.y > place.y]
    lines.insert(1 - min(above)[1] if above else 0, [span])


def with_printed_answers(lines: list[Line]) -> list[Line]:
    """In a form that was flattened or printed to PDF, the answers are ordinary text that comes after all the labels."""
    labels = [at for at, line in enumerate(lines) if any(_is_label(span) for span in line)]
    moved: set[int] = set()
    for at in labels:
        box = box_of(lines[at])
        later = (other for other in range(at + 1, len(lines)) if lines[other][0].box.is_level_with(box))
        for other in () if at in moved else later:
            if other not in moved and _answers(lines[other], lines[at]) and not _is_in_paragraph(lines, other):
                lines[at] = in_reading_order(lines[at] + lines[other])
                moved.add(other)
    return [line for at, line in enumerate(lines) if at not in moved]


def _is_label(span: Span) -> bool:
    return span.text[-1] in ":_." and bool(_LABEL.fullmatch(span.text))


def _answers(answers: Line, line: Line) -> bool:
    before = [span for span in line if span.box.left < answers[0].box.left]
    return bool(before) and _is_label(before[-1]) and not any(map(_is_label, answers))


def _is_in_paragraph(lines: list[Line], at: int) -> bool:
    box = box_of(lines[at])
    neighbours = (line[0] for line in lines[at - 1 : at] + lines[at + 1 : at + 2])
    return any(len(span.text) > _LONG and span.box.distance(box) < box.height * 0.7 for span in neighbours)


def _spans(lines: list[Line]) -> Iterator[tuple[_Place, Span]]:
    return (((at, index), span) for at, line in enumerate(lines) for index, span in enumerate(line))


def _label_beside(field: Field, spans: list[tuple[_Place, Span]]) -> tuple[_Place, Span] | None:
    def is_before(span: Span) -> bool:
        return span.box.right > field.box.right if reads_right_to_left(span.text) else span.box.left < field.box.left

    def distance(span: Span) -> float:
        return max(span.box.gap_across(field.box), 0) + field.box.top - span.box.top

    level = [each for each in spans if each[1].box.is_level_with(field.box) and (field.is_box or is_before(each[1]))]
    return min(level, key=lambda each: distance(each[1]), default=None)


def _label_above_or_below(field: Field, spans: list[tuple[_Place, Span]]) -> tuple[_Place, Span] | None:
    def is_aligned(box: Box) -> bool:
        edge = min(abs(box.left - field.box.left), abs(box.right - field.box.right), abs(box.x - field.box.x))
        return edge < box.height and box.distance(field.box) < box.height

    aligned = [each for each in spans if is_aligned(each[1].box)]
    return min(aligned, key=lambda each: (each[1].box.y < field.box.y, each[1].box.distance(field.box)), default=None)


def _is_close(field: Field, label: Span) -> bool:
    return _is_label(label) or label.box.gap_across(field.box) < 3 * label.box.height
