"""Copies of files on this machine's disk. Any of them can be fetched again, so any may go at any time."""

import asyncio
import logging
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agent_core.documents.readers import LARGEST_FILE
from agent_core.features.files.records import StoredFile, files_of
from agent_core.offload import asker, threaded
from agent_core.runtime.records import Records
from agent_core.settings import Settings
from agent_core.store import StoreError

log = logging.getLogger(__name__)

MOST_BYTES = 2**30
UNUSED_SECONDS = 3600
SWEEP_SECONDS = 60
IN_FLIGHT = LARGEST_FILE + 20 * 2**20  # bytes of large files that are in memory, between the platform and the disk
SMALL = 2**20  # bytes. A file up to this size is downloaded without waiting for others.


class FileCache:
    """A folder for each file, which holds `original`, the key of its thread, and whatever was made from it."""

    def __init__(self, settings: Settings) -> None:
        self._root = settings.data_dir / "files"
        self._in_flight: dict[str, int] = {}  # by asker
        self._landed = asyncio.Event()

    async def path(self, thread: str, file: StoredFile, fetch: Callable[[], Awaitable[bytes]]) -> Path:
        path = self._root / file.id / "original"
        if not await _touch(path, thread):
            async with self._room(file.attachment.size or LARGEST_FILE):
                await _write(path, thread, await fetch())
            await self.trim()
        return path

    async def trim(self) -> None:
        await _trim(self._root)

    async def drop(self, file: StoredFile) -> None:
        await _remove([self._root / file.id])

    async def sweep(self, records: Records) -> None:
        """Remove what is unused, and what its thread no longer refers to, whichever worker erased the reference."""
        for thread, folders in (await _trim(self._root)).items():
            kept = {file.id for file in await files_of(records, thread)}
            await _remove([folder for folder in folders if folder.name not in kept])

    async def keep_swept(self, records: Records) -> None:
        while True:
            try:
                await self.sweep(records)
            except (StoreError, OSError) as error:
                log.warning("The cache of files could not be tidied this time. %s", error)
            await asyncio.sleep(SWEEP_SECONDS)

    @asynccontextmanager
    async def _room(self, size: int) -> AsyncIterator[None]:
        """Wait until a download may start. Each asker gets one large file at a time, within `IN_FLIGHT` overall."""
        if size <= SMALL:
            yield
            return
        whose = asker.get()
        while whose in self._in_flight or sum(self._in_flight.values()) + size > IN_FLIGHT:
            await self._landed.wait()
        self._in_flight[whose] = size
        try:
            yield
        finally:
            del self._in_flight[whose]
            self._landed.set()
            self._landed = asyncio.Event()
            await asyncio.sleep(0)  # those who waited come before this asker's next file


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically, so that another process sees all of it or none."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(data)
    Path(draft.name).replace(path)


@threaded(4)
def _touch(path: Path, thread: str) -> bool:
    try:
        os.utime(path.parent)
        write_whole(path.with_name("thread"), thread.encode())  # a thread that an answer started takes its files over
    except FileNotFoundError:
        return False
    return path.exists()


@threaded(4)
def _write(path: Path, thread: str, data: bytes) -> None:
    path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    write_whole(path.with_name("thread"), thread.encode())
    write_whole(path, data)


@threaded(2)
def _remove(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


@threaded(2)
def _trim(root: Path) -> dict[str, list[Path]]:
    """Delete the folders that are unused or over the size limit, oldest first. Returns the rest by thread."""
    entries = []
    for folder in root.glob("*"):
        with suppress(OSError):  # another process is changing it
            size = sum(part.stat().st_size for part in folder.rglob("*"))
            entries.append((folder.stat().st_mtime, size, folder))
    room, kept = MOST_BYTES, defaultdict(list)
    for used_at, size, folder in sorted(entries, reverse=True):
        if size > room or used_at < time.time() - UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
            continue
        room -= size
        with suppress(OSError):
            kept[(folder / "thread").read_bytes().decode()].append(folder)
    return kept
