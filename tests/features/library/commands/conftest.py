"""A made-up internet on loopback: one address counts as public, and another as the operator's own network."""

import socket
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
from aiohttp import web

from agent_core.retrieval.connectors.website import crawler
from agent_core.tools.builtin.web import guard
from tests.retrieval.website import page

PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.1"


@pytest.fixture
async def internet(monkeypatch):
    """Both addresses serve the same pages on the same port, so a request that slips through is seen in `intruded`.

    The names end in .localhost, which git's own resolver takes for the private address without asking any DNS server.
    """
    net = SimpleNamespace(asked=[], intruded=[], pages={"/guide/": page("Parking")})
    net.names = {"docs.localhost": [PUBLIC], "inside.localhost": [PRIVATE], "both.localhost": [PUBLIC, PRIVATE]}

    async def resolve(host):
        if host not in (*net.names, PUBLIC, PRIVATE):
            raise OSError("unknown")
        found = net.names.get(host, [host])
        return found() if callable(found) else found

    async def handle(request):
        is_public = request.transport.get_extra_info("sockname")[0] == PUBLIC
        (net.asked if is_public else net.intruded).append(request)
        content = next((each for path, each in net.pages.items() if request.path.startswith(path)), None)
        if callable(content):
            return await content(request)
        is_page = request.path in net.pages
        return web.Response(text=content, content_type="text/html") if is_page else web.Response(status=404)

    monkeypatch.setattr(guard, "resolve", resolve)
    monkeypatch.setattr(guard, "is_public", lambda address: str(address) == PUBLIC)
    monkeypatch.setattr(crawler, "PAUSE_SECONDS", 0)
    app = web.Application()
    app.add_routes([web.route("*", "/{path:.*}", handle)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    async with AsyncExitStack() as stack:
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        private = stack.enter_context(socket.create_server((PRIVATE, 0)))
        net.port = private.getsockname()[1]
        try:
            public = stack.enter_context(socket.create_server((PUBLIC, net.port)))
        except OSError:
            pytest.skip("this machine has only one loopback address")
        for each in (private, public):
            await web.SockSite(runner, each.dup()).start()
        net.url, net.inside = f"http://docs.localhost:{net.port}", f"http://inside.localhost:{net.port}"
        yield net
    assert not net.intruded


@pytest.fixture(autouse=True)
def loaded_model(monkeypatch, embedder):
    monkeypatch.setattr("agent_core.retrieval.library.Embedder", lambda settings: embedder)
