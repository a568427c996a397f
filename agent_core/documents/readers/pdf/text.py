"""Reads a page's text as lines of spans, with markers for what is raised, lowered, crossed out or linked.

Asking PDFium where a character is costs more than extracting it. So a line of plain prose is measured only at its ends,
other lines word by word, and a word letter by letter only if its letters may differ.
"""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pypdfium2 import PdfPage, PdfTextPage, raw

from agent_core.documents.readers import markers
from agent_core.documents.readers.layout.ruled_tables import Rule
from agent_core.documents.readers.layout.spans import HYPHEN, RIGHT_TO_LEFT, Box, Line, Span, around, in_reading_order
from agent_core.documents.readers.pdf import bidi
from agent_core.documents.readers.pdf.graphics import Graphics, is_blank
from agent_core.documents.readers.pdf.view import View

# Lengths are in font sizes.
_COLUMN_GAP = 0.8
_SPACE = 0.12
_SMALL = 0.88  # a raised or lowered figure is smaller than this

_LINE = re.compile(rf"\S(?:[^\r\n{HYPHEN}]*[^\s{HYPHEN}])?{HYPHEN}?")
_WORD = re.compile(r"\S+")
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd\ufffe]")
_CONTROLS = re.compile("[\0-\x08]")
_UNNAMED_SIGN = re.compile(r"[\0-\x08](?=\^?\d)")  # such as a minus, without which the figure would be wrong

Style = Callable[[str], str]


class Mark(NamedTuple):
    """An area whose text is to be written in some style, such as `markers.struck`."""

    box: Box
    style: Style


class _Range(NamedTuple):
    """Some of the page's characters."""

    start: int
    end: int
    box: Box


class TextLayer:
    def __init__(self, page: PdfPage) -> None:
        self._page = page.get_textpage()
        self._text = _characters(self._page)
        self.view = View.of(self._page, self._text)
        if self._text and page.get_rotation() != (upright := -90 * self.view.turns % 360):
            page.set_rotation(upright)  # PDFium orders a line's words as they are displayed
            self._page = page.get_textpage()
            self._text = _characters(self._page)
        self._rect, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()  # for PDFium to fill, as are the edges
        self._edges = [ctypes.c_double() for _ in range(4)]
        self._has_right_to_left = not self._text.isascii() and bool(RIGHT_TO_LEFT.search(self._text))

    def is_garbled(self) -> bool:
        """Whether its fonts do not say which letters they draw."""
        return len(self._text) > 20 and 3 * len(_UNMAPPED.findall(self._text[:600])) > len(self._text[:600])

    def lines(self, marks: Sequence[Mark], graphics: Graphics, dividers: Sequence[Rule]) -> list[Line]:
        """The page's horizontal rules may cross text out. No span runs across a divider."""
        lines: list[Line] = []

        def marks_and_walls(line: _Range) -> tuple[list[Mark], list[float]]:
            box, y = line.box, line.box.y
            level = [mark for mark in marks if mark.box.bottom < box.top and box.bottom < mark.box.top]
            walls = sorted(at for at, start, end in dividers if start < y < end and box.left < at < box.right)
            return level + self._strikes(line, graphics) if graphics.horizontal else level, walls

        for line, is_level in self._line_ranges():
            text, size = self._text[line.start : line.end], self._font_size(line)
            styles, walls = marks_and_walls(line)
            is_right_to_left = self._has_right_to_left and bool(RIGHT_TO_LEFT.search(text))
            if is_level:
                may_be_row = walls or (lines and len(lines[-1]) > 1) or not _is_full(text, line.box.width / size)
                is_one_span = not (is_right_to_left or styles or may_be_row) and self._is_even(line, size)
            else:
                is_one_span = is_right_to_left or self._is_turned(line.start)
            if is_one_span:
                lines.append([Span(_cleaned(text), line.box)])
            elif is_right_to_left:
                lines.append(self._right_to_left_spans(line, size, styles, walls))
            else:
                for row in _rows(self._words(line)):
                    if (part := _Range(row[0].start, row[-1].end, _union(row[0].box, row[-1].box))) != line:
                        styles, walls = marks_and_walls(part)
                    lines.append([self._span(words, size, styles) for words in _grouped(row, size, walls)])
        return [kept for line in lines if (kept := [span for span in line if span.text])]

    def _box(self, at: int) -> Box:
        rect = self._rect
        raw.FPDFText_GetLooseCharBox(self._page.raw, at, rect)
        if self.view.turns:
            return self.view.box(rect.left, rect.bottom, rect.right, rect.top)
        return Box(rect.left, rect.bottom, rect.right, rect.top)

    def _baseline(self, at: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._page.raw, at, x, y)
        return self.view.box(x.value, y.value, x.value, y.value).top

    def _is_turned(self, at: int) -> bool:
        quarters: float = raw.FPDFText_GetCharAngle(self._page.raw, at) / math.pi * 2
        return abs(math.remainder(quarters - self.view.turns, 4)) > 0.01

    def _strikes(self, line: _Range, graphics: Graphics) -> list[Mark]:
        """Rules through a line's letters. One that runs on past the text belongs to a table or a drawing."""
        box, rules = line.box, graphics.horizontal
        low, high = (bisect_left(rules, (box.bottom + share * box.height,)) for share in (0.22, 0.75))
        near = [
            rule for rule in rules[low:high] if box.left - box.height < rule.start < rule.end < box.right + box.height
        ]
        if not near:
            return []
        boxes = {at: self._box(at) for at in range(line.start, line.end) if not self._text[at].isspace()}
        strikes = []
        for rule in near:
            y, start, end = rule
            covered = [at for at, each in boxes.items() if start <= each.x <= end]
            letters = [at for at in covered if self._text[at].isalnum()] or covered
            crossed = [boxes[at] for at in letters if self._is_crossed(at, y)]
            # A white rule shows only on a dark ground, where the letters are white too.
            if 3 * len(crossed) > len(letters) and (not graphics.is_blank(rule) or self._is_white(letters[0])):
                strikes.append(Mark(around(crossed)._replace(left=start, right=end), markers.struck))
        return strikes

    def _is_white(self, at: int) -> bool:
        return is_blank(raw.FPDFText_GetFillColor, self._page.raw, at)

    def _is_crossed(self, at: int, y: float) -> bool:
        """Whether a rule at this height runs through a character's ink, unlike an underline or a fraction's bar."""
        left, right, bottom, top = self._edges
        raw.FPDFText_GetCharBox(self._page.raw, at, left, right, bottom, top)
        baseline = self._baseline(at)
        height = self.view.box(left.value, bottom.value, right.value, top.value).top - baseline
        return 0.15 * height < y - baseline < 0.9 * height

    def _line_ranges(self) -> list[tuple[_Range, bool]]:
        """Each line, and whether it is level. PDFium also breaks lines at raised figures and between some cells."""
        lines: list[tuple[_Range, bool]] = []
        previous = None
        for found in _LINE.finditer(self._text):
            start, end = found.span()
            first, last = self._box(start), self._box(end - 1)
            box, is_level = _union(first, last), _overlap_in_height(first, last)
            if is_level and previous and _runs_on(previous, first):
                line, _ = lines.pop()
                start, box = line.start, _union(line.box, box)
            lines.append((_Range(start, end, box), is_level))
            previous = last if is_level else None
        return lines

    def _font_size(self, line: _Range) -> float:
        """The height of a box will not do, since it is from 0.7 to 1.4 times that, depending on the font."""
        at = line.start + len(self._text[line.start : (line.start + line.end) // 2 + 1].rstrip()) - 1
        raw.FPDFText_GetMatrix(self._page.raw, at, matrix := self._matrix)
        size: float = raw.FPDFText_GetFontSize(self._page.raw, at) * math.hypot(matrix.c, matrix.d)
        return min(max(size, line.box.height * 0.7), line.box.height * 1.4) or 1

    def _is_even(self, part: _Range, size: float) -> bool:
        """Whether there is no gap between its runs, and none of them looks raised or lowered."""
        left, bottom, _, top = part.box
        height, edges = top - bottom, self._edges
        count = raw.FPDFText_CountRects(self._page.raw, part.start, part.end - part.start)
        for at in range(count if count > 1 else 0):
            raw.FPDFText_GetRect(self._page.raw, at, *edges)
            run = self.view.box(edges[0].value, edges[3].value, edges[2].value, edges[1].value)
            is_lowered = run.top < bottom + 0.6 * height and run.height > 0.33 * size  # too tall for a comma
            if is_lowered or run.bottom > bottom + 0.36 * height or abs(run.left - left) > _COLUMN_GAP * size:
                return False
            left = run.right
        return self._text.find("\n", part.start, part.end) < 0

    def _is_one_run(self, start: int, end: int) -> bool:
        """Whether the characters were drawn at one stroke, and so have one size and one baseline."""
        return bool(raw.FPDFText_CountRects(self._page.raw, start, end - start) == 1)

    def _words(self, line: _Range) -> list[_Range]:
        """PDFium joins lone figures that stand one above another, as if they were vertical writing."""
        words = []
        for found in _WORD.finditer(self._text, line.start, line.end):
            start, end = found.span()
            first, last = self._box(start), self._box(end - 1)
            if _overlap_in_height(first, last) or not found[0].isascii() or self._is_turned(start):
                words.append(_Range(start, end, _union(first, last)))
            else:
                words += self._letters(start, end)
        return words

    def _letters(self, start: int, end: int) -> list[_Range]:
        return [_Range(at, at + 1, self._box(at)) for at in range(start, end)]

    def _span(self, words: list[_Range], size: float, marks: list[Mark]) -> Span:
        box, start, end = _union(words[0].box, words[-1].box), words[0].start, words[-1].end
        if not marks and self._is_even(_Range(start, end, box), size):
            return Span(_cleaned(self._text[start:end]), box)
        pieces = [piece for word in words for piece in self._pieces(word, marks)]
        heights = sorted(piece.box.height for piece in pieces)
        usual = [piece for piece in pieces if piece.box.height <= 2.1 * heights[len(heights) // 2]]  # no drop capital
        body = max(usual or pieces, key=lambda piece: (not self._is_operator(piece), piece.box.height))
        styled: list[tuple[str, list[Style]]] = []
        for before, piece in zip([pieces[0], *pieces], pieces, strict=False):
            styles = [*self._script(piece, body), *_styles_at(piece.box, marks)]
            between = self._text[before.end : piece.start]
            if between.strip("\r\n") or (between and before.box.gap_across(piece.box) > _SPACE * size):
                styled.append((" ", [style for style in styles if style in styled[-1][1]]))
            styled.append((self._text[piece.start : piece.end], styles))
        return Span(_cleaned(_written(styled)), box)

    def _is_operator(self, piece: _Range) -> bool:
        """A sign such as √ may be larger than its line, and stand on another baseline."""
        return unicodedata.category(self._text[piece.start]) == "Sm" and piece.end - piece.start == 1

    def _pieces(self, word: _Range, marks: list[Mark]) -> list[_Range]:
        """The word, or each of its characters if they may differ in style."""
        start, end, box = word
        is_cut = any(box.left < edge < box.right for mark in marks for edge in (mark.box.left, mark.box.right))
        if end - start == 1 or (not is_cut and self._is_one_run(start, end)):
            return [word]
        return self._letters(start, end)

    def _script(self, piece: _Range, body: _Range) -> list[Style]:
        if not 0 < piece.box.height < _SMALL * body.box.height:
            return []
        rise = (self._baseline(piece.start) - self._baseline(body.start)) / body.box.height
        return [markers.raised] if rise > 0.15 else [markers.lowered] if rise < -0.04 else []

    def _right_to_left_spans(self, line: _Range, size: float, marks: list[Mark], walls: list[float]) -> Line:
        glyphs: dict[_Range, list[Span]] = {}
        for found in _WORD.finditer(self._text, line.start, line.end):
            word = bidi.glyphs_of([Span(self._text[at], self._box(at)) for at in range(*found.span())])
            glyphs[_Range(*found.span(), _union(word[0].box, word[-1].box))] = word
        spans = []
        for words in _grouped(sorted(glyphs, key=lambda word: word.box.x), size, walls):
            spaces = (Span(" ", word.box._replace(right=word.box.left)) for word in words)
            drawn = [glyph for space, word in zip(spaces, words, strict=True) for glyph in (space, *glyphs[word])]
            text = _written([(text, _styles_at(box, marks)) for text, box in bidi.in_logical_order(drawn[1:])])
            spans.append(Span(_cleaned(bidi.with_brackets_facing_in(text)), around(word.box for word in words)))
        return in_reading_order(spans)


def _characters(page: PdfTextPage) -> str:
    """The text, with each character at the index by which PDFium knows it."""
    text: str = page.get_text_range()
    if len(text) == page.count_chars():
        return text
    codes = (raw.FPDFText_GetUnicode(page.raw, at) for at in range(page.count_chars()))
    return "".join(HYPHEN if code == 2 else chr(min(code, 0x10FFFF)) for code in codes)


def _union(first: Box, second: Box) -> Box:
    (left, bottom, right, top), (other_left, other_bottom, other_right, other_top) = first, second
    return Box(  # several times quicker than `min` and `max`
        left if left < other_left else other_left,
        bottom if bottom < other_bottom else other_bottom,
        right if right > other_right else other_right,
        top if top > other_top else other_top,
    )


def _is_full(text: str, width: float) -> bool:
    """Whether a line has too much text for its width to hide a gap. A line of many words gets more leeway."""
    spaces = text.count(" ")
    return not spaces or width < len(text) * (0.62 if spaces > 7 and len(text) > 4 * spaces else 0.5)


def _runs_on(before: Box, after: Box) -> bool:
    return after.left > before.left and after.is_level_with(before) and after.left > before.right - before.height / 3


def _overlap_in_height(first: Box, second: Box) -> bool:
    return first.bottom < second.top and second.bottom < first.top


def _rows(words: list[_Range]) -> Iterator[list[_Range]]:
    """PDFium's line may run through several rows of a table, if a cell beside them is level with both."""
    start = 0
    for at in range(1, len(words)):
        before, after = words[at - 1].box, words[at].box
        if after.right < before.left or not _overlap_in_height(before, after):
            yield words[start:at]
            start = at
    yield words[start:]


def _grouped(words: list[_Range], size: float, walls: list[float]) -> Iterator[list[_Range]]:
    """Divide a line's words at wide gaps and at dividers."""
    start = 0
    for at in range(1, len(words)):
        before, after = words[at - 1].box, words[at].box
        is_walled = walls and bisect_left(walls, before.right - 1) < bisect_right(walls, after.left + 1)
        if is_walled or after.left - before.right > _COLUMN_GAP * size:
            yield words[start:at]
            start = at
    yield words[start:]


def _styles_at(box: Box, marks: list[Mark]) -> list[Style]:
    return [*dict.fromkeys(mark.style for mark in marks if mark.box.holds(box))] if marks else []


def _written(pieces: list[tuple[str, list[Style]]]) -> str:
    """Apply each style once to each run that has it. A piece's last style is its outermost."""
    parts = []
    for outermost, run in groupby(pieces, key=lambda piece: piece[1][-1:]):
        if outermost:
            parts.append(outermost[0](_written([(text, styles[:-1]) for text, styles in run])))
        else:
            parts += [text for text, _ in run]
    return "".join(parts)


def _cleaned(text: str) -> str:
    """Drop control characters, and join the two halves in which PDFium gives a rare character."""
    if text.isprintable():
        return text
    text = _CONTROLS.sub("", _UNNAMED_SIGN.sub("\ufffd", text))
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace").strip()
