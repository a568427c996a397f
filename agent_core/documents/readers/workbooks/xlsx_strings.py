"""Reads the text in an xlsx file's cells, which is either shared among them or written in the cell."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO
from xml.etree.ElementTree import Element

from agent_core.documents.readers.workbooks.rich_text import Run, rich_cell, struck_cell
from agent_core.documents.readers.workbooks.sheet import cell_text
from agent_core.documents.readers.workbooks.xml_scanner import ATTRIBUTES, chunks, parsed, unescaped

TRUE = ("1", "true")
_SHIFTS = {"superscript": 1, "subscript": -1}
_STRING = re.compile(rf"<si\b{ATTRIBUTES}(?:/>|>(?:<t>([^<&]*)</t>|(.*?))</si>)", re.DOTALL)
# Matches a piece of text, with the font that comes before it. rPh is a guide to pronunciation.
_RUN = re.compile(rf"<rPh\b.*?</rPh>|(<rPr\s*/>|<rPr\b.*?</rPr>)?\s*<t\b{ATTRIBUTES}(?:/>|>(.*?)</t>)", re.DOTALL)


class SharedStrings:
    def __init__(self, xml: IO[bytes] | None) -> None:
        self._texts: list[str] = []
        self._rich: dict[int, str] = {}  # the XML of each string that has fonts of its own
        for chunk in chunks(xml, "sst", "si", unprefixed=True) if xml else ():
            for bare, content in _STRING.findall(chunk):
                if "<rPr" in content:
                    self._rich[len(self._texts)] = content
                self._texts.append(string_in(content) if content else plain_string(bare))

    def text(self, index: str) -> str:
        return self._texts[int(index)]

    def struck_text(self, index: str) -> str:
        """The text for a cell whose own font is crossed out."""
        content = self._rich.get(int(index))
        return string_in(content, struck=True) if content else struck_cell(self.text(index))


def string_in(content: str, *, struck: bool = False) -> str:
    """Read a string's XML. `struck` is true if the cell's font is crossed out, which its runs may override."""
    if struck or "<strike" in content or "<vertAlign" in content:
        return rich_cell(list(_runs(content, struck=struck)))
    return plain_string(unescaped("".join(text for _, text in _RUN.findall(content))))


def plain_string(text: str) -> str:
    return cell_text(decoded(text))


def decoded(text: str) -> str:
    """Decode the control characters that Excel writes like _x000D_."""
    return re.sub(r"_x(00[0-9A-Fa-f]{2})_", lambda found: chr(int(found[1], 16)), text) if "_x00" in text else text


def font_of(font: Element | None) -> tuple[bool, int]:
    """Return whether a font is crossed out, and whether it is raised (1) or lowered (-1)."""
    values = {each.tag.rpartition("}")[2]: each.get("val", "1") for each in (() if font is None else font)}
    return values.get("strike") in TRUE, _SHIFTS.get(values.get("vertAlign", ""), 0)


def _runs(content: str, *, struck: bool) -> Iterator[Run]:
    for font, text in _RUN.findall(content):
        yield Run(decoded(unescaped(text)), *(_font_in(font) if font else (struck, 0)))


@lru_cache(256)
def _font_in(xml: str) -> tuple[bool, int]:
    return font_of(parsed(xml)[0])
