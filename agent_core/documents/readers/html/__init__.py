"""Reads HTML as a browser shows it: with its list numbers, ticks, strikes, spans and tabs.

`tree` parses the markup. `styles`, `tabs`, `controls`, `mathml`, `footnotes` and `media` each put one kind of meaning
into the tree as text. `main_text` leaves out the site's menus, and `hidden_text` limits what is not shown. `blocks`
writes the rest, with `lists` and `tables`.
"""

import re
from dataclasses import dataclass

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import Outline, split_marked
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.html.blocks import Block, blocks_of
from agent_core.documents.readers.html.controls import write_controls
from agent_core.documents.readers.html.footnotes import mark_footnotes
from agent_core.documents.readers.html.hidden_text import limit_hidden_text, show_late_text
from agent_core.documents.readers.html.main_text import main_part
from agent_core.documents.readers.html.mathml import write_formulas
from agent_core.documents.readers.html.media import mark_media
from agent_core.documents.readers.html.styles import inline_styles
from agent_core.documents.readers.html.tables import retag_aria_tables
from agent_core.documents.readers.html.tabs import label_tabs
from agent_core.documents.readers.html.tree import (
    Element,
    classes,
    parse_html,
    refusing_deep_nesting,
    replace_with,
    words,
)

NO_TEXT = "The page has no text to read; it may need JavaScript or a login."
_UNSEEN = ("title", "script", "style", "template", "noscript", "noframes", "datalist", "rp", "xml")
_LINE_NUMBERS = {"linenos", "lineno", "linenumber", "line-number", "line-numbers-rows", "ln", "lnt", "gutter"}
_ONLY_MARKERS = re.compile(r"(?:[^\w\[]*+\[[^\[\]]*: not read\])*+\W*")


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    blocks: tuple[Block, ...]

    def as_markdown(self) -> str:
        """One text, with Markdown's signs for headings and code."""
        lines = (
            f"```\n{block.text}\n```" if block.is_code else f"{'#' * block.level} " * bool(block.level) + block.text
            for block in self.blocks
        )
        return "\n".join(lines)


def read_html(markup: str) -> Document:
    page, outline = page_of(markup), Outline()
    add_blocks(outline, page.blocks)
    return Document(page.title or outline.title, outline.passages())


def page_of(markup: str) -> Page:
    """A web page's main text. Raises `Unreadable`."""
    tree = parse_html(markup)
    title = "".join(map(words, tree.xpath("(//title[not(ancestor::svg)])[1]")))
    with refusing_deep_nesting():
        show_late_text(tree)
        limit_hidden_text(main := main_part(_rewritten(tree)))
        blocks = blocks_of(main)
    if all(_ONLY_MARKERS.fullmatch(block.text) for block in blocks):
        raise Unreadable(NO_TEXT)
    return Page(title, blocks)


def read_fragment(markup: str, *, with_links: bool = False) -> tuple[Block, ...]:
    """All of some HTML that has no menus, such as an e-mail's body or a table in Markdown."""
    with refusing_deep_nesting():
        return blocks_of(_rewritten(parse_html(markup)), with_links=with_links)


def add_blocks(outline: Outline, blocks: tuple[Block, ...]) -> None:
    for block in blocks:
        if block.level:
            outline.heading(block.level, block.text, block.anchor)
        elif label := markers.labelled("tab", block.tab):
            outline.add(*split_marked(block.text), lead=label)
        else:
            outline.add(block.text)


def _rewritten(tree: Element) -> Element:
    """Change the tree so that its text says what its markup and styles meant."""
    import lxml.etree

    inline_styles(tree)
    write_formulas(tree)
    label_tabs(tree)
    mark_media(tree)
    lxml.etree.strip_elements(tree, *_UNSEEN, with_tail=False)
    for number in tree.xpath("//*[@class][self::td or ancestor::pre]"):
        is_number = classes(number) & _LINE_NUMBERS and re.fullmatch(r"[\d\s]*", number.text_content())
        if is_number and number.xpath("ancestor::pre or following-sibling::td[1][.//pre or .//code]"):
            replace_with(number, "")
    for button in tree.xpath(
        "//*[self::button[ancestor::pre or contains(@class, 'copy')] or self::a[@class='headerlink']]"
    ):
        replace_with(button, "")
    write_controls(tree)
    mark_footnotes(tree)
    retag_aria_tables(tree)
    return tree
