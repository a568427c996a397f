"""Writes Notion's rich text, and the properties of a database's rows, as plain text.

Notion shows each reader only as much of another page as that reader may open, whereas it shows the integration all
that the integration may. So the titles of mentioned and related pages are left out, and so are rollups.
"""

from collections.abc import Iterable
from itertools import groupby

from agent_core.documents.readers import markers
from agent_core.retrieval.connectors.notion.address import url_of
from agent_core.retrieval.connectors.notion.objects import Dates, Named, Place, Property, Span, UniqueId, Verification

LINKED_PAGE = "[link to a page]"
_MENTIONS_OF_PAGES = ("page", "database", "data_source")


def text_of(spans: Iterable[Span]) -> str:
    """The text, with its links' addresses and with markers for what is crossed out."""
    parts = []
    for address, linked in groupby(spans, key=_address):
        runs = groupby(linked, key=lambda span: span.annotations.strikethrough)
        text = "".join(markers.struck(words_of(run)) if is_struck else words_of(run) for is_struck, run in runs)
        parts.append(markers.link(text, address) if address else text)
    return "".join(parts)


def words_of(spans: Iterable[Span]) -> str:
    """The text alone, as for a title."""
    return "".join(map(_words, spans))


def value_of(column: Property) -> str:
    """A property's value, or nothing if it is empty."""
    match column.type:
        case "title" | "button":
            return ""
        case "rich_text":
            return text_of(column.rich_text)
        case "formula":
            return value_of(column.formula) if column.formula else ""
        case "relation":
            return ", ".join([url_of(page.id) for page in column.relation] + ["and more"] * column.has_more)
        case "files":
            return " ".join(markers.not_read("file", file.name or "") for file in column.files)
        case "rollup":
            return markers.not_read("rollup")
        case known if known in Property.model_fields:
            return _written(getattr(column, known))
    return markers.not_read("property")


def _written(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return markers.checkbox(value)
        case tuple():
            return ", ".join(map(_written, value))
        case Dates():
            return _joined(" ", _joined(" to ", value.start, value.end), value.time_zone)
        case UniqueId():
            return _joined("-", value.prefix, _written(value.number))
        case Place():
            return _joined(", ", value.name, value.address)
        case Verification():
            return value.state
        case Named():
            return value.name or "(no name)"
    return str(value)


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))


def _words(span: Span) -> str:
    if _mentions_page(span):
        return LINKED_PAGE
    return f"${span.plain_text}$" if span.type == "equation" else span.plain_text


def _address(span: Span) -> str:
    """A mentioned page's address is left out too, since it may spell the title."""
    is_whole = span.href and span.href.startswith(("https://", "http://", "mailto:"))
    return span.href or "" if is_whole and not _mentions_page(span) else ""


def _mentions_page(span: Span) -> bool:
    return bool(span.mention and span.mention.type in _MENTIONS_OF_PAGES)
