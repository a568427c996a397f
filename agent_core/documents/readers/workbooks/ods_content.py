"""Reads what an OpenDocument cell holds besides its value: styled text, links, a note and drawings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.rich_text import Run, rich_cell, with_markers
from agent_core.documents.readers.workbooks.sheet import cell_text
from agent_core.documents.readers.workbooks.xml_scanner import ATTRIBUTES, attributes_of, parsed

_STYLE = re.compile(rf"<style:style\s({ATTRIBUTES})(?:/>|>(.*?)</style:style>)", re.DOTALL)
_SPACES = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_MOST_SPACES = 99


class Styles:
    """The properties of each named style, with those that it inherits."""

    def __init__(self) -> None:
        self._properties: dict[str, Mapping[str, str]] = {}

    def read(self, xml: str) -> None:
        for attributes, content in _STYLE.findall(xml):
            about = attributes_of(attributes)
            inherited = self._properties.get(about.get("style:parent-style-name", ""), {})
            own = attributes_of(content)
            if line := own.get("style:text-line-through-type"):  # LibreOffice may give only this, without a style
                own.setdefault("style:text-line-through-style", line)
            self._properties[about.get("style:name", "")] = {**inherited, **own}

    def hides(self, name: str) -> bool:
        return self._properties.get(name, {}).get("table:display") == "false"

    def applied(self, name: str, font: Run) -> Run:
        """Return the font as a style changes it."""
        properties = self._properties.get(name, {})
        if line := properties.get("style:text-line-through-style"):
            font = font._replace(struck=line != "none")
        if position := properties.get("style:text-position"):  # such as "super 58%" or "-33% 58%"
            is_level = re.match(r"-?0+%", position)
            font = font._replace(shift=0 if is_level else -1 if position.startswith(("sub", "-")) else 1)
        return font


@dataclass(frozen=True, slots=True)
class Content:
    text: str
    link: str = ""
    note: str = ""
    objects: tuple[str, ...] = ()


def content_of(xml: str, styles: Styles, *, struck: bool = False) -> Content:
    """Read the XML inside a cell. `struck` is true if the cell's own style crosses it out."""
    cell = parsed(xml)
    anchors = (anchor for line in cell if line.tag == "text:p" for anchor in line.iter("text:a"))
    addresses = dict.fromkeys(anchor.get("xlink:href", "#") for anchor in anchors)
    notes = (with_markers(_lines(note, styles, Run(""))) for note in cell.iter("office:annotation"))
    return Content(
        rich_cell(_lines(cell, styles, Run("", struck))),
        cell_text(" ".join(address for address in addresses if not address.startswith("#"))),
        markers.labelled("note", " ".join(notes)),
        tuple(filter(None, _objects(cell, styles))),
    )


def _lines(parent: Element, styles: Styles, font: Run) -> list[Run]:
    """Return the runs of an element's own paragraphs."""
    lines = [child for child in parent if child.tag in ("text:p", "text:h", "text:list")]
    return [run for line in lines for run in (font._replace(text="\n"), *_runs(line, styles, font))][1:]


def _runs(element: Element, styles: Styles, font: Run) -> Iterator[Run]:
    font = styles.applied(element.get("text:style-name", ""), font)
    spaces = _SPACES.get(element.tag, "") * min(int(element.get("text:c", 1)), _MOST_SPACES)
    yield font._replace(text=spaces + (element.text or ""))
    for child in element:
        if child.tag.startswith("text:"):
            yield from _runs(child, styles, font)
        yield font._replace(text="\n" if child.tag == "text:list-item" else child.tail or "")


def _objects(parent: Element, styles: Styles) -> Iterator[str]:
    for shape in parent:
        if not shape.tag.startswith("draw:") or shape.get("loext:decorative") == "true":
            continue
        parts = {part.tag: part for part in shape}
        description = next((parts[tag].text or "" for tag in ("svg:desc", "svg:title") if tag in parts), "")
        if "draw:object" in parts or "draw:object-ole" in parts:
            is_chart = any("draw:notify-on-update-of-ranges" in part.attrib for part in shape)
            yield markers.not_read("chart" if is_chart else "embedded file", description)
        elif "draw:image" in parts:
            yield markers.not_read("image", description)
        elif shape.tag == "draw:control":
            yield markers.not_read("control")
        else:
            yield markers.labelled("text box", with_markers(_lines(shape, styles, Run(""))))
            yield from _objects(shape, styles)
