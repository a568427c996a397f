"""Reads an EPUB book, whose chapters are web pages."""

import re

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import Outline
from agent_core.documents.readers.dates import iso_date
from agent_core.documents.readers.document import Document, Passage, Unreadable
from agent_core.documents.readers.file_types import DAMAGED
from agent_core.documents.readers.html import add_blocks, read_fragment
from agent_core.documents.readers.office.package import Package, Part, child
from agent_core.text.decoding import decoded

_STYLE_SHEET = re.compile(r"""<link\b[^<>]*?\bhref=["']([^"'<>]+\.css)["'][^<>]*>""")
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)(\w+)((?:\s[^<>]*)?)/>")  # in HTML, unlike XHTML, <title/> would stay open
# Books often raise or lower a figure by a fraction of a line.
_SHIFT = re.compile(r"(?<![\w-])(?:(top)\s*:\s*(-?)0?\.[1-9]\d*em|vertical-align\s*:\s*(-?)(?:0?\.[1-9]\d*em|\d\d%))")


def read_epub(package: Package) -> Document:
    container = package.part("META-INF/container.xml").root
    book = package.part(child(container, "rootfiles", "rootfile").get("full-path", ""))
    files = {item.get("id"): book.beside(item.get("href", "")) for item in child(book.root, "manifest")}
    chapters = [files.get(each.get("idref")) for each in child(book.root, "spine")]
    if not any(chapters):
        raise Unreadable(DAMAGED)
    encrypted = package.xml("META-INF/encryption.xml").iter("CipherReference")  # fonts may be, in any book
    if {package.part("").beside(each.get("URI", "")) for each in encrypted} & {*filter(None, chapters)}:
        raise Unreadable("The book is copy-protected, so it cannot be read.")
    about = child(book.root, "metadata")
    date = iso_date(about.findtext("date") or about.findtext("meta[@property='dcterms:modified']", ""))
    passages = tuple(passage for chapter in chapters for passage in _passages(chapter))
    return Document(about.findtext("title", "").strip(), passages, date=date)


def _passages(chapter: Part | None) -> tuple[Passage, ...]:
    if chapter is None or (markup := decoded(chapter.data)) is None:
        return (Passage(markers.not_read("chapter")),)
    markup = _STYLE_SHEET.sub(lambda link: _style(chapter.beside(link[1])), markup)
    outline = Outline()
    add_blocks(outline, read_fragment(_EMPTY_ELEMENT.sub(r"<\1\2></\1>", markup), with_links=True))
    return tuple(Passage(each.text, each.place) for each in outline.passages())  # no address leads to their anchors


def _style(sheet: Part | None) -> str:
    rules = (decoded(sheet.data) or "").split("}") if sheet else []
    return "<style>" + "}".join(map(_with_shift_named, rules)) + "</style>"


def _with_shift_named(rule: str) -> str:
    if not (shift := _SHIFT.search(rule)):
        return rule
    is_raised = bool(shift[2]) if shift[1] else not shift[3]
    return f"{rule}; vertical-align: {'super' if is_raised else 'sub'}"
