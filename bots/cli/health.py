"""`/healthz` and `/metrics`, for whatever watches the process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from agent_core.settings import Settings, SetupError

log = logging.getLogger(__name__)

_TIMEOUT = 3  # seconds; probes commonly give up after five


@asynccontextmanager
async def serve_health(
    settings: Settings, healthy: Callable[[], Awaitable[dict[str, bool]]], registry: CollectorRegistry
) -> AsyncIterator[None]:
    """Serve both while the block runs, if `health_port` is set. `healthy` says of each part whether it works."""
    if settings.health_port is None:
        yield
        return

    async def health(_: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(_TIMEOUT):
                checks = await healthy()
        except TimeoutError:
            checks = {"responsive": False}
        ok = all(checks.values())
        return web.json_response({"ok": ok, "checks": checks}, status=200 if ok else 503)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", health), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.health_host, settings.health_at).start()
        except OSError as error:
            raise SetupError(
                f"Cannot serve health on {settings.health_host}:{settings.health_at}: {error.strerror}. "
                "Give each process a free FOOTNOTE_HEALTH_PORT, and check FOOTNOTE_HEALTH_HOST."
            ) from None
        log.info("Serving /healthz and /metrics on %s:%d", *runner.addresses[0][:2])
        yield
    finally:
        await runner.cleanup()
