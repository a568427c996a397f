"""Showing a long text one page at a time."""

from dataclasses import replace

from agent_core.conversation import Source
from agent_core.offload import parsers, threaded
from agent_core.text.passages import pages, shorten
from agent_core.tools.context import Context
from agent_core.tools.result import ToolError, ToolResult, heading_size

_NOTE = "Page {page} of {count}, best passages first. For more, use page={next}."
_LONG = 100_000  # characters. Ranking more on a thread would slow the event loop, with which it shares the interpreter.
_SECONDS = 20
_pages_here = threaded(2)(pages)


async def paged(source: Source, page: int, context: Context, footer: str = "", query: str = "") -> ToolResult:
    """One page of `source.text`, which with its title, its notes and `footer` fits the budget."""
    title = shorten(source.title, 100)
    room = context.budget - heading_size(title) - len(footer)
    if len(source.text) > room:
        room -= len(_NOTE)
    texts = await _pages(source.text, query.strip() or context.question, room)
    if not 1 <= page <= len(texts):
        raise ToolError(f"There is no page {page}. The pages are 1 to {len(texts)}.")
    if page < len(texts):
        footer = f"{_NOTE.format(page=page, count=len(texts), next=page + 1)}\n{footer}"
    elif page > 1:
        footer = f"Page {page} of {page}.\n{footer}"
    return ToolResult(footer.strip(), (replace(source, title=title, text=texts[page - 1]),))


async def _pages(text: str, query: str, room: int) -> list[str]:
    if len(text) > _LONG:
        return await parsers.run(_SECONDS, pages, text, query, room)
    return await _pages_here(text, query, room)
