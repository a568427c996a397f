"""What every stand-in shares: a server on loopback, and waiting without fixed sleeps."""

import asyncio
from contextlib import asynccontextmanager, suppress

from aiohttp import web


@asynccontextmanager
async def serve(app):
    """Serve an aiohttp application on a free loopback port, and yield its address."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def running(coroutine):
    """Run a coroutine in the background for the length of a block."""
    task = asyncio.create_task(coroutine)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def until(condition, timeout=60):
    """Wait for `condition()` to be true, and return it."""
    async with asyncio.timeout(timeout):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found
