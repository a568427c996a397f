"""A connection to one MCP server, which reconnects if the server dies."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from agent_core.tools.http import ServiceError
from agent_core.tools.mcp.config import Server
from agent_core.tools.result import ToolError

START_SECONDS = 30


class Connection:
    """Connects on first use, and keeps the client in a task of its own.

    The client needs its own task because it must be closed in the task that opened it, and because it cancels that task
    when its transport fails.
    """

    def __init__(self, server: Server) -> None:
        self.server = server
        self._task: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Client | None] = asyncio.Future()
        self._closing = asyncio.Event()
        self._trouble = ""
        for name in ("mcp", "client", "httpx2", "httpcore2"):  # they log addresses and whatever a server prints
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def list_tools(self) -> list[types.Tool]:
        client = await self._connected()
        try:
            async with asyncio.timeout(START_SECONDS):
                page = await client.list_tools()
                tools = list(page.tools)
                while page.next_cursor:
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
        except Exception as error:
            raise self._down(_describe(error)) from None
        return tools

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        client, closing = await self._connected(), self._closing
        try:
            return await client.call_tool(name, arguments)
        except MCPError as error:
            if error.code != types.CONNECTION_CLOSED and "session terminated" not in error.message.lower():
                fix = f"The {self.server.origin} answered with error {error.code}. Look in its own log."
                raise ToolError(self.server.redact(f"{name} failed: {error.message}"), fix) from None
            # The call is not repeated, since the server may have acted on it.
            closing.set()
            raise self._down("the connection closed, and the call may or may not have taken effect") from None

    async def close(self) -> None:
        if self._task:
            self._closing.set()
            if not self._client.done():
                self._task.cancel()
            await asyncio.wait([self._task])

    async def _connected(self) -> Client:
        if self._task and self._closing.is_set():
            await asyncio.wait([self._task])
        if not self._task or self._task.done():
            self._client, self._closing = asyncio.Future(), asyncio.Event()
            self._task = asyncio.create_task(self._hold())
        if not (client := await asyncio.shield(self._client)):
            raise self._down(self._trouble)
        return client

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(START_SECONDS) as deadline, _open(self.server) as client:
                deadline.reschedule(None)
                self._client.set_result(client)
                await self._closing.wait()
        except Exception as error:
            self._trouble = _describe(error)
        finally:
            if not self._client.done():
                self._client.set_result(None)

    def _down(self, trouble: str) -> ToolError:
        server = self.server
        fix = "Run its command by hand to see why." if server.command else "Check its url and headers."
        text = f"The {server.origin} is not available: {trouble}."
        return ServiceError(text, fix=f"{fix} It is set in FOOTNOTE_MCP_FILE.")


@asynccontextmanager
async def _open(server: Server) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if server.command:
            transport = _subprocess(server, stack)
        elif server.type.lower() == "sse":
            transport = sse_client(server.url, server.headers)
        else:
            http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(START_SECONDS, read=None))
            transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        yield await stack.enter_async_context(Client(transport))


def _subprocess(server: Server, stack: AsyncExitStack) -> Any:
    command = str(Path(server.command).expanduser()) if server.command.startswith("~") else server.command
    folder = Path(server.cwd).expanduser() if server.cwd else None
    # On some hosts, such as Heroku, no program starts without these.
    loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH") if name in os.environ}
    env = loader | dict(server.env or {})
    parameters = StdioServerParameters(command=command, args=list(server.args), env=env, cwd=folder)
    # What a server prints may hold its secrets, or people's questions.
    return stdio_client(parameters, stack.enter_context(Path(os.devnull).open("w")))


def _describe(error: BaseException) -> str:
    """Describe an error by its type alone, because its text may hold a secret."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FileNotFoundError):
        return "its command or folder was not found"
    if isinstance(error, TimeoutError):
        return f"it did not answer in {START_SECONDS} s"
    if isinstance(error, httpx2.TransportError):
        return "it could not be reached"
    if isinstance(error, MCPError):
        return "it closed the connection" if error.code == types.CONNECTION_CLOSED else "it refused the request"
    return type(error).__name__
