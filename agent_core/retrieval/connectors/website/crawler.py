"""A polite HTTP client for one website: one request at a time, with pauses, and only where robots.txt allows."""

import asyncio
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import urldefrag, urljoin, urlsplit

import httpx
from protego import Protego

from agent_core.documents.readers import LARGEST_FILE
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.timestamps import SAME_MOMENT

AGENT = "Footnote"
PAUSE_SECONDS = 0.25
LONGEST_WAIT = 60  # for one reply, and for a server that asks to be left alone


@dataclass(frozen=True, slots=True)
class CrawlResponse:
    url: str  # after any redirects that were followed
    status: int = 0  # 0 if no usable reply came
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    data: bytes = field(default=b"", repr=False)
    problem: str = ""
    leads_to: str = ""  # a redirect that was not followed
    temporary: bool = False  # whether a redirect on the way here was a temporary one

    @property
    def media_type(self) -> str:
        return str(self.headers.get("Content-Type", "")).partition(";")[0].strip().lower()

    @property
    def modified_at(self) -> float | None:
        """The time in `Last-Modified`, unless it is that of the reply itself, as on a page that is made on request."""
        modified, now = (_http_time(self.headers.get(name, "")) for name in ("Last-Modified", "Date"))
        return modified if modified and modified < (now or time.time()) - SAME_MOMENT else None


def _http_time(text: str) -> float | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None


def normalize_url(url: str) -> str:
    """An address in normal form, with no login or fragment. Empty if it is no web address."""
    try:
        address = httpx.URL(urldefrag(url.strip()).url)
        address = address.copy_with(userinfo=b"", raw_path=address.raw_path)
    except (httpx.InvalidURL, ValueError):
        return ""
    return str(address) if address.scheme in ("http", "https") and address.host else ""


def join_url(base: str, link: str) -> str:
    try:
        return normalize_url(urljoin(base, link.strip()))
    except ValueError:
        return ""


def site_of(url: str) -> str:
    """The host without `www.`, which stays the same when a site moves to HTTPS or gains or loses that prefix."""
    return urlsplit(url).netloc.removeprefix("www.")


class Crawler:
    def __init__(self, client: httpx.AsyncClient, start: str) -> None:
        self._client = client
        self._start = httpx.URL(start)
        self._site = site_of(normalize_url(start))
        self._pause, self._next_at = PAUSE_SECONDS, 0.0
        self._robots = Protego.parse("")

    async def read_robots(self) -> list[str]:
        """Load robots.txt and return its sitemaps. Raises `OriginDown` if it fails to load, as it may forbid all."""
        visit = await self.get(join_url(str(self._start), "/robots.txt"))
        if visit.status in (0, 429) or visit.status >= 500:
            raise OriginDown(f"Its robots.txt could not be read. {visit.problem}")
        self._robots = Protego.parse("" if visit.problem else visit.data[:512_000].decode("utf-8-sig", "replace"))
        self._pause = max(self._pause, self._robots.crawl_delay(AGENT) or 0)
        self._next_at = time.monotonic() + self._pause
        return [join_url(visit.url, url) for url in self._robots.sitemaps]

    def is_on_site(self, url: str) -> bool:
        return bool(url) and site_of(url) == self._site

    def may_visit(self, url: str) -> bool:
        return self.is_on_site(url) and self._robots.can_fetch(url, AGENT)

    async def get(self, url: str, wanted: Callable[[str], bool] = lambda url: True) -> CrawlResponse:
        """Redirects are followed while they lead to what is `wanted`, on this site."""
        temporary = False
        for _ in range(6):
            visit = await self._request(url)
            if visit.status in (429, 503) and (asked := visit.headers.get("Retry-After", "")).isdecimal():
                if int(asked) > LONGEST_WAIT:
                    raise OriginDown(f"It asked to be left alone for {asked} s.")
                self._next_at += int(asked)
                visit = await self._request(url)
            if not (visit.leads_to and self.may_visit(visit.leads_to) and wanted(visit.leads_to)):
                return replace(visit, temporary=temporary)
            url, temporary = visit.leads_to, temporary or visit.status not in (301, 308)
        return CrawlResponse(url, 310, problem="It redirects without end.")

    async def _request(self, url: str) -> CrawlResponse:
        await asyncio.sleep(self._next_at - time.monotonic())
        start = self._start
        login = (
            (start.username, start.password)
            if start.userinfo and url.startswith((f"{start.scheme}:", "https:"))
            else None
        )
        try:
            async with asyncio.timeout(LONGEST_WAIT), self._client.stream("GET", url, auth=login) as response:
                status, headers = response.status_code, response.headers
                if response.is_redirect:
                    target = join_url(url, headers.get("Location", ""))
                    return CrawlResponse(
                        url, status, problem=f"It redirects to {target.partition('?')[0]}.", leads_to=target
                    )
                if status not in (200, 203):
                    said = await _body(response) if status in (403, 404) else None  # it may be a maintenance page
                    return CrawlResponse(url, status, headers, said or b"", problem=f"It answered HTTP {status}.")
                if (data := await _body(response)) is None:
                    return CrawlResponse(url, 413, problem=f"It is larger than {LARGEST_FILE >> 20} MB.")
                return CrawlResponse(url, status, headers, data)
        except (TimeoutError, httpx.TimeoutException):
            return CrawlResponse(url, problem="It did not answer in time.")
        except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
            return CrawlResponse(url, problem=f"It could not be reached ({str(error)[:120] or type(error).__name__}).")
        finally:
            self._next_at = time.monotonic() + self._pause


async def _body(response: httpx.Response) -> bytes | None:
    """The body, or None if it is too large. It is unzipped here, since httpx would do so before any size check."""
    zipped = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
    inflater, body = zlib.decompressobj(zlib.MAX_WBITS | 16), bytearray()
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, LARGEST_FILE + 1 - len(body)) if zipped else chunk
        if len(body) + len(inflater.unused_data) > LARGEST_FILE:
            return None
    if zipped and body and not inflater.eof:
        raise zlib.error("the reply was cut short")
    return bytes(body)
