"""Gathering the tools."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent_core.settings import Settings
from agent_core.tools.calculator import calculate
from agent_core.tools.definition import Tool
from agent_core.tools.stocks import stock_quote
from agent_core.tools.units import convert_units
from agent_core.tools.weather import weather
from agent_core.tools.web import read_page, web_search
from agent_core.tools.wikipedia import wikipedia_read, wikipedia_search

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


@asynccontextmanager
async def open_tools(settings: Settings) -> AsyncIterator[list[Tool]]:
    yield [tool for tool in BUILT_IN if tool.name not in settings.disabled_tools]
