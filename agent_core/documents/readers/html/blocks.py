"""Walks a page's tree and writes it as blocks of plain text: headings, lines, code and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import split_table
from agent_core.documents.readers.html import tabs
from agent_core.documents.readers.html.controls import BOXES
from agent_core.documents.readers.html.footnotes import is_raised
from agent_core.documents.readers.html.hidden_text import hidden_parts
from agent_core.documents.readers.html.lists import BULLET, item_labels
from agent_core.documents.readers.html.styles import style_of
from agent_core.documents.readers.html.tables import data_rows, table_lines
from agent_core.documents.readers.html.tree import HEADINGS, Element, classes

_LISTS = ("ul", "ol", "menu")
_BLOCKS = {
    *HEADINGS,
    *_LISTS,
    *("p", "div", "br", "hr", "li", "dl", "dt", "dd", "pre", "blockquote", "figure", "figcaption", "address", "center"),
    *("table", "caption", "tr", "td", "th", "form", "fieldset", "legend", "details", "summary"),
    *("body", "main", "section", "article", "header", "footer", "aside", "hgroup", "dialog"),
}
_STRIKE_CLASSES = {"line-through", "text-decoration-line-through", "strike", "strikethrough", "strike-through"}
_CODE_LINES = {"line", "token-line", "code-line", "giallo-l"}
_LONGEST_ADDRESS = 200  # a longer one is nearly always a tracker's


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    level: int = 0  # of a heading
    anchor: str = ""
    is_code: bool = False
    tab: str = ""  # the label of the tab in which it stands


class _Context(NamedTuple):
    """What an element inherits from those around it."""

    is_struck: bool = False
    is_hidden: bool = False
    is_code: bool = False
    depth: int = 0  # of lists
    tab: str = ""


@dataclass(frozen=True, slots=True)
class _Page:
    labels: dict[Element, str]
    hidden: set[Element]
    with_links: bool


def blocks_of(root: Element, *, with_links: bool = False) -> tuple[Block, ...]:
    return tuple(_Writer(_Page(item_labels(root), set(hidden_parts(root)), with_links)).write(root))


class _Writer:
    def __init__(self, page: _Page) -> None:
        self._page = page
        self._blocks: list[Block] = []
        self._runs: list[tuple[str, _Context]] = []  # the text of the line so far
        self._label = ""  # a list item's number or box, which waits for the item's first line
        self._cells: set[Element] = set()  # those that are written with their table

    def write(self, root: Element) -> Iterator[Block]:
        """Write an element's content. This keeps its own stack, since unclosed tags nest deeper than Python can."""
        stack = [self._content(root, _Context())]
        while stack:
            if (inner := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._element(*inner))
        self._end_line()
        return _with_tab_labels(self._blocks)

    def _content(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        self._add(element.text, context)
        for child in element:
            if child not in self._cells:
                yield child, self._context_of(child, context)
            self._add(child.tail, context)

    def _element(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        """Write one element, and yield each child when its turn comes."""
        if context.is_code:
            yield from self._in_code(element, context)
        elif _is_code(element):
            self._end_line()
            yield from self._content(element, context._replace(is_code=True))
            self._end_line()
        elif element.tag in HEADINGS:
            self._heading(element, context)
        elif element.tag == "table":
            yield from self._table(element, context)
        elif element.tag in _BLOCKS or element.get(tabs.LABEL):
            yield from self._block(element, context)
        elif (text := self._inline(element)) is not None:
            self._add(text, context)
        else:
            self._add(gap := " " * (element.tag in ("button", "label")), context)
            yield from self._content(element, context)
            self._add(gap, context)

    def _context_of(self, element: Element, context: _Context) -> _Context:
        if element.tag in _LISTS:
            context = context._replace(depth=context.depth + 1)
        if element.tag == "del" or (element.attrib and _is_struck(element)):
            context = context._replace(is_struck=True)
        if label := element.get(tabs.LABEL):
            return context._replace(tab=f"{context.tab} > {label}".removeprefix(" > "))
        return context._replace(is_hidden=True) if element in self._page.hidden else context

    def _block(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        self._end_line()
        if element.tag == "li":
            lead = self._label if self._has_label() else "  " * (context.depth - 1)
            self._label = f"{lead}{self._page.labels.get(element, BULLET)} "
        yield from self._content(element, context)
        self._end_line()
        if element.tag == "li":
            if self._label.rstrip().endswith(BOXES):
                self._blocks.append(Block(self._label.rstrip(), tab=context.tab))
            self._label = ""

    def _in_code(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        """Highlighters end a line with a line break, a `br` or only the end of an element, or with several."""
        if element.tag == "br":
            self._add("\n", context)
        elif element.tag in _BLOCKS or classes(element) & _CODE_LINES:
            self._end_code_line(context)
            yield from self._content(element, context)
            if element.tag in _BLOCKS and not (element.tail or "").startswith("\n"):
                self._end_code_line(context)
        elif (text := self._inline(element)) is not None:
            self._add(text, context)
        else:
            yield from self._content(element, context)

    def _end_code_line(self, context: _Context) -> None:
        if self._runs and not self._runs[-1][0].endswith("\n"):
            self._add("\n", context)

    def _heading(self, heading: Element, context: _Context) -> None:
        self._end_line()
        if text := re.sub(r"^[#§] |[¶\u200b]|(?<![A-G])#$", "", self._text_of(heading)).strip():
            number = self._label.lstrip() if self._has_label() else ""
            text = number + _marked(text, context)
            self._blocks.append(Block(text, int(heading.tag[1]), _anchor(heading), tab=context.tab))
            self._label = ""

    def _table(self, table: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        rows = data_rows(table)
        self._cells.update(cell for cells in rows.values() for cell in cells)
        yield from self._block(table, context)  # the caption, and whatever else is in no cell
        if not rows:
            return

        def text_of(cell: Element) -> str:
            inside = context
            for element in (cell.getparent().getparent(), cell.getparent(), cell):
                inside = self._context_of(element, inside)
            return _marked(self._text_of(cell), inside)

        for part in filter(None, split_table(table_lines(rows, text_of))):
            self._emit(Block(part, tab=context.tab))

    def _inline(self, element: Element) -> str | None:
        """The text of an element that is written as a whole, such as a superscript. Otherwise None."""
        if is_raised(element):
            text = self._text_of(element)
            return f" {text}" if text.startswith("[footnote ") else _spaced(element, markers.raised(text))
        if element.tag == "sub" or style_of(element).get("vertical-align") == "sub":
            return _spaced(element, markers.lowered(self._text_of(element)))
        address = element.get("href", "") if element.tag == "lnk" or self._page.with_links else ""
        if address.startswith(("http://", "https://", "mailto:")) and len(address) <= _LONGEST_ADDRESS:
            return _spaced(element, markers.link(self._text_of(element), address))
        return None

    def _text_of(self, element: Element) -> str:
        """An element's content on one line. If the element itself is struck or hidden, the caller marks that."""
        if not len(element):
            return " ".join((element.text or "").split())
        blocks = _Writer(self._page).write(element)
        lines = (each.text.replace("\n", " ↵ " if each.is_code else "; ") for each in blocks)
        return " ".join(" ".join(lines).split())

    def _add(self, text: str | None, context: _Context) -> None:
        if text:
            self._runs.append((text, context))

    def _end_line(self) -> None:
        runs, self._runs = self._runs, []
        if not (filled := [(text, context) for text, context in runs if text.strip(" \t\r\n\xa0\u200b")]):
            return
        if _is_done_task(self._label, filled):
            runs = [(text, context._replace(is_struck=False)) for text, context in runs]
        groups = groupby(runs, key=lambda run: run[1])
        text = "".join(_marked("".join(text for text, _ in group), context) for context, group in groups)
        context = filled[0][1]
        text = text.replace("\xa0", " ").strip("\n").rstrip() if context.is_code else " ".join(text.split())
        if text.startswith(BOXES):
            self._label = self._label.removesuffix(f"{BULLET} ")
        if text in BOXES and context.depth:
            self._label += f"{text} "
        elif text:
            self._emit(Block(text, is_code=context.is_code, tab=context.tab))

    def _has_label(self) -> bool:
        """Whether a number or a box is waiting for its line. A bullet says nothing by itself."""
        return self._label.strip() not in ("", BULLET)

    def _emit(self, block: Block) -> None:
        if block.is_code or "\n" in block.text:
            if self._has_label():
                self._blocks.append(Block(self._label.rstrip(), tab=block.tab))
            self._blocks.append(block)
        else:
            self._blocks.append(replace(block, text=self._label + block.text))
        self._label = ""


def _is_code(element: Element) -> bool:
    if element.tag in ("div", "p"):
        return style_of(element).get("white-space") == "pre" or classes(element) >= {"prettyprint", "line"}
    return bool(element.tag == "pre")


def _is_struck(element: Element) -> bool:
    return "line-through" in style_of(element).get("text-decoration", "") or bool(classes(element) & _STRIKE_CLASSES)


def _is_done_task(label: str, runs: list[tuple[str, _Context]]) -> bool:
    """Whether a line is a ticked task that is wholly struck. There the strike means "done", not "void"."""
    ticked = BOXES[0]
    is_ticked = ticked in label or runs[0][0].lstrip().startswith(ticked)
    return is_ticked and all(context.is_struck for text, context in runs if text.strip() != ticked)


def _marked(text: str, context: _Context) -> str:
    text = markers.struck(text) if context.is_struck else text
    return markers.hidden(text) if context.is_hidden else text


def _spaced(element: Element, text: str) -> str:
    """The text, with the spaces that the element has at its ends."""
    whole: str = element.text_content()
    return " " * whole[:1].isspace() + text + " " * whole[-1:].isspace()


def _anchor(heading: Element) -> str:
    around = "parent::*[self::section or contains(@class, 'section')]/@id"
    ids = heading.xpath("@id") or heading.xpath(".//@id | a/@name") or heading.xpath(around)
    return str(ids[0]) if ids else ""


def _with_tab_labels(blocks: list[Block]) -> Iterator[Block]:
    """Open each tab with its label, and say where the tabs end."""
    tab = ""
    for block in blocks:
        if block.tab != tab and (block.tab or not block.level):
            yield Block(markers.labelled("tab", block.tab) or "[end of tabs]", tab=block.tab)
        tab = block.tab
        yield block
