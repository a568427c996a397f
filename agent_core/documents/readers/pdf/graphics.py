"""Finds what is drawn on a page besides its text: straight lines, shapes and images."""

import ctypes
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, PdfPage, raw

from agent_core.documents.readers.layout.ruled_tables import Rule
from agent_core.documents.readers.layout.spans import Box
from agent_core.documents.readers.pdf.view import View

_THIN = 3.5  # points
_BROAD = 6  # points. A line this wide is a highlight or a bar.
_DOT = 12  # points
_SYMBOL = 50  # points of width and height together, below which a shape is a letter or an icon
_MOST_SEGMENTS = 8_000  # that are examined on a page. Only maps and plots have more.
_DEEPEST = 10  # forms within forms
_WHITE = 240  # of 255, in each of red, green and blue

_Handle = Any  # PDFium's pointer to an object
_Point = tuple[float, float]
_Step = tuple[int, _Point]  # whether a path moves, draws a line or curves, and to where


class Image(NamedTuple):
    box: Box
    handle: _Handle

    def checksum(self) -> int:
        data = ctypes.create_string_buffer(raw.FPDFImageObj_GetImageDataRaw(self.handle, None, 0))
        raw.FPDFImageObj_GetImageDataRaw(self.handle, data, len(data))
        return zlib.crc32(data)


@dataclass(slots=True)
class Graphics:
    view: View
    horizontal: list[Rule] = field(default_factory=list)
    vertical: list[Rule] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    blocks: list[Box] = field(default_factory=list)  # filled boxes, such as a cell's shading or a chart's bar
    shapes: list[Box] = field(default_factory=list)  # of paths that slant or curve, unlike a frame or a table
    dots: list[Box] = field(default_factory=list)  # tiny shapes, such as bullets or the points of a plot
    segments: int = 0  # of shapes other than plain rules and filled boxes
    texts: list[tuple[_Handle, int]] = field(default_factory=list)  # each with the number of images drawn before it
    _paths: dict[Rule, _Handle] = field(default_factory=dict)  # that drew the horizontal rules

    @classmethod
    def of(cls, page: PdfPage, view: View) -> "Graphics":
        graphics = cls(view)
        count = raw.FPDFPage_CountObjects(page.raw)
        graphics._add([raw.FPDFPage_GetObject(page.raw, at) for at in range(count)], None, 0)
        graphics.horizontal.sort()
        return graphics

    @property
    def has_unseen_text(self) -> bool:
        """Whether most text is invisible or lies under the images, as a scanner's OCR leaves it."""
        unseen = sum(
            raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_INVISIBLE or not before
            for handle, before in self.texts
        )
        return 2 * unseen > len(self.texts)

    def is_blank(self, rule: Rule) -> bool:
        """Whether a horizontal rule would not show on white paper."""
        raw.FPDFPath_GetDrawMode(path := self._paths[rule], ctypes.c_int(), is_stroked := ctypes.c_int())
        return is_blank(raw.FPDFPageObj_GetStrokeColor if is_stroked.value else raw.FPDFPageObj_GetFillColor, path)

    def _add(self, handles: list[_Handle], outer: PdfMatrix | None, depth: int) -> None:
        for handle in handles:
            kind = raw.FPDFPageObj_GetType(handle)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts.append((handle, len(self.images)))
            elif kind == raw.FPDF_PAGEOBJ_PATH and self.segments < _MOST_SEGMENTS:
                self._add_path(handle, outer)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.images.append(Image(self._bounds(handle, outer), handle))
            elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST:
                inner = [raw.FPDFFormObj_GetObject(handle, at) for at in range(raw.FPDFFormObj_CountObjects(handle))]
                self._add(inner, _matrix(handle, outer), depth + 1)

    def _bounds(self, handle: _Handle, outer: PdfMatrix | None) -> Box:
        left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
        raw.FPDFPageObj_GetBounds(handle, left, bottom, right, top)
        edges = left.value, bottom.value, right.value, top.value
        return self.view.box(*(outer.on_rect(*edges) if outer else edges))

    def _add_path(self, handle: _Handle, outer: PdfMatrix | None) -> None:
        box = self._bounds(handle, outer)
        if max(box.width, box.height) <= _DOT and box.width <= 2 * box.height:  # not an underscore or a fraction's bar
            self.dots.append(box)
        if self._add_rule(box, handle):
            return
        fill, is_stroked, count = ctypes.c_int(), ctypes.c_int(), raw.FPDFPath_CountSegments(handle)
        raw.FPDFPath_GetDrawMode(handle, fill, is_stroked)
        if not is_stroked.value and count <= 5:
            self.blocks.append(box)
            return
        self.segments += count
        if self.segments >= _MOST_SEGMENTS:
            self.shapes.append(box)
            return
        steps = [*_steps(handle, count, matrix := _matrix(handle, outer))]
        if box.width + box.height > _SYMBOL and _is_slanted(steps):
            self.shapes.append(box)
        has_outline = is_stroked.value and _stroke_width(handle, matrix) < _BROAD
        for points in _straight_parts(steps):
            if has_outline:
                for side in pairwise(points):
                    self._add_rule(self._around(side), handle)
            if fill.value and not self._add_rule(block := self._around(points), handle) and len(points) > 3:
                self.blocks.append(block)

    def _around(self, points: Sequence[_Point]) -> Box:
        xs, ys = zip(*points, strict=True)
        return self.view.box(min(xs), min(ys), max(xs), max(ys))

    def _add_rule(self, box: Box, path: _Handle) -> bool:
        """Return whether the box is thin."""
        width, height = box.width, box.height
        if height <= _THIN < width:
            self.horizontal.append(rule := Rule(box.y, box.left, box.right))
            self._paths[rule] = path
        elif width <= _THIN < height:
            self.vertical.append(Rule(box.x, box.bottom, box.top))
        return width <= _THIN or height <= _THIN


def is_blank(get_colour: Callable[..., int], *of: object) -> bool:
    """Whether the colour that a function of PDFium gives is white or transparent."""
    red, green, blue, alpha = parts = [ctypes.c_uint() for _ in range(4)]
    return bool(get_colour(*of, *parts)) and (min(red.value, green.value, blue.value) > _WHITE or not alpha.value)


def _matrix(handle: _Handle, outer: PdfMatrix | None) -> PdfMatrix:
    raw.FPDFPageObj_GetMatrix(handle, matrix := raw.FS_MATRIX())
    return PdfMatrix.from_raw(matrix).multiply(outer) if outer else PdfMatrix.from_raw(matrix)


def _stroke_width(path: _Handle, matrix: PdfMatrix) -> float:
    raw.FPDFPageObj_GetStrokeWidth(path, width := ctypes.c_float())
    return width.value * math.sqrt(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _steps(path: _Handle, count: int, matrix: PdfMatrix) -> Iterator[_Step]:
    x, y = ctypes.c_float(), ctypes.c_float()
    for at in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        yield raw.FPDFPathSegment_GetType(segment), matrix.on_point(x.value, y.value)


def _is_slanted(steps: list[_Step]) -> bool:
    """Whether a good part of a path is neither level nor upright. Rounded corners are too little."""
    slanted = whole = 0.0
    for (_, (x, y)), (kind, (to_x, to_y)) in pairwise(steps):
        if kind != raw.FPDF_SEGMENT_MOVETO:
            whole += (length := math.hypot(to_x - x, to_y - y))
            slanted += length if min(abs(to_x - x), abs(to_y - y)) > 0.02 * length else 0
    return slanted > whole / 4


def _straight_parts(steps: list[_Step]) -> Iterator[list[_Point]]:
    """The corners of each run of straight lines in a path."""
    points: list[_Point] = []
    for kind, point in steps:
        if kind != raw.FPDF_SEGMENT_LINETO:
            if len(points) > 1:
                yield points
            points = []
        points.append(point)
    if len(points) > 1:
        yield points
