"""Reads the paragraphs, lists, tables and shapes of which OpenDocument texts and presentations are both made."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from xml.etree.ElementTree import Element, tostring

from agent_core.documents.readers import markers
from agent_core.documents.readers.html import read_fragment
from agent_core.documents.readers.office.blocks import Block, Cell, Merged, flattened, table
from agent_core.documents.readers.office.charts import chart_table
from agent_core.documents.readers.office.manuscript import Manuscript
from agent_core.documents.readers.office.odf_styles import Counter, Styles
from agent_core.documents.readers.office.package import NOTHING, Package, child, integer, is_true, within
from agent_core.documents.readers.office.spans import DELETED, INSERTED, PLAIN, Look, Span, aside, comment
from agent_core.documents.readers.office.symbols import in_font

_SIGNS = {"s": " ", "tab": "\t", "line-break": "\n"}
_SHAPES = ("frame", "g", "custom-shape", "rect", "ellipse", "circle", "polygon", "path", "line", "connector", "caption")
_CHANGE_MARKS = ("change", "change-start", "change-end")
_NOT_TEXT = ("tracked-changes", "change-info", "forms", "notes", "title", "desc", "annotation", "number")
_SPACES = re.compile(r"[ \t\r\n]+")
_OBJECTS = {"object": "embedded object", "object-ole": "embedded object", "plugin": "video or audio", "image": "image"}


@dataclass(frozen=True, slots=True)
class _List:
    style: Element
    counter: Counter
    depth: int


class TextReader:
    """Reads one flow of text, in order. `body` holds its tracked changes and its forms' controls."""

    def __init__(self, package: Package, styles: Styles, manuscript: Manuscript, body: Element) -> None:
        self._package, self._styles, self._manuscript = package, styles, manuscript
        self._regions = {each.get("id"): each for each in child(body, "tracked-changes")}
        self._controls = {id: each for forms in body.iter("forms") for each in forms.iter() if (id := each.get("id"))}
        self._open_changes: dict[str, str] = {}
        self._headings = Counter()
        self._counters: dict[str | Element, Counter] = {}  # by a list's id, and the latest for each style
        self._attached: list[Block] = []  # text boxes and charts, which follow their paragraph

    def blocks(self, container: Iterable[Element], look: Look = PLAIN, outer: _List | None = None) -> list[Block]:
        return [block for element in container for block in self._block(element, look, outer)]

    def _block(self, element: Element, look: Look, outer: _List | None) -> list[Block]:
        match element.tag:
            case "p" | "h":
                return self._paragraph(element, look, *self._heading_label(element))
            case "list":
                return [*self._list(element, look, outer)]
            case "numbered-paragraph":
                label = element.findtext("number", "")
                return [b for each in within(element, "p", "h") for b in self._paragraph(each, look, label, 0)]
            case "table":
                return [table(self._rows(element, look))]
            case tag if tag in (*_SHAPES, *_CHANGE_MARKS, "control"):
                return self._paragraph(_paragraph_of(element), look, "", 0)
            case tag if tag in _NOT_TEXT or tag.endswith("-source"):  # the latter is the pattern of an index
                return []
        return self.blocks(element, replace(look, is_hidden=True) if element.get("display") == "none" else look, outer)

    def _heading_label(self, paragraph: Element) -> tuple[str, int]:
        is_listed = self._styles.properties("paragraph", paragraph.get("style-name", "")).get("list-style-name") != ""
        is_counted = paragraph.tag == "h" and is_listed and not is_true(paragraph.get("is-list-header"))
        if not is_counted or self._styles.outline is NOTHING:
            return "", 0
        start = paragraph.get("start-value") if is_true(paragraph.get("restart-numbering")) else None
        label = self._headings.label(self._styles.outline, _level(paragraph) - 1, start)
        return label if any(map(str.isalnum, label)) else "", 0

    def _list(self, element: Element, look: Look, outer: _List | None) -> Iterator[Block]:
        style = self._styles.list_style(element.get("style-name", ""))
        if outer:
            current = _List(outer.style if style is NOTHING else style, outer.counter, outer.depth + 1)
        else:
            continued = element.get("continue-list") or (style if is_true(element.get("continue-numbering")) else "")
            current = _List(style, self._counters.get(continued) or Counter(), 0)
            self._counters[style] = self._counters[element.get("id", style)] = current.counter
        for item in element:
            first = next((each for each in item if each.tag in ("p", "h", "list")), NOTHING)
            for each in item:
                if each is first and each.tag != "list" and item.tag == "list-item":
                    label = current.counter.label(current.style, current.depth, item.get("start-value"))
                    yield from self._paragraph(each, look, label, current.depth)
                else:
                    yield from self._block(each, look, current)

    def _rows(self, element: Element, look: Look) -> Iterator[Iterator[Cell]]:
        for row in within(element, "table-row"):
            runs, covered = list[tuple[Cell, int]](), 0  # each cell with its repeats; the columns that the last spans
            for cell in within(row, "table-cell", "covered-table-cell"):
                times = integer(cell.get("number-columns-repeated"), 1)
                if cell.tag == "table-cell":
                    runs.append((flattened(self.blocks(cell, look)), times))
                    covered = integer(cell.get("number-columns-spanned"), 1) - 1
                else:
                    runs += [(Merged.LEFT, min(times, covered)), (Merged.ABOVE, times - covered)]
                    covered = max(covered - times, 0)
            while runs and runs[-1][0] == "":  # a sheet is padded with a million empty cells
                runs.pop()
            for _ in range(integer(row.get("number-rows-repeated"), 1) if any(n > 0 for _, n in runs) else 1):
                yield chain.from_iterable(repeat(*run) for run in runs)

    def _paragraph(self, paragraph: Element, look: Look, label: str, depth: int) -> list[Block]:
        outer, self._attached = self._attached, []
        is_hidden = look.is_hidden or any(is_true(each.get("is-hidden")) for each in paragraph.iter("hidden-paragraph"))
        spans = [*self._styled(paragraph, "paragraph", replace(look, is_hidden=True) if is_hidden else look, "")]
        attached, self._attached = self._attached, outer
        level = _level(paragraph) if paragraph.tag == "h" else 0
        return [*self._manuscript.paragraph(spans, label, depth, level), *attached]

    def _styled(self, element: Element, family: str, around: Look, font: str) -> Iterator[Span]:
        style = element.get("style-name", "")
        look = self._styles.look(family, style, around)
        font = self._styles.font(family, style) or font
        yield self._text(element.text, look, font)
        for each in element:
            yield from self._inline(each, look, font)
            yield self._text(each.tail, look, font)

    def _text(self, text: str | None, look: Look, font: str) -> Span:
        return Span(in_font(_SPACES.sub(" ", text or ""), font), self._changed(look))

    def _changed(self, look: Look) -> Look:
        if look.change or not self._open_changes:
            return look
        return replace(look, change=DELETED if DELETED in self._open_changes.values() else INSERTED)

    def _inline(self, element: Element, look: Look, font: str) -> Iterator[Span]:
        match element.tag:
            case tag if tag in _SIGNS:
                yield Span(_SIGNS[tag], self._changed(look))
            case tag if tag in _CHANGE_MARKS:
                yield self._follow_change(element)
            case tag if tag in _SHAPES:
                yield self._shape(element, self._changed(look))
            case "note":
                blocks, label = self.blocks(child(element, "note-body")), element.findtext("note-citation", "").strip()
                is_endnote = element.get("note-class") == "endnote"
                yield self._manuscript.note(blocks, self._changed(look), is_endnote=is_endnote, label=label)
            case "annotation":
                yield aside(f" {self.comment(element)}")
            case "fieldmark" | "control":
                yield Span(self._form_value(element), self._changed(look))
            case "page-number" | "page-count" | "page-name" if (element.text or "").startswith("<"):
                pass  # a slide holds only a stand-in, such as "<number>"
            case "ruby-text":
                yield Span(f"({element.text or ''})", self._changed(look))
            case tag if tag not in ("number", "binary-data", "event-listeners"):
                address = element.get("href", "#") if tag == "a" else "#"
                look = look if address.startswith("#") else replace(look, address=address)
                look = replace(look, is_hidden=True) if is_true(element.get("is-hidden")) else look
                yield from self._styled(element, "text", look, font)

    def comment(self, annotation: Element) -> str:
        return comment(annotation.findtext("creator", ""), flattened(self.blocks(annotation)))

    def _follow_change(self, mark: Element) -> Span:
        """Open or close a tracked change. Deleted text is usually kept apart, and is returned for its place."""
        id = mark.get("change-id", "")
        if mark.tag == "change":
            deleted = flattened(self.blocks(child(self._regions.pop(id, NOTHING), "deletion")))
            return Span(deleted, Look(DELETED))
        self._open_changes.pop(id, None)
        for tag, change in (("insertion", INSERTED), ("deletion", DELETED)):
            if mark.tag == "change-start" and self._regions.get(id, NOTHING).find(tag) is not None:
                self._open_changes[id] = change
        return Span("")

    def _form_value(self, element: Element) -> str:
        settings = {each.get("name"): each.get("value", "") for each in element}
        if element.get("type", "").endswith("FORMCHECKBOX"):
            return markers.checkbox(is_true(settings.get("Checkbox_Checked")))
        if choices := [each.get("value", "") for each in element if each.get("name") == "Dropdown_ListEntry"]:
            return "".join(choices[integer(settings.get("Dropdown_Selected")) :][:1])
        control = self._controls.get(element.get("control", ""), NOTHING)
        if control.tag in ("checkbox", "radio"):
            is_ticked = control.get("current-state") == "checked" or is_true(control.get("current-selected"))
            return f"{markers.checkbox(is_ticked)} {control.get('label', '')}"
        return control.get("current-value") or control.get("label") or markers.not_read("form field")

    def _shape(self, shape: Element, look: Look) -> Span:
        """Attach a shape's text to the paragraph. Return what stands in the line: an equation, or a marker."""
        description = shape.findtext("desc") or shape.findtext("title") or ""
        content = next((each for each in shape if each.tag in (*_OBJECTS, "table")), NOTHING)
        embedded = self._embedded(content) if content.tag == "object" else NOTHING
        if embedded.tag == "math":
            return Span(_equation(embedded), look)
        if (chart := embedded.find("body/chart/chart")) is not None:
            blocks = [self._chart(chart)]
        elif content.tag in _OBJECTS:
            self._attached += self._manuscript.attached(self.blocks(content), look)  # a picture can bear text
            return aside(
                "" if is_true(shape.get("decorative")) else markers.not_read(_OBJECTS[content.tag], description), look
            )
        else:
            blocks = (
                [] if shape.get("class") == "page-number" else self._block(content, PLAIN, None) or self.blocks(shape)
            )
        self._attached += self._manuscript.attached(blocks, look)
        return Span("")

    def _embedded(self, content: Element) -> Element:
        folder = content.get("href", "").removeprefix("./").rstrip("/")
        return self._package.xml(f"{folder}/content.xml") if folder else next(iter(content), NOTHING)

    def _chart(self, chart: Element) -> Block:
        def title(owner: Element) -> str:
            return flattened(self.blocks(child(owner, "title")))

        names, *rows = table(self._rows(child(chart, "table"), PLAIN)).rows or [[]]
        return chart_table(title(chart), [*filter(None, map(title, chart.iter("axis")))], names[1:], rows)


def _equation(mathml: Element) -> str:
    lines = read_fragment(tostring(mathml, encoding="unicode", short_empty_elements=False))
    return " ".join(line.text for line in lines) or markers.not_read("equation")


def _paragraph_of(element: Element) -> Element:
    """A paragraph for something that stands between paragraphs, but could stand in one."""
    paragraph = Element("p")
    paragraph.append(element)
    return paragraph


def _level(heading: Element) -> int:
    return min(max(integer(heading.get("outline-level"), 1), 1), 10)
