"""Reads PowerPoint files slide by slide: text, tables, the data of charts, and speaker's notes."""

import io
from collections.abc import Iterator
from typing import Any

from agent_core.documents.readers.chunking import Outline, format_row, split_table
from agent_core.documents.readers.document import Document, Passage


def read_slides(data: bytes) -> Document:
    import pptx

    deck = pptx.Presentation(io.BytesIO(data))
    passages: list[Passage] = []
    for number, slide in enumerate(deck.slides, 1):
        outline = Outline(f"slide {number}")
        outline.add(*_texts(slide.shapes))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            outline.add(f"Speaker's notes: {notes.text}")
        passages += outline.passages()
    return Document(deck.core_properties.title, tuple(passages))


def _texts(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
        elif getattr(shape, "has_table", False):
            yield from split_table([format_row(cell.text for cell in line.cells) for line in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.part._element)


def _chart(chart: Any) -> list[str]:
    """Return a chart's data as a table. It reads the XML, because python-pptx refuses 3-D charts and some others."""
    title = "".join(chart.xpath("c:chart/c:title//a:t/text()"))
    names, rows = [], dict[tuple[str, str], dict[int, str]]()
    for column, series in enumerate(chart.xpath(".//c:ser")):
        names.append(" ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v")))
        labels = _points(series, "cat") or _points(series, "xVal")
        for index, value in (_points(series, "val") or _points(series, "yVal")).items():
            rows.setdefault((index, labels.get(index, "")), {})[column] = value
    body = [format_row([label, *map(values.get, range(len(names)))]) for (_, label), values in rows.items()]
    return split_table([format_row([f"Chart: {title}" if title else "Chart", *names]), *body])


def _points(series: Any, axis: str) -> dict[str, str]:
    points: dict[str, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        points.setdefault(point.get("idx"), point.findtext("{*}v") or "")
    return points
