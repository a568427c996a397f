"""Reads what lies on top of a page: form fields, comments, strikes and links."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pypdfium2 import PdfPage, raw

from agent_core.documents.readers import markers
from agent_core.documents.readers.layout.spans import Box, Span
from agent_core.documents.readers.pdf.forms import BLANK, Field
from agent_core.documents.readers.pdf.text import Mark
from agent_core.documents.readers.pdf.view import View

_Handle = Any  # PDFium's pointer to an annotation

_PASSWORD = 1 << 13  # among a text field's flags
_NOT_READ = {
    raw.FPDF_ANNOT_STAMP: "stamp",
    raw.FPDF_ANNOT_INK: "handwriting",
    raw.FPDF_ANNOT_FILEATTACHMENT: "attached file",
}


@dataclass(slots=True)
class Annotations:
    page: PdfPage
    view: View
    marks: list[Mark] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    remarks: list[Span] = field(default_factory=list)  # each belongs after the text that is nearest to it

    @classmethod
    def of(cls, page: PdfPage, view: View) -> "Annotations":
        found = cls(page, view)
        for at in range(raw.FPDFPage_GetAnnotCount(page.raw)):
            handle = raw.FPDFPage_GetAnnot(page.raw, at)
            if handle and not raw.FPDFAnnot_GetFlags(handle) & (
                raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
            ):
                found._add(handle)
            raw.FPDFPage_CloseAnnot(handle)
        return found

    def _add(self, handle: _Handle) -> None:
        kind, boxes = raw.FPDFAnnot_GetSubtype(handle), [*self._boxes(handle)]
        if kind == raw.FPDF_ANNOT_WIDGET:
            self._add_field(handle, boxes[0])
        elif kind == raw.FPDF_ANNOT_LINK:
            self._add_link(handle, boxes)
        elif kind != raw.FPDF_ANNOT_POPUP:  # which only repeats a comment
            contents = _string(raw.FPDFAnnot_GetStringValue, handle, b"Contents")
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                self.marks += [Mark(box, markers.struck) for box in boxes]
            if kind in _NOT_READ:
                self.remarks.append(Span(markers.not_read(_NOT_READ[kind], contents), boxes[-1]))
            elif kind == raw.FPDF_ANNOT_FREETEXT and contents:  # which is how a form with no fields is filled in
                self.fields.append(Field(contents, boxes[-1], "added text"))
            elif contents:
                label = "inserted" if kind == raw.FPDF_ANNOT_CARET else "comment"
                self.remarks.append(Span(markers.labelled(label, contents), boxes[-1]))

    def _boxes(self, handle: _Handle) -> Iterator[Box]:
        """One for each line of text that it marks, or else its own."""
        count, quad, rect = raw.FPDFAnnot_CountAttachmentPoints(handle), raw.FS_QUADPOINTSF(), raw.FS_RECTF()
        for at in range(count):
            raw.FPDFAnnot_GetAttachmentPoints(handle, at, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield self.view.box(min(xs), min(ys), max(xs), max(ys))
        if not count:
            raw.FPDFAnnot_GetRect(handle, rect)
            (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
            yield self.view.box(left, bottom, right, top)

    def _add_link(self, handle: _Handle, boxes: list[Box]) -> None:
        path = partial(
            raw.FPDFAction_GetURIPath, self.page.pdf.raw, raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(handle))
        )
        buffer = ctypes.create_string_buffer(path(None, 0) or 1)
        path(buffer, len(buffer))
        if (address := buffer.value.decode(errors="replace")).startswith(("http://", "https://", "mailto:")):
            style = partial(markers.link, address=address)
            self.marks += [Mark(box, style) for box in boxes]

    def _add_field(self, handle: _Handle, box: Box) -> None:
        form = self.page.formenv.raw if self.page.formenv else None
        kind = raw.FPDFAnnot_GetFormFieldType(form, handle)
        name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, handle)
        name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, handle) or "form field"
        if kind < 0:  # merging PDFs often keeps the fields but loses the form that lists them
            value, state = (_string(raw.FPDFAnnot_GetStringValue, handle, key) for key in (b"V", b"AS"))
            self.fields.append(
                Field(markers.checkbox(state != "Off") if state else value or BLANK, box, name, is_box=bool(state))
            )
        elif kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            if kind == raw.FPDF_FORMFIELD_RADIOBUTTON:
                name += f" {_string(raw.FPDFAnnot_GetFormFieldExportValue, form, handle)}"
            self.fields.append(Field(markers.checkbox(raw.FPDFAnnot_IsChecked(form, handle)), box, name, is_box=True))
        elif kind == raw.FPDF_FORMFIELD_SIGNATURE:
            is_signed = raw.FPDFAnnot_HasKey(handle, b"V")
            self.fields.append(Field(markers.not_read("signature") if is_signed else BLANK, box, name))
        elif kind != raw.FPDF_FORMFIELD_PUSHBUTTON:
            self.fields.append(Field(_value(form, handle, kind) or BLANK, box, name))


def _value(form: _Handle, handle: _Handle, kind: int) -> str:
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, handle)
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD:
        is_secret = value and raw.FPDFAnnot_GetFormFieldFlags(form, handle) & _PASSWORD
        return markers.not_read("password") if is_secret else value
    options = range(raw.FPDFAnnot_GetOptionCount(form, handle))
    chosen = [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, handle, at)]
    return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, handle, at) for at in chosen) or value


def _string(function: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16, and return the text as one line."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())
