"""Loading the tools: built-in, the team's own, and those of MCP servers."""

import logging
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from agent_core.settings import Settings, SetupError
from agent_core.settings.field_types import normalise_tool_name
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
    stock_quote,
    convert_units,
)


@asynccontextmanager
async def open_tools(
    settings: Settings, from_features: Sequence[Tool] = (), turn_tools: Collection[str] = ()
) -> AsyncIterator[list[Tool]]:
    """Every tool that is not switched off. MCP servers run until the block ends. Raises `SetupError`.

    `turn_tools` names the tools that only some turns get. The operator may switch those off too, an MCP tool with such
    a name is renamed, and a tool of the team's own with such a name replaces Footnote's.
    """
    always_offered = [tool for tool in from_features if tool.name not in turn_tools]
    tools = _by_name([*BUILT_IN, *always_offered, *own_tools(settings)])
    async with AsyncExitStack() as stack:
        servers = connections(read_servers(settings.mcp_file) if settings.mcp_file else [])
        served, all_answered = await mcp_tools(await stack.enter_async_context(servers), taken={*tools, *turn_tools})
        everything = [*tools.values(), *served]
        everything += [tool for tool in from_features if tool.name not in {each.name for each in everything}]
        known = {normalise_tool_name(tool.name) for tool in everything} | {*turn_tools}
        if unknown := ", ".join(name for name in settings.disabled_tools if name not in known):
            names = ", ".join(tool.name for tool in everything)
            complaint = f"FOOTNOTE_DISABLED_TOOLS names no known tool: {unknown}. The tools are {names}."
            if all_answered:
                raise SetupError(complaint)
            log.warning("%s It may belong to an MCP server that is down.", complaint)
        yield [tool for tool in everything if normalise_tool_name(tool.name) not in settings.disabled_tools]


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        # One tool may be met twice, as when a file imports it from another.
        if (first := named.setdefault(tool.name, tool)).origin != tool.origin:
            raise SetupError(f"Two tools are named {tool.name}: {first.origin} and {tool.origin}. Rename one.")
    return named
