"""The tables in a thread's files, each file loaded once and kept beside its cached copy."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent_core.agent import Material
from agent_core.conversation import Source
from agent_core.conversation.codec import decode, encode
from agent_core.documents import tables
from agent_core.documents.readers import Unreadable
from agent_core.documents.tables import Catalogue, Table, TableError, TableFile
from agent_core.documents.tables.descriptions import describe
from agent_core.documents.tables.notes import notes_on, summed_up
from agent_core.features.files.cache import write_whole
from agent_core.features.files.kinds import TABLES
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import ThreadFiles
from agent_core.models import ModelProfile
from agent_core.offload import threaded

log = logging.getLogger(__name__)

KINDS = (*TABLES, "json")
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
        """Return the notes on a query's tables and columns that this turn has not given yet."""
        notes = notes_on(self.catalogue, sql, [source.sql for source in self.earlier])
        told = summed_up({note: subject for note, subject in notes.items() if note not in self._told})
        self._told.update(note for note in told if note in notes)
        return told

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
