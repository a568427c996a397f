"""Finds the page or database that a Notion address names."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from agent_core.retrieval.types import LibraryError

_APP_HOSTS = ("notion.so", "www.notion.so", "app.notion.com")
_COMPANY_HOSTS = ("notion.com", "www.notion.com")  # they also serve Notion's own website
_SLUG_AND_ID = re.compile(r"(?:(.*)-)?([0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Address:
    id: str  # 32 characters, in lower case
    slug: str = ""  # its title, as far as the address shows it


def address_in(text: str) -> Address | None:
    """None if the address is not Notion's. Raises `LibraryError` if it is, but names no page or database."""
    try:
        parts = urlsplit(text.strip())
    except ValueError:
        return None
    if parts.scheme not in ("https", "http", "notion") or parts.hostname not in (*_APP_HOSTS, *_COMPANY_HOSTS):
        return None
    # With `p`, a page is open in a side peek, and the path only names what lies behind it.
    peeked = parse_qs(parts.query).get("p")
    named = peeked[0] if peeked else unquote(parts.path.rstrip("/").rpartition("/")[2])
    if found := _SLUG_AND_ID.fullmatch(named):
        return Address(found[2].replace("-", "").lower(), found[1] or "")
    if parts.hostname in _COMPANY_HOSTS:
        return None
    raise LibraryError(
        "That Notion address names no page or database: it lacks the 32-character id. "
        "Open the page in Notion, and choose Copy link in its ••• menu."
    )


def url_of(id: str) -> str:
    """An address that opens a page or database without showing its title."""
    return f"https://www.notion.so/{id}"
