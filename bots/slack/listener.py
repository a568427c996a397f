"""Receives Slack's events, by default over Socket Mode, and passes them to the core."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from slack_sdk.socket_mode.aiohttp import SocketModeClient

from agent_core.conversation import Message, NotStored, PlatformBusy, Receiver
from agent_core.settings import Settings
from bots.slack.api import Api, Identity, Payload, sdk_logger
from bots.slack.checks import identify, socket_address, uses_http
from bots.slack.events import PLATFORM, action_token, to_event

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 30
_MOST_MISSES = 15  # seconds in a row without a connection, after which a new one is opened

SECOND_EVENT_SECONDS = 1.0  # an event must be acknowledged within three seconds
_MOST_KEPT = 2000


async def listen(api: Api, settings: Settings, receiver: Receiver) -> None:
    pause = 1.0
    while True:
        try:
            report = partial(_report, await identify(api), MentionMerger(), receiver)
            if uses_http(settings):
                from bots.slack.http_events import serve_http

                await serve_http(api, settings, report, partial(receiver.connected, PLATFORM))
            else:
                await _hold_socket(api, settings, report, partial(receiver.connected, PLATFORM))
            pause = 1
        except PlatformBusy as error:
            log.warning("Cannot connect to Slack yet. %s", error)
            await asyncio.sleep(max(pause, error.retry_after))
            pause = min(2 * pause, 30)


async def _report(me: Identity, mentions: "MentionMerger", receiver: Receiver, body: Payload) -> bool:
    """Pass a request's event to the core. False if it was not stored, and so must not be acknowledged."""
    try:
        if event := to_event(body, me, time.time()):
            if isinstance(event, Message) and body.get("type") == "event_callback":
                event = await mentions.completed(event)
            await receiver.receive(event)
    except NotStored:
        return False
    return True


async def _hold_socket(
    api: Api, settings: Settings, report: Callable[[Payload], Awaitable[bool]], connected: Callable[[], None]
) -> None:
    """Keep a Socket Mode connection open, and return if the SDK fails to reconnect.

    Left alone, the SDK would retry an expired address or a revoked token for ever.
    """

    async def take(_client: Any, envelope: Payload, _raw: str | None) -> None:
        if envelope.get("type") == "hello":
            log.info("Connected to Slack over Socket Mode")
            connected()
        elif "payload" in envelope and await report(envelope["payload"]):
            await client.send_message(json.dumps({"envelope_id": envelope["envelope_id"]}))

    address = await socket_address(api, settings)
    assert settings.slack_app_token
    client = SocketModeClient(settings.slack_app_token.get_secret_value(), sdk_logger(), api.client, ping_interval=10)
    client.wss_uri = address
    client.message_listeners.append(take)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await client.connect()  # type: ignore[no-untyped-call]
            misses = 0
            while misses < _MOST_MISSES:
                await asyncio.sleep(1)
                misses = 0 if await client.is_connected() else misses + 1
        log.warning("The connection to Slack is down; opening a new one")
    finally:
        await client.close()  # type: ignore[no-untyped-call]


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
