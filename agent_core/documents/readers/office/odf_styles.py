"""Works out what OpenDocument text gets from its styles: its look, and the labels of its lists."""

import re
from collections.abc import Mapping
from dataclasses import replace
from xml.etree.ElementTree import Element

from agent_core.documents.readers.office.list_labels import BULLET, bullet, numeral
from agent_core.documents.readers.office.package import NOTHING, child, integer
from agent_core.documents.readers.office.spans import Look
from agent_core.documents.readers.office.symbols import in_font

_LONGEST_CHAIN = 20  # styles can be based on each other in a circle
_LEAST_SHIFT = 8  # per cent of a line. Text that is moved less is only being lined up.
_PROPERTIES = ("text-properties", "drawing-page-properties")


class Styles:
    def __init__(self, *collections: Element) -> None:
        every = [style for collection in collections for style in collection]
        self._styles = {(each.get("family"), each.get("name")): each for each in every if each.tag == "style"}
        self._lists = {each.get("name", ""): each for each in every if each.tag == "list-style"}
        self._fonts = {
            each.get("name"): each.get("font-family", "").strip("'") for each in every if each.tag == "font-face"
        }
        self._known: dict[tuple[str, str], dict[str, str]] = {}
        self.outline = next((each for each in every if each.tag == "outline-style"), NOTHING)  # numbers the headings

    def list_style(self, name: str) -> Element:
        return self._lists.get(name, NOTHING)

    def font(self, family: str, name: str) -> str:
        """A style names a declaration, such as "Symbol1", which names the font."""
        declared = self.properties(family, name).get("font-name", "")
        return self._fonts.get(declared, declared)

    def properties(self, family: str, name: str) -> dict[str, str]:
        """A style's own attributes and its properties, with those that it inherits."""
        if (key := (family, name)) not in self._known:
            found: dict[str, str] = {}
            for _ in range(_LONGEST_CHAIN):
                style = self._styles.get((family, name), NOTHING)
                own = {key: value for tag in _PROPERTIES for key, value in child(style, tag).items()}
                found = own | {key: value for key, value in style.items() if key == "list-style-name"} | found
                name = style.get("parent-style-name", "")
            self._known[key] = found
        return self._known[key]

    def look(self, family: str, name: str, around: Look) -> Look:
        """The look of text in a style. What the style does not set is as in the text around it."""
        properties = self.properties(family, name)
        if line := properties.get("text-line-through-style"):
            around = replace(around, is_struck=line != "none")
        if display := properties.get("display"):
            around = replace(around, is_hidden=display == "none")
        if position := properties.get("text-position"):  # such as "super 58%" or "-33% 58%"
            shift = integer(position) if abs(integer(position)) >= _LEAST_SHIFT else 0
            around = replace(around, height={"super": 1, "sub": -1}.get(position.partition(" ")[0], shift))
        return around


class Counter:
    """Counts the items of one list, which may be continued further down."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def label(self, style: Element, depth: int, start: str | None) -> str:
        """Count an item, and return its number or bullet. `start` is the number that it was given by hand, if any."""
        levels = {integer(each.get("level"), 1) - 1: each for each in style}
        level = levels.get(depth, NOTHING)
        following = self._counts[depth] + 1 if depth in self._counts else _start(level)
        self._counts = {at: count for at, count in self._counts.items() if at < depth}
        self._counts[depth] = integer(start, following)
        if level.tag not in ("list-level-style-number", "outline-level-style"):
            font = child(level, "text-properties").get("font-name", "")
            return bullet(in_font(level.get("bullet-char", BULLET), font))

        def written(placeholder: re.Match[str]) -> str:
            above = levels.get(at := int(placeholder[1]) - 1, NOTHING)
            series = above.get("num-format", "").partition(",")[0]  # such as "a", or "甲, 乙, 丙, ..."
            return series and numeral(self._counts.setdefault(at, _start(above)), series)

        return re.sub(r"%(\d\d?)%", written, _pattern(levels, depth)[:160]).strip()


def _pattern(levels: Mapping[int, Element], depth: int) -> str:
    """Such as "(%1%.%2%)". LibreOffice states it, since the standard's attributes cannot express every one."""
    level = levels[depth]
    shown = range(max(depth + 1 - integer(level.get("display-levels"), 1), 0), depth + 1)
    numbers = ".".join(f"%{at + 1}%" for at in shown if levels.get(at, NOTHING).get("num-format"))
    standard = level.get("num-prefix", "") + (numbers if level.get("num-format") else "") + level.get("num-suffix", "")
    return level.get("num-list-format", standard)


def _start(level: Element) -> int:
    return integer(level.get("start-value"), 1)
