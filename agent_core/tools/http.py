"""The HTTP client through which tools reach services.

Keys travel in query strings, and libraries put the address in their exceptions and logs. So a failure is described from
its status alone.
"""

import asyncio
import json
import logging
import time
import zlib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, Self

from agent_core.offload import threaded
from agent_core.settings import Settings
from agent_core.tools.result import ToolError

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 10_000_000
_SECONDS = 10
_LONGEST_PAUSE = 120


class ServiceError(ToolError):
    """A service gave no usable reply. `status` is 0 if it gave none at all.

    The text is logged, so it quotes neither the request nor the reply.
    """

    def __init__(self, text: str, status: int = 0, fix: str = "") -> None:
        super().__init__(text, fix)
        self.status = status


def refusal(service: str, status: int, key: str = "") -> ServiceError:
    """The error for an HTTP status. `key` names the variable that holds the service's key, if one was sent."""
    if status in (401, 403) and key:
        fix = f"Copy the key from your {service} account into {key}, or unset it to use the keyless service."
        return ServiceError(
            f"{service} refused Footnote's key (HTTP {status}). Its operator must fix that.", status, fix
        )
    if status == 429:
        return ServiceError(f"{service} is limiting requests (HTTP 429). Use another tool, or say so.", status)
    if status >= 500:
        return ServiceError(f"{service} is down (HTTP {status}). Use another tool, or say so.", status)
    if status in (404, 410):
        return ServiceError(f"{service} has no such page (HTTP {status}).", status)
    return ServiceError(f"{service} refused the request (HTTP {status}). Use another tool, or say so.", status)


def unreachable(service: str, *, slow: bool = False) -> ServiceError:
    trouble = "did not answer in time" if slow else "could not be reached"
    return ServiceError(f"{service} {trouble}. Use another tool, or say so.")


@contextmanager
def reading(service: str) -> Iterator[None]:
    """Report a reply of the wrong shape as the service's failure."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error):
        raise ServiceError(f"{service} sent a reply that could not be read. Use another tool, or say so.") from None


class Http:
    def __init__(self, settings: Settings) -> None:
        self._contact = settings.contact
        self._clients: dict[bool, httpx.AsyncClient] = {}
        self._opening = asyncio.Lock()
        self._semaphores: dict[str, asyncio.Semaphore] = {}
        self._paused_until: dict[str, float] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()

    async def json(
        self,
        service: str,
        url: str,
        params: Mapping[str, str | float] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        key: str = "",
        at_once: int = 20,
    ) -> Any:
        """GET a JSON reply, or raise `ServiceError`. After a 429, `service` is left alone for as long as it asks."""
        async with self._semaphores.setdefault(service, asyncio.Semaphore(at_once)):
            if time.monotonic() < self._paused_until.get(service, 0):
                raise refusal(service, 429)
            async with self.stream(service, url, params=params, headers=headers, follow_redirects=True) as response:
                if response.status_code == 429 and (pause := response.headers.get("Retry-After", "")).isdecimal():
                    self._paused_until[service] = time.monotonic() + min(float(pause), _LONGEST_PAUSE)
                if not response.is_success:
                    raise refusal(service, response.status_code, key)
                body = await read_body(service, response)
        with reading(service):
            return json.loads(body)

    @asynccontextmanager
    async def stream(
        self, service: str, url: str, *, direct: bool = False, **options: Any
    ) -> AsyncIterator["httpx.Response"]:
        """GET, with the body still to be read. A `direct` request uses no proxy, and a connection of its own."""
        async with self._opening:
            if direct not in self._clients:
                self._clients[direct] = await open_client(self._contact, direct)
        import httpx

        try:
            async with self._clients[direct].stream("GET", url, **{"timeout": _SECONDS, **options}) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise unreachable(service, slow=isinstance(error, httpx.TimeoutException)) from None


async def read_body(service: str, response: "httpx.Response") -> bytes:
    """The body, refused past `MAX_BYTES`. httpx would inflate each chunk whole before its size could be checked."""
    zipped = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body, received = bytearray(), 0
    async for chunk in response.aiter_raw():
        received += len(chunk)
        with reading(service):
            body += inflater.decompress(chunk, MAX_BYTES + 1 - len(body)) if zipped else chunk
        if max(received, len(body)) > MAX_BYTES:
            raise ServiceError(f"{service} sent more than {MAX_BYTES // 1_000_000} MB, which is too much to read.")
    return bytes(body)


@threaded(1)
def open_client(contact: str | None, direct: bool) -> "httpx.AsyncClient":
    from http.cookiejar import CookieJar, DefaultCookiePolicy
    from importlib.metadata import version

    import httpx

    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)
    agent = f"Footnote/{version('footnote-bot')} ({contact or 'research assistant bot'}) httpx/{httpx.__version__}"
    return httpx.AsyncClient(
        headers={b"User-Agent": " ".join(agent.split()).encode(), b"Accept-Encoding": b"gzip"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # one person's visit must not mark another's
        verify=httpx.create_ssl_context(),
        trust_env=not direct,
        limits=httpx.Limits(max_connections=100, max_keepalive_connections=0 if direct else 20),
    )
