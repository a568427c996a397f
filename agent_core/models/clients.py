"""`Client` sends a provider raw requests through its SDK. Each SDK takes a second or two to import, so only the one in
use is imported.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import aiohttp
import httpx  # noqa: F401  (an SDK uses it if it is in `sys.modules`, even while a thread is still importing it)
import httpx2

from agent_core.models.errors import FaultKind, ProviderFault, http_fault
from agent_core.models.providers import Provider

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

_INNER = "aiohttp_response"
_NO_KEY = "none"  # given no key, an SDK would take one from the environment to this host


class ConnectionFault(ProviderFault):
    """The connection failed, which does no harm once the answer is whole."""


class Client:
    def __init__(self, provider: Provider, stall_seconds: float, builtin: bool = False) -> None:
        timeout = httpx2.Timeout(stall_seconds, connect=10, pool=None)
        # To aiohttp, 0 is no limit and None is 100. Idle connections are kept so that a quiet bot skips the handshake.
        limits = httpx2.Limits(max_connections=0, keepalive_expiry=50)
        hooks = {"response": [_note_inner_response]}
        self._sdk: AsyncAnthropic | AsyncOpenAI
        self._status_error: type[Any]
        self._connection_error: type[Exception]
        if provider.api == "messages":
            import anthropic

            self._status_error, self._connection_error = anthropic.APIStatusError, anthropic.APIConnectionError
            self._sdk = anthropic.AsyncAnthropic(
                base_url=provider.url,
                api_key=provider.key or _NO_KEY,
                max_retries=0,
                timeout=timeout,
                http_client=anthropic.DefaultAioHttpClient(limits=limits, event_hooks=hooks, follow_redirects=False),
                open_telemetry=False,  # its own spans could hold text that Footnote's leave out
            )
            # The SDK adds ANTHROPIC_CUSTOM_HEADERS, which may hold another host's key, and has no option not to.
            self._sdk._custom_headers = {}
        else:
            import openai

            self._status_error, self._connection_error = openai.APIStatusError, openai.APIConnectionError
            self._sdk = openai.AsyncOpenAI(
                base_url=provider.url,
                api_key=provider.key or _NO_KEY,
                max_retries=0,
                timeout=timeout,
                # The built-in model is on loopback, which no proxy should be asked for.
                http_client=openai.DefaultAioHttpClient(limits=limits, event_hooks=hooks, trust_env=not builtin),
                default_headers={"Connection": "close"} if builtin else None,  # llama.cpp closes it after each stream
            )

    async def close(self) -> None:
        await self._sdk.close()

    async def post(self, path: str, content: bytes) -> httpx2.Response:
        """Send a request, and return its response unread. Raises `ProviderFault`."""
        with self.as_faults():
            return await self._sdk.post(path, cast_to=httpx2.Response, content=content, stream=True)

    async def get(self, url: str) -> Any:
        """The JSON at an address on the provider's host. No redirect is followed. Raises `ProviderFault`."""
        with self.as_faults():
            return (await self._sdk.get(url, cast_to=httpx2.Response, options={"follow_redirects": False})).json()

    @contextmanager
    def as_faults(self) -> Iterator[None]:
        """Turn any failure to send a request, or to read its reply, into a `ProviderFault`."""
        try:
            yield
        except self._status_error as error:
            raise http_fault(error.status_code, error.response.text, error.response.headers) from None
        except (self._connection_error, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            raise _connection_fault(error.__cause__ or error) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ProviderFault(FaultKind.DOWN, f"its reply could not be read ({type(error).__name__})") from None


async def _note_inner_response(response: httpx2.Response) -> None:
    # The SDKs have no public way to the connection. If a release moves it, streams still work, only at more cost.
    with suppress(AttributeError):
        response.extensions[_INNER] = response.stream._stream._aiohttp_response  # type: ignore[union-attr]


async def pause_reading(response: httpx2.Response, seconds: float) -> None:
    """Leave what arrives meanwhile in the socket's buffer, so that it wakes the event loop only once."""
    inner: aiohttp.ClientResponse | None = response.extensions.get(_INNER)
    # There is no connection once the whole response has arrived.
    transport = inner.connection.transport if inner and inner.connection else None
    if tls := getattr(transport, "_ssl_protocol", None):  # pausing that would hold back only the decryption
        transport = getattr(tls, "_transport", None)
    if transport and transport.is_reading():
        transport.pause_reading()
        try:
            await asyncio.sleep(seconds)
        finally:
            transport.resume_reading()


def _connection_fault(cause: BaseException) -> ConnectionFault:
    if isinstance(cause, httpx2.ReadTimeout | aiohttp.SocketTimeoutError):
        return ConnectionFault(FaultKind.STALLED, "the stream fell silent")
    described = f"the connection failed ({str(cause) or type(cause).__name__})"
    if isinstance(cause, httpx2.ConnectError) or isinstance(cause.__cause__, aiohttp.ClientConnectorError):
        return ConnectionFault(FaultKind.DOWN, described)  # nothing was sent or received
    # The error of a broken reply may quote its bytes.
    return ConnectionFault(FaultKind.DOWN, f"the connection failed ({type(cause).__name__})", quoted=described)
