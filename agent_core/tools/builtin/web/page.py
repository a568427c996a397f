"""The `read_page` tool: downloads a web page or a file, and returns its text a page at a time."""

from typing import Any
from urllib.parse import unquote, urlsplit

from agent_core.conversation import Source
from agent_core.documents.plain_text import CUT_OFF, MAX_CHARS, cut_off, read_document
from agent_core.documents.readers import Unreadable
from agent_core.documents.readers.html import page_of
from agent_core.offload import Overrun, parsers
from agent_core.text.decoding import decoded
from agent_core.text.passages import shorten
from agent_core.text.urls import matching_url, urls_in
from agent_core.tools.builtin.web.guard import Download, download
from agent_core.tools.context import Context
from agent_core.tools.decorator import tool
from agent_core.tools.pagination import read_text
from agent_core.tools.result import ToolError, ToolResult, shown_address

_SECONDS = 600
_PARSE_SECONDS = 25


def _was_given(arguments: dict[str, Any], context: Context) -> bool:
    """Whether a person in the thread or a public result gave the URL, so that opening it leaks nothing private."""
    address, outbound = _address(str(arguments.get("url")), context), context.outbound
    texts = (text for text in (*outbound.given, *outbound.public) if address and urlsplit(address).netloc in text)
    return any(address in urls_in(text) for text in texts)


def _address(url: str, context: Context) -> str | None:
    url = url.strip(" <>")
    url = min((known for known in context.known_urls if shown_address(known) == url), default=url)
    return matching_url(url, context.known_urls)


@tool(timeout=40, status="Reading {url}", local=_was_given, privacy="public")
async def read_page(url: str, context: Context, page: int = 1, query: str = "", section: str = "") -> ToolResult:
    """Read a web page or PDF whose address the asker or a result gave. `query` says what to look for in it.
    Without one you get all of it, if it fits. `section` is a heading, or a range such as "pages 3-7"."""
    if not (given := _address(url, context)):
        raise ToolError("Only an address that a person or a result gave can be opened, unchanged. Search first.")
    address = given.partition("#")[0]
    try:
        source, notes = await context.cache.get(("page", address), _SECONDS, lambda: _fetch(address, context))
    except Unreadable as fault:
        raise ToolError(str(fault)) from None
    except Overrun as overrun:
        raise ToolError(f"Reading the page {overrun}. Try another source.") from None
    context.notes.extend(f"{shorten(source.title, 80)}: {note}" for note in notes)
    if source.text.endswith(CUT_OFF):
        context.notes.append(f"I read only the first {MAX_CHARS:,} characters of {shorten(source.title, 80)}.")
    # Nobody expects a page that a search turned up to be read whole.
    is_from_a_person = any(address in text for text in (context.question, *context.outbound.given))
    return await read_text(source, page, query.strip(), section.strip(), context, tell=is_from_a_person)


async def _fetch(url: str, context: Context) -> tuple[Source, tuple[str, ...]]:
    """The page or file, and notes on what could not be read in it."""
    title, notes = "", tuple[str, ...]()
    file = await download(url, context.http)
    if "html" in file.media_type and not file.data.startswith(b"%PDF-"):
        title, text = await parsers.run(_PARSE_SECONDS, _main_text, file)
    else:
        text, notes = await read_document(file.data, file.media_type)
    parts = urlsplit(file.url)
    return Source(title or unquote(parts.netloc + parts.path).rstrip("/"), file.url, text), notes


def _main_text(file: Download) -> tuple[str, str]:
    try:
        page = page_of(decoded(file.data) or "")
    except Unreadable as fault:
        raise ToolError(f"{fault} Try another source.") from None
    return page.title, cut_off(page.as_markdown())
