"""Adapts the tools to what a provider accepts, so that one incompatible tool cannot make every request fail."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from agent_core.conversation import AnswerText, Retraction
from agent_core.models.endpoint import Endpoint
from agent_core.models.errors import ABOUT_TOOLS, FaultKind, ProviderFault
from agent_core.models.protocol import Completion, ModelEntry, Request, ToolSpec, UserEntry
from agent_core.models.schemas import portable_schema

log = logging.getLogger(__name__)

_MOST_TOOLS = re.compile(
    r"'tools'.*?maximum (?:length|number of items is) (\d+)"  # OpenAI, Groq
    r"|at most (\d+) function declarations"  # Gemini
    r"|tools have been provided but the maximum is (\d+)"  # xAI
    r"|more than (\d+) tools",
    re.IGNORECASE,
)
_PLACE = re.compile(r"(?:declarations\[|tools[.\[](?!0\]\.function_?d))(\d+)", re.IGNORECASE)
_SIMPLEST_TOOL = ToolSpec("echo", "Say it back.", {"type": "object", "properties": {"text": {"type": "string"}}})


class ToolCompatEndpoint:
    """Wraps an endpoint: rewrites the tools' schemas, and learns which tools, and how many, the provider refuses."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._portable: dict[str, tuple[ToolSpec, ToolSpec]] = {}  # by name: as declared, and as sent
        self._refused: set[str] = set()
        self._max_tools: int | None = None
        self._reported: set[str] = set()  # the tools that were already logged as over that limit
        self._learning = asyncio.Lock()

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        names = {_sent_name(tool.name): tool.name for tool in request.tools}
        entries = [_renamed(entry, {}) if isinstance(entry, ModelEntry) else entry for entry in request.entries]
        while True:
            sent, begun = replace(request, entries=entries, tools=self._tools(request)), False
            try:
                async with aclosing(self._endpoint.stream(sent)) as pieces:
                    async for piece in pieces:
                        begun = True
                        yield (
                            replace(piece, entry=_renamed(piece.entry, names))
                            if isinstance(piece, Completion)
                            else piece
                        )
                return
            except ProviderFault as fault:
                if begun or not (sent.tools and _is_about_tools(fault)):
                    raise
                async with self._learning:  # questions that failed together learn it once
                    if self._tools(request) == sent.tools:
                        await self._learn(sent, fault)
                if self._tools(request) == sent.tools:
                    raise

    def _tools(self, request: Request) -> list[ToolSpec]:
        for tool in request.tools:
            known, _ = self._portable.get(tool.name, (None, None))
            if known is not tool and known != tool:
                sent = replace(tool, name=_sent_name(tool.name), parameters=portable_schema(tool.parameters))
                self._portable[tool.name] = tool, sent
        tools = [self._portable[tool.name][1] for tool in request.tools]
        return self._within_cap([tool for tool in tools if tool.name not in self._refused])

    def _within_cap(self, tools: list[ToolSpec]) -> list[ToolSpec]:
        """Drop tools beyond the provider's limit, the last extensions first. Each request may have different tools."""
        if self._max_tools is None or len(tools) <= self._max_tools:
            return tools
        excess = [tool.name for tool in sorted(tools, key=lambda tool: tool.extension)[self._max_tools :]]
        if news := [name for name in excess if name not in self._reported]:
            self._reported.update(news)
            log.warning(
                "The model %s takes at most %d tools, so these are left out: %s. To choose for yourself, name others "
                "in FOOTNOTE_DISABLED_TOOLS, or remove a server from FOOTNOTE_MCP_FILE.",
                self._endpoint.provider.model,
                self._max_tools,
                ", ".join(news),
            )
        return [tool for tool in tools if tool.name not in excess]

    async def _learn(self, request: Request, fault: ProviderFault) -> None:
        """Find what the provider refused. Its error is only a hint: a tool is dropped only if it fails alone."""
        tools, words = request.tools, str(fault)
        # The error may quote someone's question, so believe a limit only if a probe gets the same error.
        if _cap_in(fault) and 0 < (most := _cap_in(await self._probe(request, tools))) < len(tools):
            self._max_tools = most
            return
        places = {int(place) for place in _PLACE.findall(words)}
        named = [tool for place, tool in enumerate(tools) if place in places or f"'{tool.name}'" in words]
        if await self._probe(request, [_SIMPLEST_TOOL]):
            return  # the model takes no tools at all, so let the original error reach the operator
        if not await self._bisect_refused(request, named):
            await self._bisect_refused(request, tools)

    async def _bisect_refused(self, request: Request, tools: Sequence[ToolSpec]) -> bool:
        """Find by bisection the tools that are refused, and say whether there were any."""
        if not tools or not (fault := await self._probe(request, tools)):
            return False
        if half := len(tools) // 2:
            return await self._bisect_refused(request, tools[:half]) | await self._bisect_refused(request, tools[half:])
        self._refused.add(tools[0].name)
        self._log_refused(tools[0], fault)
        return True

    async def _probe(self, request: Request, tools: Sequence[ToolSpec]) -> ProviderFault | None:
        probe = replace(request, system="Say OK.", entries=[UserEntry("OK?")], tools=tools, may_call=True, schema=None)
        try:
            async with aclosing(self._endpoint.stream(probe)) as pieces:
                await anext(pieces)
        except ProviderFault as fault:
            if not _is_about_tools(fault):
                raise
            return fault
        return None

    def _log_refused(self, tool: ToolSpec, fault: ProviderFault) -> None:
        # The probe held no user text, so its error is safe to quote. But a built-in tool may list document titles.
        cause = self._endpoint.quote(fault) if tool.extension else self._endpoint.cause(fault)
        log.warning(
            "Left out until a restart, since the model %s refuses it: %s (%s). Mend it, or switch it off.",
            self._endpoint.provider.model,
            tool.name,
            cause,
        )


def _cap_in(fault: ProviderFault | None) -> int:
    """The most tools that the provider says it takes, or 0."""
    found = _MOST_TOOLS.search(str(fault or ""))
    return int(next(filter(None, found.groups()))) if found else 0


def _is_about_tools(fault: ProviderFault) -> bool:
    return fault.kind is FaultKind.REFUSED and bool(ABOUT_TOOLS.search(str(fault)))


def _sent_name(name: str) -> str:
    """Gemini wants a letter or an underscore first."""
    return f"_{name}"[:64] if name[:1].isdigit() or name.startswith("-") else name


def _renamed(entry: ModelEntry, names: dict[str, str]) -> ModelEntry:
    """The entry with its calls renamed by `names`. Any other call gets the name that is sent to the provider."""
    if not entry.calls:
        return entry
    calls = tuple(replace(call, tool=names.get(call.tool) or _sent_name(call.tool)) for call in entry.calls)
    return replace(entry, calls=calls)
