"""Works out what a Word paragraph or run gets from its styles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from agent_core.documents.readers.office.package import child, integer, is_true, value_at
from agent_core.documents.readers.office.spans import Look

_LONGEST_CHAIN = 20  # styles can be based on each other in a circle
_TOGGLES = ("strike", "vanish")  # a character style that sets one undoes a paragraph style that sets it too
_SWITCHES = (*_TOGGLES, "dstrike")
_HEIGHTS = {"superscript": 1, "subscript": -1}
_LEAST_SHIFT = 4  # half points by which a figure must be moved to count as raised or lowered
_LONGEST_SHIFTED = 4  # characters. Longer runs are moved only to line them up.

_Settings = dict[str, str]


class Styles:
    def __init__(self, styles: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in styles.findall("style")}
        self._inherited: dict[tuple[str, str], _Settings] = {}
        self._levels = {id: self._level_of(id) for id in self._styles}

    def chain(self, id: str) -> Iterator[Element]:
        """A style, and then those that it is based on."""
        for _ in range(_LONGEST_CHAIN):
            if (style := self._styles.get(id)) is None:
                return
            yield style
            id = value_at(style, "basedOn")

    def heading_level(self, paragraph: Element) -> int:
        """The paragraph's level as a heading, or 0."""
        return self._levels.get(value_at(paragraph, "pPr", "pStyle")) or _outline_level(paragraph)

    def _level_of(self, id: str) -> int:
        """It goes by built-in styles' names, because Word translates their ids."""
        for style in self.chain(id):
            if named := re.fullmatch(r"heading (\d)", value_at(style, "name").lower()):
                return int(named[1])
            if value_at(style, "pPr", "outlineLvl"):
                return _outline_level(style)
        return 0

    def look(self, run: Element, paragraph_style: str, around: Look) -> tuple[Look, str]:
        """A run's look and its font. `around` is the look of the link or tracked change that it stands in."""
        own = child(run, "rPr")
        if (styles := (paragraph_style, value_at(own, "rStyle"))) not in self._inherited:
            self._inherited[styles] = self._combined(*styles)
        settings = self._inherited[styles] | _settings(own)
        height, shift = _HEIGHTS.get(settings.get("vertAlign", ""), 0), integer(settings.get("position"))
        if not height and abs(shift) >= _LEAST_SHIFT and len(run.findtext("t", "")) <= _LONGEST_SHIFTED:
            height = 1 if shift > 0 else -1
        is_struck, is_hidden = bool(settings.get("strike") or settings.get("dstrike")), bool(settings.get("vanish"))
        if is_struck or is_hidden or height:
            around = replace(around, is_struck=is_struck, is_hidden=is_hidden, height=height)
        return around, settings.get("font", "")

    def _combined(self, *ids: str) -> _Settings:
        paragraph, character = (
            {name: value for style in [*self.chain(id)][::-1] for name, value in _settings(child(style, "rPr")).items()}
            for id in ids
        )
        toggled = {name: "on" if paragraph.get(name, "") != character.get(name, "") else "" for name in _TOGGLES}
        return paragraph | character | toggled


def _settings(properties: Element) -> _Settings:
    settings = {}
    for each in properties:
        if each.tag in _SWITCHES:
            settings[each.tag] = "on" if is_true(each.get("val", "1")) else ""
        elif each.tag in ("vertAlign", "position"):
            settings[each.tag] = each.get("val", "")
        elif each.tag == "rFonts" and (font := each.get("ascii")):
            settings["font"] = font
    return settings


def _outline_level(element: Element) -> int:
    return (integer(value_at(element, "pPr", "outlineLvl"), 9) + 1) % 10  # Word's 9 is body text
