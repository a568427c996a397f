"""Text with its position on a page. Coordinates grow to the right and upwards, as in a PDF."""

import re
from collections.abc import Iterable
from typing import NamedTuple

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")  # but not digits
LIST_MARK = re.compile(r"\W|o|\(?(?:\d{1,3}(?:\.\d{1,3})*[.)]?|(?:[a-zA-Z]|[ivx]+)[.)])")
HYPHEN = "\ufffe"  # PDFium's sign for a hyphen that divides a word at the end of a line


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def x(self) -> float:
        """Of its centre, as is `y`."""
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.bottom + self.top) / 2

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        return self.bottom <= other.y <= self.top and self.left <= other.x <= self.right

    def is_level_with(self, other: "Box") -> bool:
        return self.bottom <= other.y <= self.top or other.bottom <= self.y <= other.top

    def gap_across(self, other: "Box") -> float:
        """The horizontal distance between the two, which is negative if they overlap."""
        return max(self.left - other.right, other.left - self.right)

    def distance(self, other: "Box") -> float:
        return max(self.gap_across(other), 0) + max(self.bottom - other.top, other.bottom - self.top, 0)


class Span(NamedTuple):
    """Words that stand together on one line, with no wide gap or table border among them."""

    text: str
    box: Box


Line = list[Span]  # in reading order, and never empty
Table = list[list[str]]  # rows of cells


def around(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


def box_of(spans: list[Span]) -> Box:
    return spans[0].box if len(spans) == 1 else around(span.box for span in spans)


def reads_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def in_reading_order(spans: list[Span]) -> Line:
    """Sort the spans of one line."""
    return sorted(spans, key=lambda span: span.box.left, reverse=reads_right_to_left(text_of(spans)))


def in_lines(spans: Iterable[Span]) -> list[Line]:
    """Arrange spans in lines, from the top down."""
    lines: list[Line] = []
    for span in sorted(spans, key=lambda span: -span.box.y):
        if lines and span.box.is_level_with(lines[-1][0].box):
            lines[-1].append(span)
        else:
            lines.append([span])
    return [in_reading_order(line) for line in lines]


def text_of(spans: Iterable[Span]) -> str:
    return " ".join([span.text for span in spans])


def with_whole_words(text: str) -> str:
    """Join the words that were divided at the end of a line. Only letters are joined, so 10-20 is not 1020."""
    if HYPHEN not in text:
        return text
    return re.sub(rf"{HYPHEN}(?:\s(?=\d))?", "-", re.sub(rf"{HYPHEN}\s?(?=[^\W\d])", "", text))
