"""Extracts the real URL from a search engine's redirect link."""

import re
from urllib.parse import parse_qs

_WRAPPER = re.compile(r"(?:(?:https?:)?//(?:www\.)?(?:google\.com|duckduckgo\.com))?(/(?:goto|url|l/)\?(.*))")
_WEB = re.compile(r"https?://\S+")


def unwrap_link(link: str) -> str:
    """Return the URL that a link leads to, or "" if that is not a web page."""
    if wrapper := _WRAPPER.fullmatch(link):
        query = parse_qs(wrapper[2])
        inner = next((query[name][0] for name in ("uddg", "url", "q") if name in query), "")
        # Some of Google's wrappers hold an opaque token, and can only be followed.
        link = inner if _WEB.match(inner) or "uddg" in query else f"https://www.google.com{wrapper[1]}"
    link = link.strip().replace(" ", "%20")
    return link if _WEB.fullmatch(link) else ""
