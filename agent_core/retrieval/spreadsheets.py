"""A spreadsheet's SQL tables, packed so that the index can store them and any worker can query them."""

import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_core.documents import tables
from agent_core.documents.tables import Catalogue, Table, TableError, TableFile
from agent_core.offload import threaded

KINDS = ("workbook", "delimited")
LARGEST_DATABASE = 50 * 2**20  # bytes, before it is compressed


@dataclass(frozen=True, slots=True)
class Spreadsheet:
    tables: tuple[Table, ...]
    digest: str  # changes whenever the file does
    database: bytes = field(default=b"", repr=False)  # a compressed DuckDB file. Empty if it was not asked for.
    url: str = ""  # this and what follows are its document's
    date: str = ""
    permissions: int = 0


async def load_spreadsheet(name: str, data: bytes, digest: str) -> Spreadsheet:
    """Find a file's tables. Raises `TableError` if the file is at fault, and `Unreadable` if the host is."""
    with TemporaryDirectory(prefix="footnote-") as scratch:
        original, database = Path(scratch, "original"), Path(scratch, "tables.duckdb")
        await _write(original, data)
        loaded = await tables.load(name, original, database)
        return Spreadsheet(loaded.tables, digest, await _compressed(database))


@asynccontextmanager
async def catalogue_of(name: str, spreadsheet: Spreadsheet) -> AsyncIterator[Catalogue]:
    """Unpack the tables for one query. No copy outlasts it, so none can outlast the document."""
    with TemporaryDirectory(prefix="footnote-") as scratch:
        database = Path(scratch, "tables.duckdb")
        await _unpack(database, spreadsheet.database)
        yield Catalogue([TableFile(name, str(database), spreadsheet.tables)])


_write = threaded(1)(Path.write_bytes)


@threaded(1)
def _compressed(database: Path) -> bytes:
    if database.stat().st_size > LARGEST_DATABASE:
        raise TableError(f"Its tables are over the limit of {LARGEST_DATABASE >> 20} MB.")
    return zlib.compress(database.read_bytes(), 1)


@threaded(2)
def _unpack(database: Path, compressed: bytes) -> None:
    database.write_bytes(zlib.decompress(compressed))
