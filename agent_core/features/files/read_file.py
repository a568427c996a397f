"""`read_file`, and a file's passages as sources."""

from pathlib import PurePath

from agent_core.conversation import Source
from agent_core.documents.readers import Unreadable
from agent_core.documents.readers.excerpts import Excerpt
from agent_core.features.files.extraction import excerpt_of
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import ThreadFiles
from agent_core.text.passages import fold
from agent_core.tools import Context, Tool, ToolError, ToolResult, tool
from agent_core.tools.result import heading_size

_MORE = "There is more: use part={part}, or another query."
_NO_MATCH = "Nothing in the file matches those words."


async def read_excerpt(files: ThreadFiles, file: StoredFile, query: str, room: int, part: int = 1) -> Excerpt:
    """Return the passages of a file that best match `query` and fit in `room`. Raises `Unreadable`."""
    return await files.open(file, excerpt_of, file.name, query, room, heading_size(f"{file.name}, "), part)


def sources_of(file: StoredFile, found: Excerpt) -> tuple[Source, ...]:
    return tuple(
        Source(f"{file.name}, {passage.place}".removesuffix(", "), "", passage.text, author=file.author)
        for passage in found.passages
    )


def file_reader(files: ThreadFiles) -> Tool:
    @tool(timeout=90, status="Reading {name}", local=True)
    async def read_file(name: str, context: Context, query: str = "", part: int = 1) -> ToolResult:
        """Search a file of this thread. `query` is words to find, or a place such as "page 3" or "line 900"."""
        file = _named(files.all, name)
        try:
            found = await read_excerpt(files, file, query, context.budget - len(_MORE + _NO_MATCH), part)
        except Unreadable as fault:
            context.notes.append(unread(file, fault))
            raise ToolError(str(fault)) from None
        if not found.passages:
            raise ToolError(f"There is no part {part}.")
        remarks = [_NO_MATCH] if query and not (found.matched or found.whole) else []
        if found.more:
            remarks.append(_MORE.format(part=part + 1))
        return ToolResult(" ".join(remarks), sources_of(file, found))

    return read_file


def unread(file: StoredFile, fault: Unreadable) -> str:
    """The asker's note on a file that could not be read."""
    why = str(fault)
    return f"I could not read {file.name}: {why if why.startswith('I ') else why[0].lower() + why[1:]}"


def _named(files: list[StoredFile], name: str) -> StoredFile:
    """The file that a model means. Models also give a stem, a path, a source's whole title, or a mere description."""
    wanted = fold(name.strip(" \"'`"))
    exact = [file for file in files if fold(file.name) == wanted]
    near = [file for file in files if fold(file.name) in wanted or fold(PurePath(file.name).stem) == wanted]
    described = [] if "." in wanted else files
    if len(found := exact or near or described) != 1:
        raise ToolError(f"Name one of the thread's files: {', '.join(file.name for file in files)}.")
    return found[0]
