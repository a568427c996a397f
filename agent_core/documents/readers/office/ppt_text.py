"""Reads one shape's text in PowerPoint's old binary format, with its bullets, numbers, links and raised figures."""

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from agent_core.documents.readers.office.blocks import Block, Paragraph
from agent_core.documents.readers.office.list_labels import BULLET, SlideNumbering, with_label
from agent_core.documents.readers.office.records import Kind, Record
from agent_core.documents.readers.office.spans import Look, Span, marked
from agent_core.documents.readers.office.symbols import in_font, in_private_range

# A run's properties begin with a mask. The fields that may follow are, in order: name, bits in the mask, size.
_Layout = Sequence[tuple[str, int, int]]
_PARAGRAPH: _Layout = (
    ("bullet", 0xF, 2),
    *(("", bit, 2) for bit in (0x80, 0x10, 0x40)),
    ("", 0x20, 4),
    *(("", bit, 2) for bit in (0x800, 0x1000, 0x2000, 0x4000, 0x100, 0x400, 0x8000)),
    ("count", 0x100000, 2),
    *(("", bit, 2) for bit in (0x10000, 0xE0000, 0x200000)),
)
_CHARACTER: _Layout = (
    *(("style", 0xFFFF, 2), ("font", 0x10000, 2), ("", 0x200000, 2), ("", 0x400000, 2), ("symbols", 0x800000, 2)),
    *(("", 0x20000, 2), ("", 0x40000, 4), ("height", 0x80000, 2)),
)
_PARAGRAPH_9: _Layout = (
    ("", 0x800000, 2),
    ("numbered", 0x2000000, 2),
    ("scheme", 0x1000000, 2),
    ("start", 0x1000000, 2),
)
_CHARACTER_9: _Layout = (("", 0x100000, 4),)
_LANGUAGE: _Layout = (("", 0x1, 2), ("", 0x2, 2), ("", 0x4, 2), ("", 0x40, 2), ("", 0x20, 4), ("count", 0x200, 4))
_SCHEMES = (
    *("alphaLcPeriod", "alphaUcPeriod", "arabicParenR", "arabicPeriod", "romanLcParenBoth", "romanLcParenR"),
    *("romanLcPeriod", "romanUcPeriod", "alphaLcParenBoth", "alphaLcParenR", "alphaUcParenBoth", "alphaUcParenR"),
    *("arabicParenBoth", "arabicPlain", "romanUcParenBoth", "romanUcParenR"),
)
_FIELDS = (0xFD8, 0xFF7, 0xFF8, 0xFF9, 0xFFA, 0x1015)  # each tells which * stands for a date, footer or slide's number
_BULLETED_TYPES = (1, 7, 8)  # the bodies of slides, which have bullets unless they say otherwise

_Properties = dict[str, int]


def shape_text(
    records: Sequence[Record], extension: Record, fonts: Mapping[int, str], links: Mapping[int, str]
) -> list[Block]:
    """`extension` holds the numbering, which later versions of PowerPoint keep apart from the other styles."""
    by_kind = {record.kind: record for record in records}
    text = (by_kind.get(Kind.TEXT_CHARS) or by_kind.get(Kind.TEXT_BYTES, Record())).text
    units = [unit for character in text for unit in (character, "")[: 1 + (character > "\uffff")]]  # as UTF-16 counts
    fields = {record.number() for record in records if record.kind in _FIELDS}
    units = ["" if unit == "*" and at in fields else unit for at, unit in enumerate(units)]
    styles = io.BytesIO(by_kind.get(Kind.TEXT_STYLE, Record()).body)
    paragraphs, characters = _runs(styles, len(units) + 1, _PARAGRAPH), _runs(styles, len(units) + 1, _CHARACTER)
    addresses = [*_addresses(records, len(units), links)]
    is_body = by_kind.get(Kind.TEXT_HEADER, Record()).number() in _BULLETED_TYPES
    schemes, numbering, blocks = [*_numbering(extension)], SlideNumbering(), list[Block]()
    for before, end in pairwise([-1, *(at for at, unit in enumerate(units) if unit == "\r"), len(units)]):
        runs = groupby(range(before + 1, end), key=lambda at: (characters[at], addresses[at]))
        spans = [_span("".join(units[at] for at in run), *look, fonts) for look, run in runs]
        if line := marked(spans):
            own, index = paragraphs[before + 1], characters[before + 1].get("style", 0) >> 10 & 0xF
            has_bullet = bool(own["bullet"] & 1) if own.get("mask", 0) & 1 else is_body
            scheme, start = schemes[index] if has_bullet and index < len(schemes) else ("", 1)
            label = numbering.label(own.get("depth", 0), scheme, start) or BULLET * has_bullet
            blocks.append(Paragraph(with_label(line, label, own.get("depth", 0))))
    return blocks


def _span(text: str, properties: _Properties, address: str, fonts: Mapping[int, str]) -> Span:
    text = in_private_range(text.replace("\v", "\n"), fonts.get(properties.get("symbols", -1), ""))
    look = Look(address=address, height=properties.get("height", 0))
    return Span(in_font(text, fonts.get(properties.get("font", -1), "")), look)


def _runs(styles: io.BytesIO, length: int, layout: _Layout) -> list[_Properties]:
    """The properties of each character."""
    found: list[_Properties] = []
    while len(found) < length and (count := _number(styles, 4)) > 0:
        depth = {"depth": _number(styles, 2)} if layout is _PARAGRAPH else {}
        found += [depth | _properties(styles, layout)] * min(count, length - len(found))
    return found + [{}] * (length - len(found))


def _properties(styles: io.BytesIO, layout: _Layout) -> _Properties:
    found = {"mask": _number(styles, 4)}
    for name, bits, size in layout:
        if found["mask"] & bits:
            found[name] = _number(styles, size)
            if name == "count":  # of tab stops or tags, which follow
                styles.read(4 * max(found[name], 0))
    return found


def _number(styles: io.BytesIO, size: int) -> int:
    return int.from_bytes(styles.read(size), "little", signed=True)


def _numbering(extension: Record) -> Iterator[tuple[str, int]]:
    styles = io.BytesIO(extension.body)
    while styles.tell() < len(extension.body):
        found, *_ = [_properties(styles, layout) for layout in (_PARAGRAPH_9, _CHARACTER_9, _LANGUAGE)]
        scheme = dict(enumerate(_SCHEMES)).get(found.get("scheme", -1), "arabicPeriod")
        yield scheme if found.get("numbered") else "", found.get("start", 1)


def _addresses(records: Sequence[Record], length: int, links: Mapping[int, str]) -> Iterator[str]:
    """The address that each character links to, or ""."""
    ranges = [
        (range(extent.number(0), extent.number(4)), links.get(action.first(Kind.ACTION_ATOM).number(4), ""))
        for action, extent in pairwise(records)
        if (action.kind, extent.kind) == (Kind.ACTION, Kind.TEXT_RANGE)
    ]
    return (next((address for extent, address in ranges if at in extent), "") for at in range(length))
