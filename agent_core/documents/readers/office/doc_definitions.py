"""Translates the styles, lists and properties of Word's old binary format into their Open XML elements."""

import io
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from agent_core.documents.readers.office.doc_binary import (
    Index,
    Properties,
    Sprm,
    WordFile,
    counted_text,
    number,
    properties_in,
)

_FORMS = {1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 22: "decimalZero", 23: "bullet"}
_FORMS |= {12: "aiueo", 20: "aiueo", 24: "ganada", 30: "ideographTraditional", 58: "russianLower", 59: "russianUpper"}
_FORMS |= {255: "none"}
_SWITCHES = {Sprm.STRIKE: "strike", Sprm.DOUBLE_STRIKE: "dstrike", Sprm.HIDDEN: "vanish"}
_AS_IN_STYLE, _UNLIKE_STYLE = b"\x80", b"\x81"
_PARAGRAPH_STYLE = 1


def element(tag: str, *children: Element, **attributes: object) -> Element:
    made = Element(tag, {name: str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def font_names(file: WordFile) -> list[str]:
    table = io.BytesIO(file.structure(Index.FONTS))
    entries = [table.read(number(table.read(1))) for _ in range(number(table.read(4)))]
    return [entry[39:].decode("utf-16-le", "replace").partition("\0")[0] for entry in entries]


def font_name(fonts: Sequence[str], code: bytes) -> str:
    return "".join(fonts[number(code) : number(code) + 1])


def run_properties(properties: Properties, fonts: Sequence[str], on_in_style: Sequence[Sprm] = ()) -> Element:
    found = element("rPr")
    for code, tag in _SWITCHES.items():
        if (value := properties.get(code, _AS_IN_STYLE)) != _AS_IN_STYLE:
            found.append(element(tag, val=int(code not in on_in_style) if value == _UNLIKE_STYLE else number(value)))
    if (script := properties.get(Sprm.SCRIPT)) is not None:
        found.append(element("vertAlign", val={1: "superscript", 2: "subscript"}.get(number(script), "baseline")))
    if Sprm.FONT in properties:
        found.append(element("rFonts", ascii=font_name(fonts, properties[Sprm.FONT])))
    found.extend(_numbers(properties, {Sprm.POSITION: "position", Sprm.CHARACTER_STYLE: "rStyle"}))
    return found


def paragraph_properties(properties: Properties) -> Element:
    numbering = element("numPr", *_numbers(properties, {Sprm.LIST: "numId", Sprm.LIST_DEPTH: "ilvl"}))
    others = _numbers(properties, {Sprm.PARAGRAPH_STYLE: "pStyle", Sprm.OUTLINE_LEVEL: "outlineLvl"})
    return element("pPr", numbering, *others)


def _numbers(properties: Properties, tags: dict[Sprm, str]) -> Iterator[Element]:
    return (element(tag, val=number(properties[code], signed=True)) for code, tag in tags.items() if code in properties)


def styles(file: WordFile, fonts: Sequence[str]) -> Element:
    table = io.BytesIO(file.structure(Index.STYLES))
    header, found = table.read(number(table.read(2))), element("styles")
    for id in range(number(header)):
        entry = table.read(number(table.read(2)))
        built_in, (base, kind) = number(entry) & 0xFFF, divmod(number(entry, 2), 16)
        sets = io.BytesIO(entry[counted_text(entry, number(header, 2))[1] + 2 :])
        paragraph = _padded(sets)[2:] if kind == _PARAGRAPH_STYLE else b""
        parts = (
            element("name", val=f"heading {built_in}" if 1 <= built_in <= 9 else ""),
            element("basedOn", val=base if entry else ""),
            paragraph_properties(properties_in(paragraph)),
            run_properties(properties_in(_padded(sets)), fonts),
        )
        found.append(element("style", *parts, styleId=id))
    return found


def _padded(stream: io.BytesIO) -> bytes:
    size = number(stream.read(2))
    return stream.read(size + size % 2)[:size]


def numbering(file: WordFile, fonts: Sequence[str]) -> Element:
    lists, found = io.BytesIO(file.structure(Index.LISTS, and_rest=True)), element("numbering")
    for head in [lists.read(28) for _ in range(number(lists.read(2)))]:
        levels = [_level(lists, depth, fonts) for depth in range(1 if head[26] & 1 else 9)]
        found.append(element("abstractNum", *levels, abstractNumId=number(head, 0, 4)))
    uses = io.BytesIO(file.structure(Index.LIST_USES))
    for id, head in enumerate([uses.read(16) for _ in range(number(uses.read(4), size=2))], 1):
        uses.read(4)
        overrides = [_override(uses, fonts) for _ in range(head[12])]
        found.append(element("num", element("abstractNumId", val=number(head, 0, 4)), *overrides, numId=id))
    return found


def _override(stream: io.BytesIO, fonts: Sequence[str]) -> Element:
    start, flags = number(stream.read(4), size=4), number(stream.read(4))
    override = element("lvlOverride", ilvl=flags & 0xF)
    if flags & 0x20:
        override.append(level := _level(stream, flags & 0xF, fonts))
        start = int(level[0].attrib["val"])
    if flags & 0x10:
        override.append(element("startOverride", val=start))
    return override


def _level(stream: io.BytesIO, depth: int, fonts: Sequence[str]) -> Element:
    head = stream.read(28)
    stream.read(head[25])
    look = run_properties(properties_in(stream.read(head[24])), fonts)
    pattern = stream.read(2 * number(stream.read(2))).decode("utf-16-le", "replace")
    level = list_level(depth, number(head, 0, 4), head[4], pattern, in_digits=bool(head[5] & 0x4))
    level.extend([look, *[element("lvlRestart", val=head[26])] * bool(head[5] & 0x8)])
    return level


def list_level(depth: int, start: int, form: int, pattern: str, *, in_digits: bool) -> Element:
    """In a pattern, the characters 0 to 8 stand for the levels' numbers. RTF has the same patterns and forms."""
    return element(
        "lvl",
        element("start", val=start),
        element("numFmt", val=_FORMS.get(form, "decimal")),
        element("lvlText", val=re.sub("[\0-\x08]", lambda level: f"%{ord(level[0]) + 1}", pattern)),
        *[element("isLgl")] * in_digits,
        ilvl=depth,
    )


def form_settings(data: bytes) -> list[Element]:
    """The state of a form's check box, or the choices in its list."""
    kind, state = number(data, 4) & 3, number(data, 4) >> 2 & 0x1F
    at = counted_text(data, 10)[1] + 2
    state = number(data, at) if state == 25 else state  # 25 stands for the default
    if kind != 2:
        return [element("checkBox", element("checked", val=state))] * (kind == 1)
    at += 2
    for _ in range(5):  # its format, two texts of help, and two macros
        at = counted_text(data, at)[1] + 2
    choices, count, at = element("ddList", element("result", val=state)), number(data, at + 2), at + 6
    for _ in range(min(count, 25)):
        choice, at = counted_text(data, at)
        choices.append(element("listEntry", val=choice))
    return [choices]
