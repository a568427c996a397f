"""Extracts the links from a web page or a sitemap. These functions run in a parser's child process."""

import gzip
import io
import re
from collections import Counter
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import httpx
from lxml import etree

from agent_core.documents.readers.dates import iso_date
from agent_core.retrieval.connectors.website.crawler import CrawlResponse, join_url, normalize_url, site_of

_SITEMAP_BYTES = 50_000_000  # the protocol's own limit


def page_links(url: str, tree: Any) -> list[str]:
    """The page's links, except those marked nofollow."""
    base = _base(url, tree)
    links = [each.get("href", "") for each in tree.iter("a", "area") if "nofollow" not in each.get("rel", "")]
    links += [each.get("src", "") for each in tree.iter("frame")]
    return [join_url(base, link) for link in dict.fromkeys(links)]


def canonical_address(visit: CrawlResponse, tree: Any = None) -> str:
    """The address on the same site that a page's `link` element or `Link` header names as canonical, if any.

    It gets the page's own scheme and host, since a site behind a proxy often names http:// or leaves out www.
    """
    links = (
        []
        if tree is None
        else [each for each in tree.iter("link") if "canonical" in each.get("rel", "").lower().split()]
    )
    header = httpx.Response(200, headers={"Link": visit.headers.get("Link", "").encode()}).links.get("canonical")
    if links:
        address = join_url(_base(visit.url, tree), links[0].get("href", ""))
    else:
        address = join_url(visit.url, header["url"]) if header else ""
    if site_of(address) != site_of(visit.url):
        return ""
    own = urlsplit(visit.url)
    return urlsplit(address)._replace(scheme=own.scheme, netloc=own.netloc).geturl()


def _base(url: str, tree: Any) -> str:
    return next((join_url(url, each.get("href", "")) for each in tree.iter("base")), "") or url


def refresh_target(url: str, tree: Any) -> str:
    """The target of the page's meta refresh, which many front pages have. Empty if there is none."""
    for meta in tree.iter("meta"):
        if found := re.match(r"(?i)\d+\s*;\s*url=['\"]?([^'\"]+)", meta.get("content", "")):
            target = join_url(url, found[1])
            return "" if target == url else target
    return ""


def sitemap_links(url: str, data: bytes) -> tuple[dict[str, date | None], list[str]] | None:
    """A sitemap's pages with their dates, and the sitemaps that it names. None if it is no sitemap, or is cut short."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_SITEMAP_BYTES)
        data = data.removeprefix(b"\xef\xbb\xbf").strip()
        if data.startswith(b"http"):  # the protocol's plain form: an address on each line
            return dict.fromkeys(map(normalize_url, data.decode().splitlines())), []
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))
    except Exception:  # gzip and lxml raise five kinds between them
        return None
    if etree.QName(root).localname not in ("urlset", "sitemapindex"):
        return None
    pages = {
        join_url(url, page.findtext("{*}loc") or ""): iso_date(page.findtext("{*}lastmod") or "")
        for page in root.iterfind("{*}url[{*}loc]")
    }
    return _without_build_date(pages), [join_url(url, loc.text or "") for loc in root.iterfind("{*}sitemap/{*}loc")]


def _without_build_date(pages: dict[str, date | None]) -> dict[str, date | None]:
    """Many generators give each page the day on which the site was built. So a day that most pages share is dropped."""
    counts = Counter(filter(None, pages.values()))
    shared = {day for day, count in counts.items() if count > max(1, counts.total() / 2)}
    return {url: None if day in shared else day for url, day in pages.items()}
