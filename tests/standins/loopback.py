"""What every stand-in shares: a server on loopback, and waiting without fixed sleeps."""

import asyncio
import ssl
import subprocess
from contextlib import asynccontextmanager, suppress

from aiohttp import web


@asynccontextmanager
async def serve(app, tls=None):
    """Serve an aiohttp application on a free loopback port, and yield its address."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def certified(names, folder, monkeypatch):
    """A server's TLS context, with a certificate for `names`, such as "DNS:public.test", that clients now trust."""
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    subject = f"-subj /CN=standin -addext subjectAltName={names}"
    subprocess.run(f"{make} {subject}".split(), cwd=folder, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "cert.pem"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return tls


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
