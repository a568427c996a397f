"""The tables in a thread's files, each file loaded once and kept beside its cached copy."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent_core.agent import Material
from agent_core.conversation import Source
from agent_core.conversation.codec import decode, encode
from agent_core.documents import tables
from agent_core.documents.readers import Unreadable
from agent_core.documents.tables import Catalogue, Table, TableError, TableFile
from agent_core.documents.tables.descriptions import describe
from agent_core.documents.tables.formatting import listed
from agent_core.documents.tables.sql import columns_read, names_in
from agent_core.features.files.cache import write_whole
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import ThreadFiles
from agent_core.models import ModelProfile
from agent_core.offload import threaded
from agent_core.text.plurals import counted

log = logging.getLogger(__name__)

TABLES = ("workbook", "delimited")
KINDS = (*TABLES, "json")
MOST_NOTES = 6  # for one query
_VERSION = 3  # the version of how tables are read. Raise it when that changes, so that cached tables are reloaded.
_LONGEST = 2_500  # characters in one table's description


@dataclass(frozen=True, slots=True)
class CachedTables:
    tables: tuple[Table, ...] = ()
    fault: str = ""  # kept too, so that a table past a limit is not tried again for each question
    version: int = 1


@dataclass
class ThreadTables:
    files: ThreadFiles
    earlier: Sequence[Source]  # the sources of the turns in memory
    profile: ModelProfile
    found: dict[str, TableFile] = field(default_factory=dict)  # by the file's id
    _faults: list[Material] = field(default_factory=list)
    _told: set[str] = field(default_factory=set)

    @property
    def catalogue(self) -> Catalogue:
        return Catalogue(tuple(self.found.values()))

    @property
    def to_read(self) -> list[StoredFile]:
        """The files to offer `read_file` for.

        A small model gets no tables here, or it would read them instead of writing SQL.
        """
        return [
            f for f in self.files.all if not (self.profile.needs_guidance and f.kind in TABLES and f.id in self.found)
        ]

    async def load(self, new: Sequence[StoredFile]) -> list[str]:
        """Load the tables of all the thread's files, and return notes for the asker on those that cannot be queried.

        Other notes wait until a query uses the table.
        """
        faults, fresh = [], {file.id for file in new}
        for file in (file for file in self.files.all if file.kind in KINDS):
            try:
                if (found := await self._load(file)).tables:
                    self.found[file.id] = found
            except (TableError, Unreadable) as fault:
                self._faults.append(Material(file.name, f"(No SQL on it. {fault})", file.author, renewed=True))
                if file.id in fresh or isinstance(fault, Unreadable):  # an earlier file may be lost only now
                    faults.append(f"I cannot compute on {file.name}. {fault}")
        return faults

    def material(self) -> list[Material]:
        entries = self.catalogue.entries
        share = min(self.profile.file_chars // 2 // max(len(entries), 1), _LONGEST)
        return self._faults + [
            Material(f"{found.file}, {table.place}", describe(table, share), self.author_of(found), renewed=True)
            for found, _, table in entries
        ]

    def author_of(self, found: TableFile) -> str:
        return next(file.author for file in self.files.all if self.found.get(file.id) is found)

    def notes_on(self, sql: str) -> list[str]:
        """Return notes for the asker on how the tables and columns in a query were read.

        A doubt about a column, or a warning about a table, is repeated in every turn that uses it. Other notes are
        given once.
        """
        doubts: dict[str, str] = {}  # each with the label of its column, or the name of its table
        others: dict[str, str] = {}
        for found, table in self.catalogue.used_by(sql):
            earlier = [source.sql for source in self.earlier if table.name in names_in(source.sql)]
            known = {column.name for query in earlier for column in columns_read(query, table)}
            of_columns = {note for column in table.columns for note in column.notes}
            doubts |= {_prefixed_note(found, table, warning): table.name for warning in table.warnings}
            if not earlier:
                others |= {
                    _prefixed_note(found, table, note): table.name for note in table.notes if note not in of_columns
                }
            for column in columns_read(sql, table):
                if column.doubt:
                    doubts[_prefixed_note(found, table, column.doubt)] = column.label
                if column.name not in known:
                    others |= {_prefixed_note(found, table, note): column.label for note in column.notes}
        return self._new_notes(doubts | others)

    def _new_notes(self, notes: Mapping[str, str]) -> list[str]:
        """Return the notes that this turn has not given yet, and sum up those past the limit in one line.

        `notes` maps each note to the column or table that it is about, so that the line can name them.
        """
        untold = [note for note in notes if note not in self._told]
        told, rest = (untold, []) if len(untold) <= MOST_NOTES + 1 else (untold[:MOST_NOTES], untold[MOST_NOTES:])
        self._told.update(told)
        if not rest:
            return told
        subjects = listed(list(dict.fromkeys(notes[note] for note in rest)), 8)
        return [*told, f"I have {counted(len(rest), 'more remark')} on how I read {subjects}."]

    async def _load(self, file: StoredFile) -> TableFile:
        original = await self.files.path(file)
        database, about = original.with_name("tables.duckdb"), original.with_name("tables.json")
        try:
            if not (loaded := await _read_cached(about, database)):
                try:
                    loaded = CachedTables((await tables.load(file.name, original, database)).tables)
                except TableError as fault:
                    loaded = CachedTables(fault=str(fault))
                await _write_cached(about, loaded)
                await self.files.trim()
        except OSError as error:
            log.error("A file's tables could not be cached (%s). FOOTNOTE_DATA_DIR must have room.", error)
            raise TableError("I have no room to store its tables just now.") from None
        if loaded.fault:
            raise TableError(loaded.fault)
        return TableFile(file.name, str(database), loaded.tables)


def _prefixed_note(found: TableFile, table: Table, note: str) -> str:
    sheet = table.place.rpartition(", ")[0] if len(found.tables) > 1 else ""
    return f"{found.file}, {sheet}: {note}" if sheet else f"{found.file}: {note}"


@threaded(4)
def _read_cached(about: Path, database: Path) -> CachedTables | None:
    try:
        loaded = decode(CachedTables, about.read_text("utf-8"))
    except (OSError, ValueError):  # none yet, or one that another version wrote
        return None
    return loaded if loaded.version == _VERSION and (loaded.fault or database.exists()) else None


@threaded(4)
def _write_cached(about: Path, loaded: CachedTables) -> None:
    write_whole(about, encode(replace(loaded, version=_VERSION)).encode())
