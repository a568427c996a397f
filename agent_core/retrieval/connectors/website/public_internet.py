"""Keeps a collection that was added from chat to the public internet, with the guard that `read_page` has."""

import httpx

from agent_core.retrieval.connectors.base import OriginDown
from agent_core.tools.builtin.web.guard import public_address
from agent_core.tools.result import ToolError


async def checked_address(url: httpx.URL) -> str:
    """The public IP address at which a URL is served. Raises `OriginDown`."""
    if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo or (url.port or 0) > 65_535:
        raise OriginDown("From chat, only an http or https address with no login in it can be read.")
    try:
        return await public_address(url.raw_host.decode())
    except ToolError as error:
        raise OriginDown(str(error)) from None


class PublicTransport(httpx.AsyncHTTPTransport):
    """Connects each request to the IP address that was checked, so that DNS cannot give a private one afterwards.

    It uses no proxy, which would look the name up again.
    """

    def __init__(self) -> None:
        # Connections are pooled by IP address, and one that was verified for one name must not serve another.
        super().__init__(limits=httpx.Limits(max_keepalive_connections=0))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            address = await checked_address(request.url)
        except OriginDown as refusal:
            raise httpx.ConnectError(str(refusal).rstrip(".")) from None
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
        )
        return await super().handle_async_request(pinned)
