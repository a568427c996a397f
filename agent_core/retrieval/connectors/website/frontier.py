"""The crawl frontier: which addresses of a website belong to the collection, and the order in which to visit them."""

from collections.abc import Iterable
from datetime import date
from hashlib import sha256
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from agent_core.documents.readers import SECONDS
from agent_core.offload import Overrun, parsers, threaded
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.exclusions import is_skipped_media
from agent_core.retrieval.connectors.website.crawler import Crawler, join_url
from agent_core.retrieval.connectors.website.links import sitemap_links
from agent_core.retrieval.connectors.wiki_exports import has_export_name

MOST_SITEMAPS = 50
_LONGEST_URL = 1000
_PAGE_KINDS = ("", ".html", ".htm", ".xhtml", ".php", ".asp", ".aspx", ".jsp")
_SITEMAP_KINDS = (".xml", ".gz")
_SKIPPED_KINDS = (".css", ".js")


def extension(url: str) -> str:
    """The file extension in an address, or "" if it has none. `/v1.2` has none."""
    suffix = PurePosixPath(urlsplit(url).path).suffix.lower()
    return suffix if suffix[1:2].isalpha() and not url.endswith("/") else ""


class Frontier:
    """The queue of addresses to visit: the start page, then the sitemap's pages, then links.

    Links are followed even if there is a sitemap, since some sitemaps list only the versions of a manual.
    """

    def __init__(self, crawler: Crawler, start: str) -> None:
        self._crawler, self._start = crawler, start
        path = urlsplit(start).path
        self._under = (path.rpartition("/")[0] if extension(start) else path.rstrip("/")) + "/"
        self.folder = join_url(start, self._under)
        self.failure = ""  # why a sitemap could not be read
        self.in_doubt = False  # whether a sitemap was there but could not be used
        self.dates: dict[str, date | None] = {}  # what the sitemaps say of each page
        self._preferred = ""  # the folder that the start leads to
        self._waiting: dict[str, None] = {}
        self._waiting_preferred: dict[str, None] = {}
        self._urgent = ""
        self._met: set[str] = set()
        self._visited: set[str] = set()
        self._followed: set[bytes] = set()
        self._following = True

    def __len__(self) -> int:
        return len(self._waiting)

    async def plan(self) -> None:
        """Read robots.txt and the sitemaps, and queue the first addresses. Raises `OriginDown`."""
        named = await self._crawler.read_robots()
        if not self._crawler.may_visit(self._start):
            raise OriginClosed("Its robots.txt forbids reading it.")
        if extension(self._start) in _SITEMAP_KINDS and (pages := await self._read_sitemaps([self._start])):
            # A site's main sitemap stands for the site. Any other stands for the pages that it lists.
            self._following = PurePosixPath(urlsplit(self._start).path).name in ("sitemap.xml", "sitemap.xml.gz")
            if not (self._following and any(map(self.is_wanted, pages))):
                self._under, self._following = "/", False
            await self._queue(pages)
            return
        self._waiting[self._start] = None
        self._met.add(self._start)
        if extension(self._start) in _PAGE_KINDS:
            await self._queue(await self._read_sitemaps(named, promised=True))
            for usual in dict.fromkeys([join_url(self.folder, "sitemap.xml"), join_url(self.folder, "/sitemap.xml")]):
                if len(self._waiting) == 1 and usual not in named:
                    await self._queue(await self._read_sitemaps([usual]))

    def next(self) -> str:
        """The next address to visit, or "" when none is left."""
        if self._urgent in self._waiting:
            return self._urgent
        return next(iter(self._waiting_preferred or self._waiting), "")

    async def visit_next(self, url: str) -> None:
        """Put an address first in the queue, if it belongs to the collection and has not been visited."""
        if self._following:
            await self._queue([url])
        self._urgent = url

    def visited(self, asked: str, reached: str) -> None:
        """Take an address off the queue.

        If the start page redirects, as a manual's does to its current version, the target's folder is read first, in
        case the page limit is reached.
        """
        if asked == self._start and reached != asked:
            self._preferred = join_url(reached, ".")
            self._waiting_preferred = dict.fromkeys(url for url in self._waiting if url.startswith(self._preferred))
        for url in (asked, reached):
            self._waiting.pop(url, None)
            self._waiting_preferred.pop(url, None)
            self._met.add(url)
            self._visited.add(url)

    async def follow(self, links: Iterable[str], page: bytes) -> None:
        """Queue a page's links. Those of a duplicate page are skipped: relative links could lead to endless copies."""
        if self._following and links and (digest := sha256(page).digest()) not in self._followed:
            self._followed.add(digest)
            await self._queue(links)

    def is_wanted(self, url: str) -> bool:
        path = unquote(urlsplit(url).path)
        inside = f"{path}/".startswith(unquote(self._under)) and ".." not in path.split("/")
        is_media = extension(url) and is_skipped_media(path) and not has_export_name(PurePosixPath(path).name)
        return inside and len(url) < _LONGEST_URL and not (is_media or extension(url) in _SKIPPED_KINDS)

    @threaded(1)
    def forbidden(self, urls: Iterable[str]) -> list[str]:
        return [url for url in urls if self._crawler.is_on_site(url) and not self._crawler.may_visit(url)]

    @threaded(1)
    def unvisited(self, urls: Iterable[str]) -> list[str]:
        return sorted(url for url in urls if url not in self._visited and self._may_queue(url))

    @threaded(1)
    def _queue(self, urls: Iterable[str]) -> None:
        for url in urls:
            if url not in self._met and self._may_queue(url):
                self._waiting[url] = None
                if self._preferred and url.startswith(self._preferred):
                    self._waiting_preferred[url] = None
            self._met.add(url)

    def _may_queue(self, url: str) -> bool:
        return self._crawler.may_visit(url) and self.is_wanted(url)

    async def _read_sitemaps(self, urls: list[str], *, promised: bool = False) -> list[str]:
        """The pages that these sitemaps list. `promised` means that robots.txt names them, so they should exist."""
        first, urls, found = {*urls}, list(dict.fromkeys(urls)), list[str]()
        for url in urls:
            if not self._crawler.may_visit(url):
                continue
            visit = await self._crawler.get(url)
            if visit.status in (0, 429) or visit.status >= 500:
                self.failure, self.in_doubt = f"Its sitemap {url} could not be read. {visit.problem}", True
                break
            try:
                listed = None if visit.problem else await parsers.run(SECONDS, sitemap_links, visit.url, visit.data)
            except Overrun as overrun:
                self.failure, self.in_doubt = f"Reading its sitemap {url} {overrun}.", True
                break
            if not listed:
                self.in_doubt |= promised or url not in first or not visit.problem
                continue
            found += listed[0]
            self.dates |= listed[0]
            urls += [each for each in dict.fromkeys(listed[1]) if each not in urls]
            if len(urls) > MOST_SITEMAPS:
                raise OriginDown(f"It has over {MOST_SITEMAPS} sitemaps. Add the address of the one that you want.")
        return found
