"""Reads HTML into passages, split at its headings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent_core.documents.readers.chunking import Outline, format_row, split_table
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.markdown import read_markdown

LARGEST_PAGE = 3_000_000  # the most characters of markup that are searched for the main text
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (
    *_HEADINGS,
    *("p", "div", "br", "li", "dt", "dd", "pre", "table", "tr", "td", "th", "blockquote", "figcaption", "caption"),
    *("section", "article", "header", "footer", "aside", "summary", "ul", "ol", "dl"),
)
_MOST_LINKS = 0.1  # If links are a larger share of a page's text, the page has menus that must be removed.


def read_html(text: str) -> Document:
    """Read the part that a page marks as main, or all of a page with few links. Otherwise use trafilatura."""
    import lxml.etree
    import lxml.html

    tree: Any = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
    unseen = ("script", "style", "svg", "img", "template", "noscript", "nav", lxml.etree.Comment)
    lxml.etree.strip_elements(tree, *unseen, with_tail=False)
    marked = tree.xpath("//main | //*[@role='main']")
    root = next(iter(marked or tree.xpath("//body")), tree)
    links = sum(len(link.text_content()) for link in root.iter("a"))
    plain = marked or links <= _MOST_LINKS * len(root.text_content())
    document = (not plain and _main_text(tree)) or _all_text(root)
    if not document.passages:
        raise Unreadable("The page has no text to read; it may need JavaScript or a login.")
    return replace(document, title=_words(tree.findtext(".//title") or "") or document.title)


def _all_text(root: Any) -> Document:
    outline, run = Outline(), list[str]()
    for part in [*_parts(root), None]:
        if isinstance(part, str):
            run.append(part)
            continue
        outline.add(_words("".join(run)))
        run.clear()
        if part is None:
            continue
        if part.tag in _HEADINGS:
            outline.heading(int(part.tag[1]), part.text_content().strip().strip("¶#\u200b"), _anchor(part))
        elif part.tag == "pre":
            outline.add(part.text_content().strip("\n"))
        else:
            outline.add(*map(_inline, part.iterfind("caption")))
            outline.add(*split_table([format_row(map(_inline, line.xpath("td | th"))) for line in part.iter("tr")]))
    return Document(outline.title, outline.passages())


def _parts(element: Any) -> Iterator[Any]:
    """Yield pieces of text, None for each line break, and the headings, code blocks and tables as elements."""
    yield element.text or ""
    for child in element:
        if child.tag in (*_HEADINGS, "pre") or (child.tag == "table" and not child.xpath(".//table | .//h1 | .//h2")):
            yield child
        elif child.tag in _BLOCKS:
            yield None
            yield from _parts(child)
            yield None
        else:
            yield from _parts(child)
        yield child.tail or ""


def _inline(cell: Any) -> str:
    return _words("".join(" " if p is None else p if isinstance(p, str) else p.text_content() for p in _parts(cell)))


def _main_text(tree: Any) -> Document | None:
    import lxml.etree
    import trafilatura

    if len(lxml.etree.tostring(tree, encoding="unicode")) > LARGEST_PAGE:
        return None
    anchors: dict[str, list[str]] = {}
    for heading in tree.iter(*_HEADINGS):
        anchors.setdefault(_letters(heading.text_content()), []).append(_anchor(heading))
    if not (main := trafilatura.extract(tree, output_format="markdown", include_comments=False)):
        return None
    return read_markdown(main, lambda words: (anchors.get(_letters(words)) or [""]).pop(0))


def _anchor(heading: Any) -> str:
    around = "parent::*[self::section or contains(@class, 'section')]/@id"
    ids = heading.xpath("@id") or heading.xpath(".//@id | a/@name") or heading.xpath(around)
    return str(ids[0]) if ids else ""


def _words(text: str) -> str:
    return " ".join(text.split())


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading)
