"""Showing a long text: whole if it fits, or else a section or a page at a time."""

import re
from dataclasses import replace

from agent_core.conversation import Source
from agent_core.documents.readers import Document
from agent_core.documents.readers.chunking import Outline
from agent_core.documents.readers.excerpts import Excerpt, Room, in_order
from agent_core.documents.readers.outline import find_section, outline_of
from agent_core.documents.readers.places import with_parts
from agent_core.models.profile import CHARS_PER_TOKEN
from agent_core.models.token_estimates import tokens_in
from agent_core.offload import parsers, threaded
from agent_core.text.passages import pages, shorten
from agent_core.tools.context import Context
from agent_core.tools.reading import left_out
from agent_core.tools.result import ToolError, ToolResult, heading_size

_NOTE = "Page {page} of {count}, best passages first. For more, use page={next}."
_LONG = 100_000  # characters. Ranking more on a thread would slow the event loop, with which it shares the interpreter.
_SECONDS = 20
_HEADING = re.compile(r"(#{1,6}) (.*)")
_pages_here = threaded(2)(pages)
_tokens_in = threaded(2)(tokens_in)


async def read_text(source: Source, page: int, query: str, section: str, context: Context, *, tell: bool) -> ToolResult:
    """All of a text if it fits and no part is asked for. Otherwise a section, or the passages that match best.

    With `tell`, the asker gets a note unless the turn reads all of it.
    """
    reading, notes, title = context.reading, context.notes, shorten(source.title, 100)
    async with reading.lock:
        if section:
            room = max(reading.room(), context.budget // CHARS_PER_TOKEN)
            found, parts, count = await parsers.run(_SECONDS, _section, source.text, section, room)
            reading.spend(found.tokens)
            reading.record(source.url, title, parts, count, notes, tell=tell)
            return _with_gaps(replace(source, title=title), found)
        if page == 1 and not query and 0 < (tokens := await _tokens_in(source.text)) <= reading.room():
            reading.spend(tokens)
            reading.record(source.url, title, [0], 1, notes)
            return ToolResult(sources=(replace(source, title=title),), is_measured=True)
    outline = ""
    if reading.at_once and page == 1 and len(source.text) > context.budget:
        outline = await parsers.run(_SECONDS, _outline, source.text, context.budget // CHARS_PER_TOKEN // 5)
    result, count = await _page(source, page, context, "", query)
    reading.record(source.url, title, [page - 1], count, notes, tell=tell)
    if not outline:
        return result
    return replace(result, text=f"{result.text}\nIts outline, for `section`:\n{outline}", is_measured=True)


async def paged(source: Source, page: int, context: Context, footer: str = "") -> ToolResult:
    """One page of `source.text`, which with its title, its notes and `footer` fits the budget."""
    return (await _page(source, page, context, footer, ""))[0]


async def _page(source: Source, page: int, context: Context, footer: str, query: str) -> tuple[ToolResult, int]:
    """One page, and the number of pages."""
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
    return ToolResult(footer.strip(), (replace(source, title=title, text=texts[page - 1]),)), len(texts)


async def _pages(text: str, query: str, room: int) -> list[str]:
    if len(text) > _LONG:
        return await parsers.run(_SECONDS, pages, text, query, room)
    return await _pages_here(text, query, room)


def _with_gaps(source: Source, found: Excerpt) -> ToolResult:
    """Each stretch of an excerpt as a source. They share an address, and so a number."""
    stretches: list[str] = []
    gaps = {}
    for at, passage in enumerate(found.passages):
        if at in found.gaps:
            gaps[len(stretches)] = left_out(found.gaps[at])
        if at in found.gaps or not stretches:
            stretches.append(passage.text)
        else:
            stretches[-1] += f"\n{passage.text}"
    if last := found.gaps.get(len(found.passages)):
        gaps[len(stretches)] = left_out(last)
    advice = "No more fits in one result. To read on, give what is left out as `section`." if found.next else ""
    return ToolResult(advice, tuple(replace(source, text=text) for text in stretches), gaps=gaps, is_measured=True)


def _document(text: str) -> Document:
    """Divide a text at its Markdown headings. A downloaded PDF has one for each page."""
    outline, is_code = Outline(), False
    for line in text.split("\n"):
        is_code ^= line.startswith("```")
        if not is_code and (heading := _HEADING.fullmatch(line)):
            outline.heading(len(heading[1]), heading[2])
        else:
            outline.add(line)
    return Document("", tuple(with_parts(outline.passages())))


def _outline(text: str, room: int) -> str:
    return outline_of(_document(text).passages, room)


def _section(text: str, section: str, room: int) -> tuple[Excerpt, list[int], int]:
    """As much of a section as fits, the indexes of those passages, and the number of all passages."""
    document = _document(text)
    if not (indexes := find_section(document.passages, section)):
        outline = outline_of(document.passages, min(room // 4, 1_000))
        raise ToolError(f"There is no such section. Name one from this outline, or search with `query`.\n{outline}")
    found = in_order(document, Room(room), indexes)
    return found, indexes[: found.next - 1] if found.next else indexes, len(document.passages)
