"""Reads the data that an Open XML chart or SmartArt diagram holds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.office.blocks import Block, Paragraph, Table
from agent_core.documents.readers.office.list_labels import BULLET, with_label
from agent_core.documents.readers.office.package import child, integer, is_true, value_at
from agent_core.documents.readers.workbooks.number_formats import formatter_of
from agent_core.documents.readers.workbooks.sheet import without_reserved


def chart_table(title: str, axes: Sequence[str], names: Sequence[str], rows: Sequence[Sequence[str]]) -> Block:
    """A chart's data, with a column for each named series. The titles of its axes often give the units."""
    if not rows:
        return Paragraph(markers.not_read("chart", title))
    corner = (f"Chart: {title}" if title else "Chart") + (f" (axes: {'; '.join(axes)})" if axes else "")
    return Table([[corner, *names], *rows])


def chart(space: Element) -> Block:
    from_1904 = is_true(value_at(space, "date1904"))
    names, rows = list[str](), defaultdict[tuple[int, str], dict[int, str]](dict)
    for series in space.iter("ser"):
        name = " ".join(value.text or "" for value in child(series, "tx").iter("v"))
        labels = _labels(child(series, "cat"), from_1904) or _labels(child(series, "xVal"), from_1904)
        for values in (each for each in series if each.tag in ("val", "yVal", "bubbleSize")):
            for index, value in _points(values, from_1904).items():
                rows[index, labels.get(index, "")][len(names)] = value
            names.append(f"{name} (size)" if values.tag == "bubbleSize" else name)
    body = [[label, *(row.get(at, "") for at in range(len(names)))] for (_, label), row in sorted(rows.items())]
    axes = [title for axis in child(space, "chart", "plotArea") if (title := _title(axis))]
    return chart_table(_title(child(space, "chart")), axes, names, body)


def _title(owner: Element) -> str:
    lines = (each for each in child(owner, "title").iter() if each.tag in ("p", "v"))
    return " ".join("".join(t.text or "" for t in line.iter() if t.tag in ("t", "v")) for line in lines).strip()


def _labels(source: Element, from_1904: bool) -> dict[int, str]:
    """Categories may have several levels, innermost first. An outer label holds until the next."""
    innermost, *outer = [_points(level, from_1904) for level in source.iter("lvl")] or [_points(source, from_1904)]
    return {
        index: " ".join(
            [*(level.get(max((at for at in level if at <= index), default=0), "") for level in outer[::-1]), label]
        ).strip()
        for index, label in innermost.items()
    }


def _points(source: Element, from_1904: bool) -> dict[int, str]:
    """Numbers are written in their format, so that a date or a percentage stays one."""
    code = source.findtext(".//formatCode")
    points = {}
    for point in source.iter("pt"):
        value, own_code = point.findtext("v", ""), point.get("formatCode", code)
        points[integer(point.get("idx"))] = _shown(value, own_code, from_1904) if own_code else value
    return points


def _shown(value: str, code: str, from_1904: bool) -> str:
    try:
        return without_reserved(formatter_of(-1, code, from_1904=from_1904, displayed=False)(value))
    except (ValueError, ArithmeticError):  # such as "#N/A"
        return value


def smartart(model: Element, text_of: Callable[[Element], str]) -> list[Block]:
    """A diagram's boxes as a nested list, in their order."""
    points = {point.get("modelId", ""): point for point in child(model, "ptLst")}
    below = defaultdict[str, list[str]](list)
    for link in sorted(child(model, "cxnLst"), key=lambda link: integer(link.get("srcOrd"))):
        if link.get("type", "parOf") == "parOf":
            below[link.get("srcId", "")].append(link.get("destId", ""))

    def items(id: str, depth: int) -> Iterator[Block]:
        if (point := points.pop(id, None)) is None:  # each is taken once, since links can form a circle
            return
        if text := text_of(child(point, "t")):
            yield Paragraph(with_label(text, BULLET, depth))
        for each in below[id]:
            yield from items(each, depth + bool(text))

    roots_first = sorted(points, key=lambda id: points[id].get("type") != "doc")
    found = [item for id in roots_first for item in items(id, 0)]
    return [Paragraph("Diagram:"), *found] if found else [Paragraph(markers.not_read("diagram"))]
