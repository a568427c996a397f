"""Extracts the links from a web page or a sitemap. These functions run in a parser's child process."""

import gzip
import io
import re
from typing import Any

from lxml import etree

from agent_core.retrieval.connectors.crawler import join_url, normalize_url

_SITEMAP_BYTES = 50_000_000  # the protocol's own limit


def page_links(url: str, tree: Any) -> list[str]:
    """The page's links, except those marked nofollow."""
    base = next((join_url(url, each.get("href", "")) for each in tree.iter("base")), "") or url
    links = [each.get("href", "") for each in tree.iter("a", "area") if "nofollow" not in each.get("rel", "")]
    links += [each.get("src", "") for each in tree.iter("frame")]
    return [join_url(base, link) for link in dict.fromkeys(links)]


def refresh_target(url: str, tree: Any) -> str:
    """The target of the page's meta refresh, which many front pages have. Empty if there is none."""
    for meta in tree.iter("meta"):
        if found := re.match(r"(?i)\d+\s*;\s*url=['\"]?([^'\"]+)", meta.get("content", "")):
            target = join_url(url, found[1])
            return "" if target == url else target
    return ""


def sitemap_links(url: str, data: bytes) -> tuple[list[str], list[str]] | None:
    """A sitemap's pages, and the further sitemaps that it names. None if it is no sitemap, or is cut short."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_SITEMAP_BYTES)
        data = data.removeprefix(b"\xef\xbb\xbf").strip()
        if data.startswith(b"http"):  # the protocol's plain form: an address on each line
            return [normalize_url(line) for line in data.decode().splitlines()], []
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))
    except Exception:  # gzip and lxml raise five kinds between them
        return None
    if etree.QName(root).localname not in ("urlset", "sitemapindex"):
        return None
    pages, sitemaps = (
        [join_url(url, loc.text or "") for loc in root.iterfind(f"{{*}}{kind}/{{*}}loc")] for kind in ("url", "sitemap")
    )
    return pages, sitemaps
