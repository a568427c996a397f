"""Parses HTML into an lxml tree, and reads and changes its elements."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from agent_core.documents.readers.document import Unreadable

Element: TypeAlias = Any  # an `lxml.html.HtmlElement`, for which there are no type stubs

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TOO_DEEP = "The page's markup is nested too deeply to be read."
# Where libxml2 differs from a browser, the markup is changed first.
_REPAIRS = (
    (r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bcef]|1[\da-f]);", " "),
    (r"</(?:body|html)\s*>", ""),  # it drops whatever follows
    (r"<(/?)(?:s|strike)(?=[\s>])", r"<\1del"),  # it ends these at the next paragraph
    (r"<(embed|source|track|wbr)\b[^<>]*>", r"\g<0></\1>"),  # it puts what follows inside them
)


def parse_html(markup: str) -> Element:
    import lxml.html

    for pattern, replacement in _REPAIRS:
        markup = re.sub(pattern, replacement, markup, flags=re.IGNORECASE)
    parser: Any = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    tree = lxml.html.document_fromstring(f"<html><body>{markup}".encode(errors="replace"), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Unreadable(_TOO_DEEP)
    return tree


@contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None


def classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def words(element: Element) -> str:
    return " ".join(element.text_content().split())


def integer(element: Element, attribute: str, default: int) -> int:
    found = re.match(r"\s*([-+]?\d{1,9})", element.get(attribute, ""))
    return int(found[1]) if found else default


def replace_with(element: Element, text: str) -> None:
    """Put plain text in an element's place. With no text, this removes it."""
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text
