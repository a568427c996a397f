"""Receives Slack's events over Socket Mode or HTTP, and passes them to the core."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.response import BoltResponse

from agent_core.conversation import Message, NotStored, PlatformBusy, Receiver
from agent_core.settings import Settings, SetupError
from bots.slack.api import Api, Identity, Payload, sdk_logger
from bots.slack.checks import identify, socket_address, uses_http
from bots.slack.events import PLATFORM, action_token, to_event
from bots.slack.manifest import PATH

log = logging.getLogger(__name__)

RETRY_SECONDS = 300  # for how long Slack sends an event again
_CONNECT_SECONDS = 30
_MOST_MISSES = 15  # seconds in a row without a connection, after which a new one is opened

SECOND_EVENT_SECONDS = 1.0  # an event must be acknowledged within three seconds
_MOST_KEPT = 2000


async def listen(api: Api, settings: Settings, receiver: Receiver) -> None:
    pause = 1.0
    while True:
        try:
            app = _bolt_app(api, settings, await identify(api), receiver)
            if uses_http(settings):
                await _serve_http(app, settings, receiver)
            else:
                await _hold_socket(app, api, settings, receiver)
            pause = 1
        except PlatformBusy as error:
            log.warning("Cannot connect to Slack yet. %s", error)
            await asyncio.sleep(max(pause, error.retry_after))
            pause = min(2 * pause, 30)


def _bolt_app(api: Api, settings: Settings, me: Identity, receiver: Receiver) -> AsyncApp:
    mentions, last_request = MentionMerger(), time.time()

    # A listener would run after Bolt's acknowledgement. Middleware runs before it, and sees every kind of request.
    async def report(body: Payload, next_: Callable[[], Awaitable[BoltResponse]]) -> BoltResponse:
        nonlocal last_request
        if body.get("type") == "url_verification":
            return await next_()
        # Over HTTP an outage cannot be told from a quiet spell, so after a long silence the core is told to catch up.
        if uses_http(settings) and time.time() > last_request + RETRY_SECONDS:
            receiver.connected(PLATFORM)
        last_request = time.time()
        try:
            if event := to_event(body, me, time.time()):
                if isinstance(event, Message) and body.get("type") == "event_callback":
                    event = await mentions.completed(event)
                await receiver.receive(event)
        except NotStored:
            return BoltResponse(status=503)
        return BoltResponse(status=200)

    return AsyncApp(
        name="footnote",
        token=api.client.token,
        signing_secret=settings.slack_signing_secret.get_secret_value() if settings.slack_signing_secret else "",
        request_verification_enabled=uses_http(settings),
        ssl_check_enabled=False,
        before_authorize=report,
        logger=sdk_logger(),
    )


async def _hold_socket(app: AsyncApp, api: Api, settings: Settings, receiver: Receiver) -> None:
    """Keep a Socket Mode connection open, and return if the SDK fails to reconnect.

    Left alone, the SDK would retry an expired address or a revoked token for ever.
    """

    async def greet(client: Any, message: Payload, raw: str | None) -> None:
        if message.get("type") == "hello":
            log.info("Connected to Slack over Socket Mode")
            receiver.connected(PLATFORM)

    address = await socket_address(api, settings)
    assert settings.slack_app_token
    handler = AsyncSocketModeHandler(app, settings.slack_app_token.get_secret_value(), sdk_logger(), api.client)
    handler.client.wss_uri = address
    handler.client.message_listeners.append(greet)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await handler.client.connect()  # type: ignore[no-untyped-call]
            misses = 0
            while misses < _MOST_MISSES:
                await asyncio.sleep(1)
                misses = 0 if await handler.client.is_connected() else misses + 1
        log.warning("The connection to Slack is down; opening a new one")
    finally:
        await handler.client.close()  # type: ignore[no-untyped-call]


async def _serve_http(app: AsyncApp, settings: Settings, receiver: Receiver) -> None:
    async def handle(request: web.Request) -> web.Response:
        try:
            parsed = await to_bolt_request(request)
        except (ValueError, TypeError, AttributeError):  # Bolt reads the body before it checks the signature
            return web.Response(status=400)
        return await to_aiohttp_response(await app.async_dispatch(parsed))

    routes = web.Application()
    routes.router.add_post(PATH, handle)
    runner = web.AppRunner(routes, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            reason = f"Cannot listen for Slack on {settings.host}:{settings.port} ({error.strerror})."
            raise SetupError(f"{reason} Change PORT or FOOTNOTE_HOST.") from None
        log.info("Listening for Slack at %s on port %s", PATH, runner.addresses[0][1])
        receiver.connected(PLATFORM)
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


class MentionMerger:
    """Merges the two events that Slack sends for a mention, of which only one may have the token for searching.

    The core keeps the first copy of a message, so a copy without the token waits a moment for the other.
    """

    def __init__(self) -> None:
        self._second_routes: dict[str, asyncio.Future[str]] = {}  # by `Message.version`, added by the first copy
        self._threads: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def completed(self, message: Message) -> Message:
        """The message, with the token of either copy. Messages of one thread are returned in the order they came."""
        second = self._pair(message) if message.mentioned and not (message.direct or message.deleted) else None
        async with self._threads.setdefault(message.thread.key, asyncio.Lock()):
            if second and not action_token(message):
                with suppress(TimeoutError):
                    async with asyncio.timeout(SECOND_EVENT_SECONDS):
                        return replace(message, route=await asyncio.shield(second))
            return message

    def _pair(self, message: Message) -> asyncio.Future[str] | None:
        """For the first copy of a mention, a future for the second copy's route. For the second copy, None."""
        if second := self._second_routes.get(message.version):
            if not second.done():
                second.set_result(message.route)
            return None
        if len(self._second_routes) >= _MOST_KEPT:
            del self._second_routes[next(iter(self._second_routes))]
        second = self._second_routes[message.version] = asyncio.get_running_loop().create_future()
        return second
