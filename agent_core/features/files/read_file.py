"""`read_file`: all of a file, a section of it, or the passages that match some words."""

from agent_core.documents.readers import Unreadable
from agent_core.documents.readers.excerpts import Excerpt
from agent_core.documents.readers.outline import is_numbered_place
from agent_core.features.files.extraction import NoSuchSection, matches_in, section_of
from agent_core.features.files.reader import FileReader, unreadable_note
from agent_core.features.files.records import StoredFile
from agent_core.models.profile import CHARS_PER_TOKEN
from agent_core.tools import Context, Tool, ToolError, ToolResult, tool
from agent_core.tools.reading import left_out

_ADVICE_TOKENS = 25
_NO_MATCH = "Nothing in the file matches those words."
_FULL = (
    "You have read about as much as you can hold, and reading on would push earlier text out. `query` can still find "
    "a fact. The asker is told which parts you did not read."
)
_WHOLE = "The file ends here."
_EXAMPLES = ("what does the lease say on pets?", 'read_file("lease.pdf", query="pets")')


def read_file_tool(reader: FileReader) -> Tool:
    async def read(file: StoredFile, query: str, section: str, start: int, context: Context) -> Excerpt:
        tokens = context.budget // CHARS_PER_TOKEN - _ADVICE_TOKENS
        await reader.files.resume_ocr(file)
        if query:
            return await reader.files.open(file, matches_in, file.name, query, reader.room(file, tokens), start)
        async with context.reading.lock:
            room = reader.room(file, max(tokens, context.reading.room(besides=reader.with_question)))
            found = await reader.files.open(
                file, section_of, file.name, section, room, start, not reader.has_shown(file)
            )
            context.reading.spend(found.tokens)
        return found

    @tool(timeout=90, status="Reading {name}", local=True, examples=_EXAMPLES)
    async def read_file(name: str, context: Context, query: str = "", section: str = "", start: int = 1) -> ToolResult:
        """Read a file of this thread. With only `name`, you get all of it, or as much as fits.
        `section` is a heading, a clause's number, or a range such as "pages 3-7" or "lines 900-950".
        `query` instead searches the whole file for words. Give `start` only as a result tells you to."""
        file, query, section = reader.files.named(name), query.strip(), section.strip()
        if section or (is_numbered_place(query) and not reader.profile.needs_guidance):
            query, section = "", section or query
        try:
            found = await read(file, query, section, max(start, 1), context)
        except NoSuchSection as outline:
            advice = f"{file.title} has no such section. Name one from its outline, or search with `query`."
            raise ToolError(f"{advice}\n{outline}") from None
        except Unreadable as fault:
            context.notes.append(unreadable_note(file, fault))
            raise ToolError(str(fault)) from None
        if not found.passages and start > 1:
            raise ToolError(f"There is nothing from start={start} on.")
        gaps = {at: left_out(gap) for at, gap in found.gaps.items()}
        is_full = context.reading.room(besides=reader.with_question) < context.budget // CHARS_PER_TOKEN
        advice = _advice(found, is_search=bool(query), is_brief=reader.profile.needs_guidance, is_full=is_full)
        return ToolResult(advice, reader.show(file, found), gaps=gaps, is_measured=True)

    return read_file


def _advice(found: Excerpt, *, is_search: bool, is_brief: bool, is_full: bool) -> str:
    if found.whole:
        return "" if is_brief else _WHOLE
    lines = [_NO_MATCH] if is_search and not found.matched else []
    if found.next and is_brief:
        lines.append("There is more: use another query.")
    elif found.next and is_full and not is_search:
        lines.append(_FULL)
    elif found.next:
        more = "weaker matches" if is_search else "what follows (it counts passages, not pages)"
        lines.append(f"The same call with start={found.next} gives {more}.")
    if found.outline:
        lines.append(f"The file's outline, for `section`:\n{found.outline}")
    return "\n".join(lines)
