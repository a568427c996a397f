"""Tells references to footnotes from other raised figures, such as powers."""

import re
from collections import defaultdict

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.styles import style_of
from agent_core.documents.readers.html.tree import Element, classes, replace_with, words

_LABEL = re.compile(r"\[?\s?(\d{1,3}|[a-z]|[ivx]{2,5}|[*†‡]|note \d{1,3})\s?\]?")
_BACKLINKS = {"footnote-backref", "data-footnote-backref", "reversefootnote", "footnote-back", "mw-cite-backlink"}
_TAKES_A_POWER = re.compile(r"(?:(?<![\w.,])(?:10|2|[a-zA-Z])|(?<![a-zA-Z])(?:[kcdm]?m|ft|in|mi|yd)|\))$")


def mark_footnotes(tree: Element) -> None:
    for link in tree.xpath("//a[contains(@href, '#')] | //span[@class='mw-cite-backlink']"):
        if classes(link) & _BACKLINKS:
            replace_with(link, "")
        elif (label := _LABEL.fullmatch(words(link))) and _is_reference(link):
            raised = link.getparent()
            _mark(raised if raised.tag == "sup" and words(raised) == words(link) else link, label[1])
    by_label = defaultdict(list)
    for raised in tree.xpath("//sup | //span[contains(@style, 'super')]"):
        if (label := _LABEL.fullmatch(words(raised))) and is_raised(raised):
            if label[0].startswith("["):
                _mark(raised, label[1])
            else:
                by_label[label[1]].append(raised)
    for name, figures in by_label.items():
        _mark_unlinked(name, figures)


def is_raised(element: Element) -> bool:
    return bool(element.tag == "sup" or style_of(element).get("vertical-align") == "super")


def _is_reference(link: Element) -> bool:
    is_named = link.get("role") == "doc-noteref" or "footnote" in link.get("class", "")
    is_bracketed = words(link).startswith("[") and link.get("href", "").startswith("#")
    return bool(is_named or is_bracketed or is_raised(link) or link.xpath("ancestor::sup | .//sup"))


def _mark_unlinked(label: str, figures: list[Element]) -> None:
    """A figure that opens a line is a note. If just one before it could refer to it, that one does."""
    *earlier, note = figures
    if _text_before(note).strip() or not re.match(r"\s|[A-Z][a-z]", note.tail or " "):
        return
    references = [each for each in earlier if not _TAKES_A_POWER.search(_text_before(each)[-20:])]
    if len(references) == 1:
        _mark(references[0], label)
        _mark(note, label)


def _text_before(element: Element) -> str:
    """The text that stands directly before an element, on its line."""
    if (before := element.getprevious()) is not None:
        return str(before.tail or before.text_content())
    parent = element.getparent()
    return str(parent.text or (_text_before(parent) if parent.tag in ("span", "small", "b", "i", "em") else ""))


def _mark(element: Element, label: str) -> None:
    replace_with(element, markers.footnote(label.removeprefix("note ")) + " " * (element.tail or "")[:1].isalnum())
