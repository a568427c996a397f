"""Receives Slack's events over HTTP, for a host that has a public address. Bolt checks each request's signature."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_bolt.response import BoltResponse

from agent_core.settings import Settings, SetupError
from bots.slack.api import Api, Payload, sdk_logger
from bots.slack.manifest import PATH

log = logging.getLogger(__name__)

RETRY_SECONDS = 300  # for how long Slack sends an event again


async def serve_http(
    api: Api, settings: Settings, report: Callable[[Payload], Awaitable[bool]], connected: Callable[[], None]
) -> None:
    """Serve until cancelled. A request is acknowledged only if `report` returns True."""
    last_request = time.time()

    # A listener would run after Bolt's acknowledgement. Middleware runs before it, and sees every kind of request.
    async def take(body: Payload, next_: Callable[[], Awaitable[BoltResponse]]) -> BoltResponse:
        nonlocal last_request
        if body.get("type") == "url_verification":
            return await next_()
        # An outage cannot be told from a quiet spell, so after a long silence the core is told to catch up.
        if time.time() > last_request + RETRY_SECONDS:
            connected()
        last_request = time.time()
        return BoltResponse(status=200 if await report(body) else 503)

    async def handle(request: web.Request) -> web.Response:
        try:
            parsed = await to_bolt_request(request)
        except (ValueError, TypeError, AttributeError):  # Bolt reads the body before it checks the signature
            return web.Response(status=400)
        return await to_aiohttp_response(await app.async_dispatch(parsed))

    assert settings.slack_signing_secret
    app = AsyncApp(
        name="footnote",
        token=api.client.token,
        signing_secret=settings.slack_signing_secret.get_secret_value(),
        ssl_check_enabled=False,
        before_authorize=take,
        logger=sdk_logger(),
    )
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
        connected()
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
