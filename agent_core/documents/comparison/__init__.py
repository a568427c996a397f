"""Finds the differences between two files. It blocks, so it runs in a process that can be killed.

For documents, `page_margins` sets headers aside, `sentences` splits the rest, `alignment` pairs the sentences with
difflib, and `documents` words the changes. For tables, `sheets` loads them into DuckDB, `tables` pairs sheets and
columns, and `rows` pairs the rows. Before either, `source_marks` keeps what reading a file would lose, and
`reading_marks` drops what reading adds.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from agent_core.documents.comparison.changes import Change, Comparison, Side
from agent_core.documents.comparison.documents import compare_documents
from agent_core.documents.comparison.reading_marks import on_unread, without_marks
from agent_core.documents.comparison.sentences import Rules
from agent_core.documents.comparison.sheets import load_sheets
from agent_core.documents.comparison.source_marks import CODE_MARKS, with_code_layout, with_types
from agent_core.documents.comparison.tables import compare_tables
from agent_core.documents.readers import Passage, Unreadable, identify, parse
from agent_core.documents.readers.chunking import range_label
from agent_core.documents.readers.office.spans import has_tracked_changes
from agent_core.documents.readers.places import with_parts
from agent_core.documents.readers.word import read_word
from agent_core.documents.tables import TableError
from agent_core.documents.tables.engine import connect
from agent_core.documents.tables.grids import Grid, delimited_grid, json_grids, workbook_grids

__all__ = ["Change", "Comparison", "NotComparable", "Side", "compare"]

_TABLES = ("workbook", "delimited")
_WITH_PARAGRAPHS = {"word", "slides", "html"}
_PROSE_ENDINGS = ("", ".txt", ".text", ".tex", ".adoc")
_LINES_A_PASSAGE = 100
_UNSEEN = {  # what the reader of each kind leaves out
    "html": "Of a web page, only the main text was compared: not its title, menus, footer, link addresses or scripts.",
    "notebook": "Of a notebook, only the cells and their plain text output were compared.",
}
_ADDRESSES = "Between two formats, the addresses behind links were not compared."
_ACCEPTED = "Tracked changes that nobody has accepted yet were compared as if they were accepted."


class NotComparable(Exception):
    """The message says why, in one sentence."""


@dataclass(frozen=True, slots=True)
class _Reading:
    passages: list[Passage]
    notes: tuple[str, ...] = ()  # on what could not be read
    has_tracked_changes: bool = False


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    data: bytes
    kind: str
    text: str  # if it is a text file

    @property
    def is_code(self) -> bool:
        is_plain = self.kind == "text" and PurePath(self.name).suffix.lower() in _PROSE_ENDINGS
        return self.kind in ("text", "json", "notebook") and not is_plain

    def grids(self) -> Iterable[Grid] | None:
        """Its tables, if it holds nothing else."""
        if self.kind in _TABLES:
            return workbook_grids(self.data) if self.kind == "workbook" else [delimited_grid(self.text)]
        try:
            grids = [*json_grids(self.text)] if self.kind == "json" else []
        except TableError:
            return None
        return grids if grids and grids[0].records and not grids[0].name else None

    def reading(self) -> _Reading:
        """A text file is taken as it is, with exact line numbers."""
        if self.kind not in ("text", "json", "delimited"):
            document = parse(self.name, self.data)
            if is_tracked := self.kind == "word" and has_tracked_changes(document.text):
                document = read_word(self.data, accept_changes=True)
            return _Reading([*with_parts(document.passages)], document.notes, is_tracked)
        lines = self.text.split("\n")
        runs = ((at + 1, lines[at : at + _LINES_A_PASSAGE]) for at in range(0, len(lines), _LINES_A_PASSAGE))
        return _Reading([Passage("\n".join(run), range_label("line", at, at + len(run) - 1)) for at, run in runs])


@contextmanager
def compare(first: tuple[str, bytes], second: tuple[str, bytes], scratch: Path) -> Iterator[Comparison]:
    """Compare two files, each given by name and content. The changes can be read only inside the block.

    Raises `NotComparable`.
    """
    import duckdb

    if first[1] == second[1]:
        yield Comparison.of([], "The files are identical, byte for byte.")
        return
    try:
        old, new = (_File(name, data, *identify(name, data)) for name, data in (first, second))
        is_json = old.kind == new.kind == "json"
        old_grids, new_grids = (
            (replace(each, text=with_types(each.text)) if is_json else each).grids() for each in (old, new)
        )
        if old_grids is None or new_grids is None:
            yield _as_documents(old, new)
            return
        with connect(spill=scratch) as connection:
            olds, news = (
                [*load_sheets(connection, old_grids, "old", scratch)],
                [*load_sheets(connection, new_grids, "new", scratch)],
            )
            yield compare_tables(connection, olds, news, by_value=old.kind != new.kind)
    except (Unreadable, TableError) as fault:
        raise NotComparable(str(fault)) from None
    except RecursionError:
        raise NotComparable("One of the files is damaged.") from None
    except duckdb.OutOfMemoryException:
        raise NotComparable("The tables need more memory than I may use.") from None


def _as_documents(old: _File, new: _File) -> Comparison:
    kinds = {old.kind, new.kind}
    if kinds & {*_TABLES} and not (old.text and new.text):
        raise NotComparable("One is a table and the other a document.")
    is_code = old.is_code and new.is_code
    rules = Rules(
        is_code=is_code,
        has_paragraphs=is_code or kinds <= _WITH_PARAGRAPHS,
        is_markdown=kinds == {"markdown"},
        has_pdf="pdf" in kinds,
        is_across_formats=len(kinds) > 1,
    )
    remarks = [_UNSEEN[kind] for kind in sorted(kinds) if kind in _UNSEEN]
    files = [old, new]
    if rules.is_markdown:
        files = [replace(each, data=with_code_layout(each.text).encode()) for each in files]
        remarks += [CODE_MARKS] * any("↵".encode() in each.data for each in files)
    was, now = (each.reading() for each in files)
    remarks += [_ADDRESSES] * (rules.is_across_formats and bool(kinds & {"word", "slides", "pdf", "mail"}))
    remarks += [_ACCEPTED] * (was.has_tracked_changes or now.has_tracked_changes)
    remarks += on_unread([*was.passages, *now.passages], rules)
    first, second = (without_marks(each.passages, rules) for each in (was, now))
    found = compare_documents(first, second, rules)
    if not found.total and kinds in ({"html"}, {"markdown"}, {"rst"}):
        first, second = (replace(each, kind="text").reading().passages for each in (old, new))
        found = compare_documents(first, second, Rules(is_code=True, has_paragraphs=True))
        remarks = ["The main text is the same, so the files' source was compared line by line."]
    return replace(found, remarks=(*found.remarks, *remarks), unread=(was.notes, now.notes))
