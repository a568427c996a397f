"""Exports and imports backups, which are also the way to move between SQLite and Redis.

A backup is JSON Lines: a header with the format, each waiting message, each record, and a checksum of all those.
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from pydantic import TypeAdapter

from agent_core.settings import Settings, SetupError
from agent_core.store import open_storage
from agent_core.store.inbox_rules import DERIVED, NOT_BACKED_UP, SEEN
from agent_core.store.protocols import (
    FORMAT,
    Admission,
    NewerFormat,
    PortableInbox,
    PortableStore,
    StoreError,
    WaitingMessage,
)

_BATCH = 200
_PARTIAL = ".footnote-export-"
_HEADER = "footnote_backup"


@dataclass(frozen=True, slots=True)
class SavedRecord:
    key: str
    fields: dict[str, str]
    expires: float


@dataclass(frozen=True, slots=True)
class BackupCounts:
    records: int  # not counting those that mark a message as seen
    messages: int


async def export_backup(settings: Settings, path: Path) -> BackupCounts:
    """Write everything to a file that only its owner can read. The file is replaced atomically."""
    records = messages = 0
    checksum = sha256()
    async with open_storage(settings) as (store, inbox):
        with _atomic_write(path) as file:

            def write(value: object) -> None:
                line = json.dumps(value).encode()
                checksum.update(line)
                file.write(line + b"\n")

            write({_HEADER: FORMAT})
            async for entry in _stored(store, inbox, settings):
                write(asdict(entry))
                if isinstance(entry, WaitingMessage):
                    messages += 1
                elif not entry.key.startswith(SEEN):
                    records += 1
            write({"sha256": checksum.hexdigest()})
    return BackupCounts(records, messages)


async def import_backup(settings: Settings, path: Path) -> BackupCounts:
    """Add what the store lacks, and return how much was added. Existing data is not overwritten."""
    records = messages = 0
    with _verified(path) as file:
        async with open_storage(settings) as (store, inbox):
            entries = (entry for entry in _entries(file, path) if entry.expires > time.time())
            while batch := list(islice(entries, _BATCH)):
                # Messages go first: once its "seen" record is restored, the inbox refuses a message as a repeat.
                waiting = (_restore_message(inbox, entry) for entry in batch if isinstance(entry, WaitingMessage))
                messages += sum(await asyncio.gather(*waiting))
                restoring = (_restore_record(store, entry) for entry in batch if isinstance(entry, SavedRecord))
                records += sum(await asyncio.gather(*restoring))
            await store.delete(*[key async for key in store.keys(DERIVED)])
    return BackupCounts(records, messages)


async def _stored(
    store: PortableStore, inbox: PortableInbox, settings: Settings
) -> AsyncIterator[WaitingMessage | SavedRecord]:
    # List the keys first. Otherwise a message that arrives in between is saved as seen, but not as waiting.
    keys = iter([key async for key in store.keys("") if not key.startswith(NOT_BACKED_UP)])
    for waiting in await inbox.messages():
        text, quoted = settings.redact(waiting.message.text), settings.redact(waiting.message.quoted)
        yield replace(waiting, message=replace(waiting.message, text=text, quoted=quoted, route=""))

    async def record(key: str) -> SavedRecord:
        return SavedRecord(key, await store.read(key), await store.expiry(key))

    while batch := list(islice(keys, _BATCH)):
        for found in await asyncio.gather(*map(record, batch)):
            if found.fields:
                yield found


async def _restore_message(inbox: PortableInbox, waiting: WaitingMessage) -> bool:
    admission = await inbox.put(waiting.lane, waiting.message, waiting.expires - time.time())
    if admission is Admission.FULL:
        raise StoreError("The inbox is too full for the backup's messages. Let it drain, then import again.")
    return admission is Admission.STORED


async def _restore_record(store: PortableStore, record: SavedRecord) -> bool:
    lifetime = max(record.expires, await store.expiry(record.key)) - time.time()
    claims = (store.claim(record.key, field, value, lifetime) for field, value in record.fields.items())
    return any(await asyncio.gather(*claims)) and not record.key.startswith(SEEN)


@contextmanager
def _atomic_write(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not _is_replaceable(path):
        raise SetupError(f"{path} exists and is not a Footnote backup, so it was left alone. Name another file.")
    try:
        _remove_partial_files(path.parent)
        with NamedTemporaryFile(dir=path.parent, prefix=_PARTIAL, delete=False) as file:
            try:
                _lock(file)
                yield file
                file.flush()
                os.fsync(file.fileno())
                Path(file.name).replace(path)
            finally:
                Path(file.name).unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}. Name a file in a folder with room.") from error


def _remove_partial_files(folder: Path) -> None:
    """Remove the temporary files of exports that were killed. A running export keeps its file locked."""
    for partial in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            with partial.open("rb") as file:
                _lock(file)
            partial.unlink()


def _lock(file: IO[bytes]) -> None:
    if sys.platform != "win32":  # Windows never removes an open file, so it needs no lock
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_replaceable(path: Path) -> bool:
    """Only an empty file or an earlier backup may be overwritten, so a typo cannot destroy `.env` or the database."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(100)
    return not start or _HEADER.encode() in start


@contextmanager
def _verified(path: Path) -> Iterator[IO[str]]:
    """Open a backup, after reading it through once to verify its checksum."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for _ in _entries(file, path):
                pass
            file.seek(0)
            yield file
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror or 'it is not a plain file'}.") from error


def _entries(file: IO[str], path: Path) -> Iterator[WaitingMessage | SavedRecord]:
    header = file.readline(100).strip()
    try:
        found = int(json.loads(header)[_HEADER])
    except (ValueError, LookupError, TypeError):
        raise SetupError(
            f"{path} is not a file that `footnote export` wrote. If it is compressed, unpack it."
        ) from None
    if found > FORMAT:
        raise NewerFormat(path, found)
    adapter: TypeAdapter[WaitingMessage | SavedRecord] = TypeAdapter(WaitingMessage | SavedRecord)
    checksum = sha256(header.encode())
    lines = filter(None, map(str.strip, file))
    for line in lines:
        if line == json.dumps({"sha256": checksum.hexdigest()}) and not any(lines):
            return
        checksum.update(line.encode())
        try:
            yield adapter.validate_json(line)
        except ValueError:
            break
    raise SetupError(f"{path} is damaged or cut short, so nothing was imported. Use another copy, or export it again.")
