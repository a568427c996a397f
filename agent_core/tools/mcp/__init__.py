"""Offers the tools of MCP servers to the model.

The MCP client is an optional extra and slow to import, so it is loaded only if a server is configured.
"""

import asyncio
import base64
import hashlib
import importlib
import json
import logging
import mimetypes
import re
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agent_core.conversation import Picture, Source
from agent_core.models.protocol import ToolSpec
from agent_core.offload import threaded
from agent_core.settings import SetupError
from agent_core.text.passages import shorten
from agent_core.tools.context import Context
from agent_core.tools.decorator import Tool
from agent_core.tools.mcp.config import Server
from agent_core.tools.result import ToolError, ToolResult

if TYPE_CHECKING:
    from mcp import types

    from agent_core.tools.mcp.connection import Connection

log = logging.getLogger(__name__)

_CALL_SECONDS = 60
_NAME_CHARS = 64
_DESCRIPTION_CHARS = 1_024  # the most that some providers take


class McpTool(Tool):
    def __init__(self, name: str, declared: "types.Tool", connection: "Connection") -> None:
        server = connection.server
        description = shorten(server.redact(declared.description or declared.name), _DESCRIPTION_CHARS)
        parameters = {"type": "object", "properties": {}} | _redacted(declared.input_schema, server)
        read_only = declared.annotations and declared.annotations.read_only_hint
        spec = ToolSpec(name, description, parameters, extension=True)
        super().__init__(spec, server.origin, timeout=_CALL_SECONDS, changes=not read_only)
        self._declared_name = declared.name
        self._connection = connection

    async def invoke(self, arguments: dict[str, Any], context: Context) -> ToolResult:
        reply = await self._connection.call(self._declared_name, arguments)
        if reply.is_error:
            log.info("%s reported an error. FOOTNOTE_LOG_TEXT=on shows it, among the turn's steps.", self.name)
        parts = [_part(block) for block in reply.content]
        if (structured := reply.structured_content) is not None and not _repeats_text(structured, parts):
            parts.append(ToolResult.of(structured).text)
        result = ToolResult.of(
            parts if any(not isinstance(part, str) for part in parts) else "\n".join(map(str, parts))
        )
        return replace(result, failed=reply.is_error).redacted(self._connection.server.redact)


def _repeats_text(structured: object, parts: Sequence[object]) -> bool:
    """Whether the text parts already repeat the structured content. Servers wrap a bare value or list as `result`."""
    texts = [part for part in parts if isinstance(part, str)]
    values: list[object] = list(texts)
    for place, text in enumerate(texts):
        with suppress(ValueError, RecursionError):
            values[place] = json.loads(text)
    return bool(texts) and any(structured in (told, {"result": told}) for told in (*values, *texts, values, texts))


def _redacted(value: Any, server: Server) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item, server) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, server) for item in value]
    return server.redact(value) if isinstance(value, str) else value


def _part(block: "types.ContentBlock") -> str | Source | Picture:
    if block.type == "text":
        return block.text
    if block.type == "image":
        name = f"picture{mimetypes.guess_extension(block.mime_type) or ''}"
        return Picture(name, base64.b64decode(block.data), media_type=block.mime_type)
    if block.type == "resource_link":
        if re.match("https?://", block.uri):
            return Source(block.title or block.name, block.uri, block.description or "")
        return f"{block.name}: {block.uri}"
    if block.type == "resource" and (text := getattr(block.resource, "text", "")):
        return text
    return f"({block.type} content that cannot be shown)"


@asynccontextmanager
async def connections(servers: Sequence[Server]) -> AsyncIterator[list["Connection"]]:
    opened = []
    if servers:
        try:
            module = await threaded(1)(importlib.import_module)(f"{__name__}.connection")
        except ModuleNotFoundError:
            raise SetupError(
                'FOOTNOTE_MCP_FILE needs the mcp extra. In your clone, use `make run`, or pip install ".[mcp]"'
            ) from None
        opened = [module.Connection(server) for server in servers]
    try:
        yield opened
    finally:
        await asyncio.gather(*(connection.close() for connection in opened))


async def mcp_tools(opened: Sequence["Connection"], taken: Collection[str]) -> tuple[list[Tool], bool]:
    """Return the tools of the servers that answer, and whether every server answered."""
    lists = await asyncio.gather(*map(_declared, opened))
    tools: dict[str, Tool] = {}
    for connection, declared_tools in zip(opened, lists, strict=True):
        for declared in declared_tools or ():
            # An operator cannot rename a server's tool, so one whose name is in use takes the server's name too.
            full = f"{connection.server.name}_{declared.name}"
            names = [_valid_name(declared.name), _valid_name(full)]
            if len(full) > _NAME_CHARS:  # long names may differ only in what is cut off
                names.append(f"{names[0][: _NAME_CHARS - 9]}_{hashlib.sha256(full.encode()).hexdigest()[:8]}")
            if not (name := next((name for name in names if name not in taken and name not in tools), None)):
                raise SetupError(
                    f"{connection.server.origin} has a tool {names[0]} whose name is taken. Rename the server."
                )
            if name != names[0]:
                log.warning(
                    "%s of %s is offered as %s, since its name is taken", names[0], connection.server.origin, name
                )
            tools[name] = McpTool(name, declared, connection)
    return list(tools.values()), None not in lists


async def _declared(connection: "Connection") -> list["types.Tool"] | None:
    try:
        return await connection.list_tools()
    except ToolError as error:
        log.warning("%s Its tools are left out. %s", error, error.fix)
        return None


def _valid_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_NAME_CHARS]
