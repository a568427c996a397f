"""The `web_search` tool. It uses Google if there is a SerpApi key, and engines that need no key otherwise."""

import logging
from dataclasses import replace

from agent_core.conversation import Source
from agent_core.offload import threaded
from agent_core.text.passages import best_passages
from agent_core.tools.builtin.web import google
from agent_core.tools.builtin.web.result_links import unwrap_link
from agent_core.tools.context import Context
from agent_core.tools.decorator import tool
from agent_core.tools.http import unreachable
from agent_core.tools.result import ToolError, ToolResult, heading_size

_SECONDS = 900
_QUERY_CHARS = 500
_SOURCES = 8
_CHARS_PER_SOURCE = 220  # a small budget is better spent on a few sources than on a scrap of each
_ADVICE = "These are excerpts. If the answer is not in them, open an address with read_page."
# The engines are named because by default ddgs would ask Wikipedia first, posing as a browser.
_ENGINES = "duckduckgo,brave,mojeek,yahoo,startpage"


@tool(status="Searching the web for {query}", privacy="public")
async def web_search(query: str, context: Context) -> ToolResult:
    """Search the web for news, recent events and whatever Wikipedia lacks."""
    query, settings = " ".join(query.split()), context.settings
    if not 0 < len(query) <= _QUERY_CHARS:
        raise ToolError(f"Give some words to search for, in at most {_QUERY_CHARS} characters.")
    key = settings.serpapi_api_key
    found = await context.cache.get(
        ("web", query.lower()),
        _SECONDS,
        lambda: google.search(query, key.get_secret_value(), settings.serpapi_url) if key else _keyless(query),
    )
    if not found:
        return ToolResult("No results. Try fewer or other words, with no quotation marks, or another tool.")

    sources: list[Source] = []
    room, advice = context.budget, "" if "read_page" in settings.disabled_tools else _ADVICE
    shown = found[: min(_SOURCES, max(1, context.budget // _CHARS_PER_SOURCE))]
    for left, source in zip(range(len(shown), 0, -1), shown, strict=True):
        room -= heading_size(source.title)
        share = min(max(room // left, room // 2), room - len(advice), 800)
        text = best_passages(source.text, f"{query} {context.question}", share)
        sources.append(replace(source, text=text))
        room -= len(text)
    return ToolResult(advice, tuple(sources))


@threaded(4)
def _keyless(query: str) -> list[Source]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException, TimeoutException

    for name in ("ddgs", "primp"):  # they log each query
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        rows = DDGS().text(query, backend=_ENGINES, max_results=_SOURCES)
    except DDGSException as error:
        if str(error) != "No results found.":
            raise unreachable("Web search", slow=isinstance(error, TimeoutException)) from None
        # An engine that blocks the request looks the same as one that finds nothing, so this is not cached.
        raise ToolError("Nothing was found, or the search was blocked. Try other words, or another tool.") from None
    return [Source(row["title"], url, row["body"]) for row in rows if (url := unwrap_link(row["href"]))]
