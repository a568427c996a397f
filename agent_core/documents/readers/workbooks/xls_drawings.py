"""Finds the text boxes, images and charts of an xls file, which xlrd passes over. [MS-XLS] describes the records."""

import io
from collections.abc import Iterator
from struct import unpack_from

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.sheet import cell_text

_BEGIN, _END, _SHEET, _DRAWING, _OBJECT, _TEXT, _CONTINUE = 0x809, 0x0A, 0x85, 0xEC, 0x5D, 0x1B6, 0x3C
_CHART_SHEET = 2
_ANCHOR = bytes.fromhex("000010f012000000")  # the header of the record that places a shape
_UNREAD = {0x05: "chart", 0x08: "image", 0x0B: "control", 0x0C: "control"}  # by the object's type
_SHAPES = {0x02, 0x03, 0x06, 0x09, 0x1E}  # the types whose text stands on the sheet


def xls_objects(data: bytes) -> dict[str, list[tuple[int, str]]]:
    """Return the row and marker of each object, by the name of its sheet."""
    from xlrd.compdoc import CompDoc

    stream = CompDoc(data, logfile=io.StringIO()).get_named_stream("Workbook") or b""
    objects = {}
    for kind, body in _records(stream, 0):
        if kind == _SHEET:
            start, _, type, length = unpack_from("<IBBB", body)
            found = [(1, markers.not_read("chart"))] if type == _CHART_SHEET else list(_objects(stream, start))
            objects[_string(body[7:])[:length]] = found
    return objects


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Yield the records of the section that begins here, without those of the charts that are nested in it."""
    depth = 0
    while at + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, at)
        if not (depth := depth + (kind == _BEGIN) - (kind == _END)):
            return
        at += 4 + size
        if depth == 1:
            yield kind, stream[at - size : at]


def _objects(stream: bytes, start: int) -> Iterator[tuple[int, str]]:
    row, type = 1, 0
    records = _records(stream, start)
    for kind, body in records:
        if kind in (_DRAWING, _CONTINUE) and (anchor := body.partition(_ANCHOR)[2]):
            row = int.from_bytes(anchor[6:8], "little") + 1
        elif kind == _OBJECT and (type := int.from_bytes(body[4:6], "little")) in _UNREAD:
            yield row, markers.not_read(_UNREAD[type])
        elif kind == _TEXT and type in _SHAPES:
            text, length = "", int.from_bytes(body[10:12], "little")
            while len(text.encode("utf-16-le")) < 2 * length and (more := next(records, None)):
                text += _string(more[1])
            if text := cell_text(text):
                yield row, markers.labelled("text box", text)


def _string(data: bytes) -> str:
    """Decode text whose first byte says whether each character takes two bytes."""
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")
