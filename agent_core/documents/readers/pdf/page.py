"""Reads one page of a PDF: its text, with the form fields, comments and images at their places."""

from dataclasses import dataclass

from pypdfium2 import PdfPage

from agent_core.documents.readers import markers, ocr
from agent_core.documents.readers.document import Passage
from agent_core.documents.readers.layout import page_passages
from agent_core.documents.readers.layout.ruled_tables import Rule, grids_of
from agent_core.documents.readers.layout.spans import Span
from agent_core.documents.readers.pdf import forms
from agent_core.documents.readers.pdf.annotations import Annotations
from agent_core.documents.readers.pdf.drawings import drawing_on
from agent_core.documents.readers.pdf.graphics import Graphics
from agent_core.documents.readers.pdf.pictures import Pictures
from agent_core.documents.readers.pdf.text import TextLayer

_MOST_ADDITIONS = 1_000  # fields, and comments


@dataclass(frozen=True, slots=True)
class Page:
    passages: list[Passage]
    is_scan: bool  # what it says is in a picture, for which the passages have no marker


def read_page(page: PdfPage, place: str, anchor: str, backgrounds: set[int]) -> Page:
    """`backgrounds` is shared by a document's pages: see `Pictures.of`."""
    layer = TextLayer(page)
    graphics, added = Graphics.of(page, layer.view), Annotations.of(page, layer.view)
    paper, fields = layer.view.box(*page.get_bbox()), added.fields[:_MOST_ADDITIONS]
    grids = grids_of(graphics.horizontal, graphics.vertical)
    dividers = [rule for grid in grids for rule in grid.vertical]
    dividers += [Rule(field.box.x, field.box.bottom, field.box.top) for field in fields]
    is_garbled = layer.is_garbled()
    lines = [] if is_garbled else layer.lines(added.marks, graphics, dividers)
    pictures = Pictures.of(graphics, lines, paper, backgrounds)
    is_scan = is_garbled or pictures.is_scan
    drawing = None if is_scan or pictures.has_text_layer else drawing_on(graphics, lines, paper, backgrounds)

    lines = forms.with_printed_answers(lines)
    forms.add_fields(lines, fields, [grid.box for grid in grids])
    for remark in added.remarks[:_MOST_ADDITIONS]:
        forms.add_remark(lines, remark)
    for box in pictures.unread:
        forms.add_line(lines, Span(markers.not_read("image"), box))
    corner = paper._replace(right=paper.left, bottom=paper.top)  # what stands there joins no row and no table
    if drawing:
        forms.add_line(lines, Span(markers.not_read("chart or drawing"), corner), drawing._replace(bottom=drawing.top))
    if max(len(added.fields), len(added.remarks)) > _MOST_ADDITIONS:
        lines.append([Span(markers.not_read("further fields and comments"), corner)])
    passages = page_passages(lines, grids, place, anchor)
    return Page(ocr.marked(passages) if pictures.has_text_layer else passages, is_scan)
