"""`compare_files`: the differences between two of a thread's files, each as a source."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_core.conversation import Source
from agent_core.documents.comparison import Change, Comparison, NotComparable, Side, compare
from agent_core.documents.comparison.documents import compare_documents
from agent_core.documents.comparison.sentences import Rules
from agent_core.documents.readers import Unreadable, markers
from agent_core.features.files.extraction import NeedsOcr, document_at, has_ocr_text
from agent_core.features.files.kinds import TABLES
from agent_core.features.files.reader import FileReader, could_not
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import OCR_SECONDS
from agent_core.models.profile import CHARS_PER_TOKEN
from agent_core.models.token_estimates import tokens_in
from agent_core.offload import Overrun, parsers
from agent_core.text.plurals import counted
from agent_core.tools import Context, Tool, ToolError, ToolResult, tool

SECONDS = 60
_MOST_TOKENS = 15_000  # more changes than this could not be told in one answer anyway
_SUMMARY_TOKENS = 100
_ADVICE = "Words that differ are in bold."
_BY_OCR = "Some of the text was read by OCR, so a difference may be a misreading."
_WITH_SCANS = ("pdf", "image", "mail", "archive")
_EXAMPLES = ("what changed?", 'compare_files("old.pdf", "new.pdf")')


def compare_files_tool(reader: FileReader) -> Tool:
    files = reader.files

    @tool(
        timeout=SECONDS + 2 * OCR_SECONDS + 60, status="Comparing {first} with {second}", local=True, examples=_EXAMPLES
    )
    async def compare_files(first: str, second: str, context: Context, start: int = 1) -> ToolResult:
        """List every difference between two files of this thread, with the old and new wording or cells, and their
        places. `first` is the older file. Use this rather than comparing by eye. Give `start` only as a result says."""
        old, new, start = files.named(first), files.named(second), max(start, 1)
        if old.id == new.id:
            old = files.version_before(new)
        async with context.reading.lock:
            room = min(context.reading.room(besides=reader.with_question), _MOST_TOKENS)
            room = max(room, context.budget // CHARS_PER_TOKEN) - _SUMMARY_TOKENS
            found, changes = await _compare(reader, old, new, start, room, context)
            sources = [source for at, each in enumerate(changes, start) for source in _sources(old, new, at, each)]
            context.reading.spend(sum(tokens_in(source.title + source.text) for source in sources))
        if start > max(found.total, 1):
            raise ToolError(f"There is nothing from start={start} on: the list has {found.total:,} entries.")
        reader.compared |= {old.id, new.id}
        for file, notes in zip((old, new), found.unread, strict=True):
            context.notes.extend(f"{file.title}: {note}" for note in notes)
        last, subject = start + len(changes) - 1, f"the {found.total:,} differences between {old.title} and {new.title}"
        context.reading.record(f"{old.id} {new.id}", subject, range(start - 1, last), found.total, context.notes)
        if last < found.total:
            advice = f"These are {start} to {last} of {found.total:,}. The same call with start={last + 1} gives more."
        else:
            advice = "That is the end of the list." if start > 1 else "That is every difference in what was compared."
        advice = f"{advice} {_ADVICE}" if changes else ""
        return ToolResult(advice, (*_summary(old, new, found), *sources), is_measured=True)

    return compare_files


async def _compare(
    reader: FileReader, old: StoredFile, new: StoredFile, start: int, room: int, context: Context
) -> tuple[Comparison, list[Change]]:
    reader.files.opened |= {old.origin, new.origin}
    try:
        paths = await reader.files.path(old), await reader.files.path(new)
        for file in (old, new):
            await reader.files.resume_ocr(file)
        if await _has_scans(reader, old, new):
            context.notes.append(_BY_OCR)
            return await parsers.run(SECONDS, _compare_scans, old, new, paths, start, room)
        with TemporaryDirectory(dir=paths[1].parent, prefix="comparing-", ignore_cleanup_errors=True) as scratch:
            return await parsers.run(SECONDS, _compare_originals, old, new, paths, Path(scratch), start, room)
    except (NotComparable, Unreadable) as fault:
        why = str(fault)
    except Overrun as overrun:
        why = f"It {overrun}."
    except (OSError, NeedsOcr):
        why = "My copy of one was lost, so please ask again."
    failure = could_not(f"compare {old.title} with {new.title}", why)
    context.notes.append(failure)
    raise ToolError(failure)


async def _has_scans(reader: FileReader, *files: StoredFile) -> bool:
    """Whether two documents are to be compared by their cached text, since OCR gave some of it."""
    if any(file.kind in TABLES for file in files):
        return False
    return any([await reader.files.open(file, has_ocr_text, file.name) for file in files if file.kind in _WITH_SCANS])


def _compare_scans(
    old: StoredFile, new: StoredFile, paths: tuple[Path, Path], start: int, room: int
) -> tuple[Comparison, list[Change]]:
    """Runs in a process that can be killed, as does `_compare_originals`."""
    documents = document_at(paths[0], old.name), document_at(paths[1], new.name)
    first, second = (
        [replace(passage, text=passage.text.replace(f"{markers.OCR}\n", "")) for passage in each.passages]
        for each in documents
    )
    found = compare_documents(first, second, Rules(has_pdf=True, is_across_formats=old.kind != new.kind))
    found = replace(found, remarks=(*found.remarks, _BY_OCR), unread=(documents[0].notes, documents[1].notes))
    return _changes_that_fit(old, new, found, start, room)


def _compare_originals(
    old: StoredFile, new: StoredFile, paths: tuple[Path, Path], scratch: Path, start: int, room: int
) -> tuple[Comparison, list[Change]]:
    with compare((old.name, paths[0].read_bytes()), (new.name, paths[1].read_bytes()), scratch) as found:
        return _changes_that_fit(old, new, found, start, room)


def _changes_that_fit(
    old: StoredFile, new: StoredFile, found: Comparison, start: int, room: int
) -> tuple[Comparison, list[Change]]:
    """The totals, and as many changes from `start` on as fit."""
    changes: list[Change] = []
    for at, change in enumerate(islice(found.changes, start - 1, None), start):
        room -= sum(tokens_in(f"[999] {each.title}: {each.text}\n") for each in _sources(old, new, at, change))
        if room < 0 and changes:
            break
        changes.append(change)
    return replace(found, changes=()), changes


def _summary(old: StoredFile, new: StoredFile, found: Comparison) -> Iterator[Source]:
    """It may name both files' columns, so each sender gets a source, through which `forget me` reaches the result."""
    counts = ", ".join(_counted_kind(count, kind) for kind, count in found.counts.items())
    lead = f"{counted(found.total, 'difference')}: {counts}." if found.total else "No differences in what was compared."
    unread = [f"{file.title}: {note}" for file, notes in zip((old, new), found.unread, strict=True) for note in notes]
    title = f"Comparison of {old.title} with {new.title}"
    yield Source(title, "", " ".join([lead, *found.remarks, *unread]), author=new.author)
    if old.author != new.author:
        yield Source(f"{title}, older file", "", f"The older file is {old.title}.", author=old.author)


def _counted_kind(count: int, kind: str) -> str:
    """Such as "2 changed" or "2 columns added"."""
    noun, _, verb = kind.partition(" ")
    return f"{counted(count, noun)} {verb}" if noun in ("sheet", "table", "column") else f"{count:,} {kind}"


def _sources(old: StoredFile, new: StoredFile, number: int, change: Change) -> Iterator[Source]:
    """One source or, if two people sent the files, one for each side, since each may ask to be forgotten."""

    def where(file: StoredFile, side: Side) -> str:
        return f"{file.title}, {side.place}".removesuffix(", ")

    title = f"Difference {number} ({change.kind}): {where(old, change.old)} → {where(new, change.new)}"
    was, now = f"Was: {change.old.text or '(without this text)'}", f"Now: {change.new.text or '(without this text)'}"
    if old.author == new.author:
        yield Source(title, "", f"\n{was}\n{now}", author=new.author)
    else:
        yield Source(f"{title}, before", "", was, author=old.author)
        yield Source(f"{title}, after", "", now, author=new.author)
