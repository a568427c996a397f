"""`Api`, the HTTP client through which a connector calls its service. It paces, retries, and guards the credential."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import httpx
from pydantic import TypeAdapter

from agent_core.documents.readers import LARGEST_FILE
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.settings import Settings
from agent_core.tools.http import open_client

T = TypeVar("T")

FIRST_PAUSE = 1.0  # seconds before the first retry. Each later one waits twice as long.
MOST_FAILURES = 3  # tries of a request that gets a server error, or no reply
MOST_THROTTLES = 8  # tries of a request that meets a rate limit
LONGEST_WAIT = 3700  # seconds. An hourly quota is waited out, and anything longer ends the sync.
_MOST_REDIRECTS = 5
_SILENT_SECONDS, _REQUEST_SECONDS = 60, 600


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes = field(default=b"", repr=False)
    next_url: str = ""  # from the Link header

    def parsed(self, shape: type[T], complaint: str) -> T:
        """Read the body as JSON of this shape, or raise `Malformed` with the complaint.

        A service that cuts a text may leave half of an emoji. pydantic refuses that, so it becomes a question mark.
        """
        try:
            body = json.dumps(json.loads(self.body), ensure_ascii=False).encode(errors="replace")
            return cast(T, _adapter(cast(Any, shape)).validate_json(body))
        except (ValueError, RecursionError):  # pydantic's error quotes the reply
            raise Malformed(complaint) from None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


class Refused(OriginDown):
    """The service answered with an error. Unless a connector knows what that means and catches it, the sync ends."""

    def __init__(self, text: str, reply: Reply) -> None:
        super().__init__(text)
        self.reply, self.status = reply, reply.status


class Malformed(OriginDown):
    """A reply is partial, or lacks the documented shape. That never shows that something is closed."""


class TooLarge(OriginDown):
    """A reply was longer than any file that Footnote reads."""


class Api:
    """Each connector subclasses it, to say how its service authenticates and throttles.

    Its methods raise `OriginDown`. A bad credential and a rate limit that does not lift are never a `Refused`, since
    they say nothing about the document that was asked for.
    """

    service: str  # its name, for messages
    credential_fix: str  # what the operator should do when the service answers 401
    interval = 0.0  # the least number of seconds between two requests

    def __init__(self, url: str, settings: Settings, on_wait: Callable[[str], None] = lambda _: None) -> None:
        self.url = httpx.URL(url.rstrip("/"))
        self._contact, self._on_wait = settings.contact, on_wait
        self._client: httpx.AsyncClient | None = None
        self._opening = asyncio.Lock()
        self._next_at = 0.0

    async def credentials(self) -> Mapping[str, str]:
        """The headers that authenticate a request. Raises `OriginDown` if a setting is missing."""
        return {}

    async def renew_credentials(self) -> bool:
        """Called once after a 401. True if the request is worth sending again."""
        return False

    def throttle_seconds(self, reply: Reply) -> float | None:
        """How long a rate limit asks to wait: 0 if it does not say, and None if the reply is no rate limit."""
        return retry_after(reply) if reply.status == 429 else None

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def request(
        self,
        path: str,
        params: Mapping[str, Any] | None = None,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        **body: Any,
    ) -> Reply:
        """Return a reply with the status 2xx or 304. `body` is httpx's `json` or `data`.

        `path` is added to the service's address. It may instead be a whole address that the service gave, such as
        that of the next page. Only its path and query are then used, so the credential stays with the one host.
        """
        parts = urlsplit(path)
        target = (parts.path if parts.netloc else self.url.path.rstrip("/") + parts.path) or "/"
        url = self.url.copy_with(path=target, query=parts.query.encode() or None)
        url = url.copy_merge_params(params) if params else url
        reply = await self._with_retries(lambda: self._following_redirects(method, url, headers or {}, body))
        if reply.status == 401:
            raise OriginDown(f"{self.service} refused Footnote's credential (HTTP 401). {self.credential_fix}")
        if reply.status >= 300 and reply.status != 304:
            trouble = "is down" if reply.status >= 500 else "refused a request"
            raise Refused(f"{self.service} {trouble} (HTTP {reply.status} for {url.path}).", reply)
        return reply

    async def _with_retries(self, send: Callable[[], Awaitable[Reply]]) -> Reply:
        failures = throttles = 0
        may_renew = True
        while True:
            try:
                reply = await send()
            except (httpx.HTTPError, httpx.InvalidURL, TimeoutError):  # their texts may quote the request
                if (failures := failures + 1) == MOST_FAILURES:
                    raise OriginDown(f"{self.service} could not be reached at {self.url.host}.") from None
                self._pause(0, failures)
                continue
            if (seconds := self.throttle_seconds(reply)) is not None:
                if (throttles := throttles + 1) == MOST_THROTTLES or seconds > LONGEST_WAIT:
                    raise OriginDown(f"{self.service} keeps limiting Footnote's requests. The next sync goes on.")
                self._on_wait(f"Waiting {self._pause(seconds, throttles):.0f} s for {self.service}'s rate limit")
            elif reply.status >= 500 and (failures := failures + 1) < MOST_FAILURES:
                self._pause(min(retry_after(reply), LONGEST_WAIT), failures)
            elif reply.status == 401 and may_renew and await self.renew_credentials():
                may_renew = False
            else:
                return reply

    def _pause(self, asked: float, tries: int) -> float:
        """Hold back every request for as long as the service asked or, if it did not, longer after each try."""
        seconds: float = asked or FIRST_PAUSE * 2 ** (tries - 1)
        self._next_at = max(self._next_at, time.monotonic() + seconds)
        return seconds

    async def _following_redirects(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], body: Mapping[str, Any]
    ) -> Reply:
        """Files are often served by another host, which is sent no credential."""
        for _ in range(_MOST_REDIRECTS):
            is_own = (url.scheme, url.netloc) == (self.url.scheme, self.url.netloc)
            reply = await self._send(method, url, {**await self.credentials(), **headers} if is_own else {}, body)
            if method != "GET" or reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                break
            url = url.join(reply.headers["location"])
            if url.scheme not in ("https", self.url.scheme):
                break
        return reply

    async def _send(self, method: str, url: httpx.URL, headers: Mapping[str, str], body: Mapping[str, Any]) -> Reply:
        async with self._opening:
            self._client = self._client or await open_client(self._contact, False)
        while (wait := self._next_at - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)
        self._next_at = time.monotonic() + self.interval
        request = self._client.stream(method, url, headers=headers, timeout=_SILENT_SECONDS, **body)
        async with asyncio.timeout(_REQUEST_SECONDS), request as response:
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > LARGEST_FILE:
                    raise TooLarge(f"It is larger than {LARGEST_FILE >> 20} MB.")
        next_url = response.links.get("next", {}).get("url", "")
        return Reply(response.status_code, response.headers, bytes(content), next_url)


def retry_after(reply: Reply) -> float:
    """The seconds in a Retry-After header, or 0."""
    try:
        return max(0, float(reply.headers.get("Retry-After", 0)))
    except ValueError:
        return 0
