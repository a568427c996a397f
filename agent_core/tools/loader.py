"""Gathering the tools: built-in, the team's own, and those of MCP servers."""

import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from agent_core.access import Readers
from agent_core.features.library.tools import library_tools
from agent_core.features.weather.tool import weather
from agent_core.retrieval import Library
from agent_core.settings import Settings, SetupError
from agent_core.tools.builtin.calculator import calculate
from agent_core.tools.builtin.stocks import stock_quote
from agent_core.tools.builtin.units import convert_units
from agent_core.tools.builtin.web import read_page, web_search
from agent_core.tools.builtin.wikipedia import wikipedia_read, wikipedia_search
from agent_core.tools.decorator import Tool
from agent_core.tools.mcp import connections, mcp_tools
from agent_core.tools.mcp.config import read_servers
from agent_core.tools.plugins import own_tools

log = logging.getLogger(__name__)

BUILT_IN: tuple[Tool, ...] = (
    calculate,
    wikipedia_search,
    wikipedia_read,
    web_search,
    read_page,
    weather,
    stock_quote,
    convert_units,
)
# Offered only in some turns. The operator may name these too, to switch them off or allow them in a channel.
OCCASIONAL = (
    *("read_file", "query_table", "draw_chart", "save_table"),
    *("search_library", "read_library", "search_messages", "read_channel", "read_message", "investigate"),
    *("set_schedule", "list_schedules", "cancel_schedule", "manage_schedules"),
    "stay_silent",
)


@asynccontextmanager
async def open_tools(settings: Settings) -> AsyncIterator[list[Tool]]:
    """Every tool that is not switched off. MCP servers run until the block ends. Raises `SetupError`."""
    tools = _by_name([*BUILT_IN, *own_tools(settings)])
    async with AsyncExitStack() as stack:
        servers = connections(read_servers(settings.mcp_file) if settings.mcp_file else [])
        served, all_answered = await mcp_tools(await stack.enter_async_context(servers), taken={*tools, *OCCASIONAL})
        everything = [*tools.values(), *served]
        shelved = await library_tools(stack.enter_context(Library(settings)), Readers(is_operator=True))
        everything += [tool for tool in shelved if tool.name not in {each.name for each in everything}]
        disabled = {spelled(name): name for name in settings.disabled_tools}
        known = {spelled(tool.name) for tool in everything} | {*OCCASIONAL}
        if unknown := ", ".join(name for spelling, name in disabled.items() if spelling not in known):
            names = ", ".join(tool.name for tool in everything)
            complaint = f"FOOTNOTE_DISABLED_TOOLS names no known tool: {unknown}. The tools are {names}."
            if all_answered:
                raise SetupError(complaint)
            log.warning("%s It may belong to an MCP server that is down.", complaint)
        yield [tool for tool in everything if spelled(tool.name) not in disabled]


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        # One tool may be met twice, as when a file imports it from another.
        if (first := named.setdefault(tool.name, tool)).origin != tool.origin:
            raise SetupError(f"Two tools are named {tool.name}: {first.origin} and {tool.origin}. Rename one.")
    return named


def spelled(name: str) -> str:
    return name.lower().replace("-", "_")
