"""The client for Discord's REST API.

discord.py's own client sleeps and retries inside a call. With it, a draft could not be dropped, and a worker that has
lost its turn could not be stopped from posting. So Footnote uses that library only for the gateway.
"""

import io
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from importlib.metadata import version
from typing import Any, Self

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from agent_core.conversation import PlatformBusy, PlatformError
from agent_core.settings import Settings
from bots.discord.rate_limit import Priority, RateLimiter
from bots.markdown.size_limits import Upload

Confirm = Callable[[], Awaitable[None]]

_LIBRARY = "https://github.com/Rapptz/discord.py"
_FILE_HOSTS = (URL("https://cdn.discordapp.com"), URL("https://media.discordapp.net"))
_ATTEMPTS = 4
_MESSAGE_ID = re.compile(r"(?<=/messages/)[^/]+")


class Code(IntEnum):
    """Discord's error codes."""

    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    ACKNOWLEDGED = 40060
    INVALID_BODY = 50035
    ARCHIVED = 50083
    NO_HISTORY = 160002
    HAS_THREAD = 160004
    LOCKED = 160005
    BLOCKED_TEXT = 200000
    BLOCKED_TITLE = 200001


class DiscordRefusal(PlatformError):
    def __init__(self, status: int, code: int, reason: str) -> None:
        super().__init__(f"Discord refused: {reason} (HTTP {status}, code {code})")
        self.status = status
        self.code = code


class _ConfirmedBody(aiohttp.BytesPayload):
    """A JSON body that awaits `confirm` once the connection is ready, so that the write follows at once."""

    def __init__(self, body: object, confirm: Confirm | None) -> None:
        super().__init__(json.dumps(body).encode(), content_type="application/json")
        self._confirm = confirm

    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        if self._confirm:
            await self._confirm()
        await super().write_with_length(writer, content_length)


class Rest:
    def __init__(self, settings: Settings) -> None:
        self.token = settings.discord_token.get_secret_value().removeprefix("Bot ") if settings.discord_token else ""
        self._url = settings.discord_url
        # Discord asks for an address and a version: the operator's site, or else that of the gateway's library.
        site = settings.contact if re.fullmatch(r"https?://[!-~]+", settings.contact or "") else _LIBRARY
        self._agent = f"DiscordBot ({site}, {version('footnote-bot')})"
        self.rate_limiter = RateLimiter()

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=100),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": self._agent},
            timeout=aiohttp.ClientTimeout(total=30),
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._session.close()

    async def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        uploads: Sequence[Upload] = (),
        priority: Priority = Priority.FINAL,
        confirm: Confirm | None = None,
    ) -> Any:
        """The response's JSON. Raises `PlatformBusy` or `DiscordRefusal`; only a call that met a 429 is repeated."""
        route = f"{method} {_MESSAGE_ID.sub('', path.partition('?')[0])}"
        as_bot = not path.startswith(("/webhooks/", "/interactions/"))  # those paths hold a token of their own
        for _ in range(_ATTEMPTS):
            await self.rate_limiter.admit(route, priority, counted=as_bot)
            response, answer = await self._send(method, path, body, uploads, as_bot, confirm)
            self.rate_limiter.note(route, response.headers)
            if response.status < 300 and (answer is not None or response.status == 204):
                return answer
            fault = answer if isinstance(answer, dict) else {}
            if 400 <= response.status < 500 and response.status != 429:
                raise DiscordRefusal(response.status, fault.get("code", 0), str(fault.get("message", response.reason)))
            if response.status != 429:
                raise PlatformBusy(f"Discord failed with HTTP {response.status}")
            wait = float(fault.get("retry_after", response.headers.get("Retry-After", 1)))
            self.rate_limiter.block(None if as_bot and fault.get("global", not fault) else route, wait)
        raise PlatformBusy("Discord is limiting calls", wait)

    async def _send(
        self, method: str, path: str, body: object, uploads: Sequence[Upload], as_bot: bool, confirm: Confirm | None
    ) -> tuple[aiohttp.ClientResponse, Any]:
        data: aiohttp.FormData | _ConfirmedBody | None = None
        if body is not None and not uploads:
            data = _ConfirmedBody(body, confirm)
        elif confirm:
            await confirm()
        if uploads:
            data = aiohttp.FormData({"payload_json": json.dumps(body)}, quote_fields=False)
            for at, upload in enumerate(uploads):
                data.add_field(
                    f"files[{at}]", io.BytesIO(upload.data), filename=upload.name, content_type=upload.media_type
                )
        headers = {"Authorization": f"Bot {self.token}"} if as_bot else None
        try:
            async with self._session.request(
                method, self._url + path, data=data, headers=headers, allow_redirects=False
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            if confirm:
                await confirm()  # aiohttp reports a body that would not be written as a broken connection
            # The error's own text may hold the address, and so an interaction's token.
            raise PlatformBusy(f"Discord could not be reached ({type(error).__name__})") from None
        with suppress(ValueError):
            return response, json.loads(content)
        return response, None

    async def download(self, address: str, limit: int) -> bytes:
        """A file from Discord's own hosts, which take no token."""
        url = URL(address, encoded=True)
        if not url.absolute or url.origin() not in (*_FILE_HOSTS, URL(self._url).origin()):
            raise PlatformError("The file is not on one of Discord's hosts")
        content = bytearray()
        try:
            async with self._session.get(url, allow_redirects=False) as response:
                if response.status != 200:
                    raise PlatformError(f"Discord did not give the file (HTTP {response.status})")
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > limit:
                        raise PlatformError(f"The file is over {limit:,} bytes")
        except (aiohttp.ClientError, OSError) as error:
            raise PlatformBusy(f"Discord's files could not be reached ({type(error).__name__})") from None
        return bytes(content)
