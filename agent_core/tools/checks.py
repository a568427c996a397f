"""The checks that `footnote doctor` runs on the services behind the tools."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from agent_core.conversation import Check
from agent_core.settings import Settings
from agent_core.text.plurals import counted
from agent_core.tools.cache import Cache
from agent_core.tools.context import Context
from agent_core.tools.decorator import Tool
from agent_core.tools.mcp import connections
from agent_core.tools.mcp.config import Server, read_servers
from agent_core.tools.result import ToolError, ToolResult

_CONTACT = "Set FOOTNOTE_CONTACT to your e-mail address or site, or Wikimedia allows only about five searches a minute."


@dataclass(frozen=True, slots=True)
class _Probe:
    service: str
    arguments: dict[str, dict[str, Any]]  # for each tool that uses the service; the first one that is on is tried
    addresses: tuple[str, ...] = ()  # the settings that say where the service is
    if_refused: str = ""
    advice: str = ""  # given even if it works


def _probes(settings: Settings) -> list[_Probe]:
    contact = "" if settings.contact else _CONTACT
    wikipedia = {"wikipedia_search": {"query": "London"}, "wikipedia_read": {"title": "London"}}
    search, weather = {"web_search": {"query": "Jensen Huang"}}, {"weather": {"place": "London"}}
    return [
        _Probe("Wikipedia", wikipedia, ("wikipedia_url",), contact, advice=contact),
        _Probe("SerpApi", search, ("serpapi_url",)) if settings.serpapi_api_key else _Probe("Keyless search", search),
        _Probe("OpenWeatherMap", weather, ("openweathermap_url",))
        if settings.openweathermap_api_key
        else _Probe("Open-Meteo", weather, ("geocoding_url", "open_meteo_url"), "Set OPENWEATHERMAP_API_KEY."),
        _Probe("Yahoo Finance", {"stock_quote": {"symbol": "AAPL"}}, ("yahoo_url",)),
    ]


async def check_tools(tools: Sequence[Tool], context: Context) -> list[Check]:
    """One real request to each service that an enabled built-in tool uses, and a line for each MCP server."""
    settings, context = context.settings, replace(context, cache=Cache())
    built_in = {tool.name: tool for tool in tools if tool.is_built_in}
    checks = [
        _check_service(probe, built_in[names[0]], context)
        for probe in _probes(settings)
        if (names := [name for name in probe.arguments if name in built_in])
    ]
    checks += [
        _check_server(server, tools) for server in (read_servers(settings.mcp_file) if settings.mcp_file else ())
    ]
    return [replace(check, detail=settings.redact(check.detail)) for check in await asyncio.gather(*checks)]


async def _check_service(probe: _Probe, tool: Tool, context: Context) -> Check:
    try:
        async with asyncio.timeout(tool.timeout):
            if ToolResult.of(await tool.invoke(probe.arguments[tool.name], context)).sources:
                return Check(probe.service, True, f"{tool.name} works" + (probe.advice and f". {probe.advice}"))
        error = ToolError("It found nothing for a well-known name.")
    except TimeoutError:
        error = ToolError(f"It did not answer in {tool.timeout:g} s.")
    except ToolError as failure:
        error = failure
    trouble = str(error).partition(". ")[0].rstrip(".")  # what follows is advice for the model
    return Check(probe.service, False, f"{trouble}. {error.fix or _fix(probe, error, context.settings)}")


def _fix(probe: _Probe, error: ToolError, settings: Settings) -> str:
    if not probe.addresses:
        fix = "Check this machine's connection, or set SERPAPI_API_KEY for dependable search."
    elif getattr(error, "status", 0) in (403, 429):
        fix = probe.if_refused or "Wait, and try again."
    else:
        places = (f"{getattr(settings, name)} ({Settings.variable(name)})" for name in probe.addresses)
        fix = f"Check that this machine can reach {' and '.join(places).replace('{language}', 'en')}."
    return f"{fix} To do without it, add {', '.join(probe.arguments)} to FOOTNOTE_DISABLED_TOOLS."


async def _check_server(server: Server, tools: Sequence[Tool]) -> Check:
    if not (count := sum(tool.origin == server.origin for tool in tools)):
        async with connections([server]) as (connection,):
            try:
                await connection.list_tools()
            except ToolError as error:
                return Check(server.origin, False, f"{error} {error.fix}")
    return Check(server.origin, True, f"{counted(count, 'tool')} in use")
