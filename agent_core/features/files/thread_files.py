"""The files of one thread, as one turn sees them."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Concatenate, ParamSpec, TypeVar

from agent_core.conversation import Message, Platform, PlatformError
from agent_core.documents import readers
from agent_core.documents.readers import Document, Unreadable
from agent_core.documents.readers.ocr import with_scans_read
from agent_core.features.files.cache import FileCache
from agent_core.features.files.extraction import UNFINISHED, NeedsOcr, load_unread_scans, save_passages
from agent_core.features.files.records import FILES, StoredFile, files_of, save_files
from agent_core.offload import Overrun, Processes, parsers
from agent_core.runtime.records import Records
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.threads import memory_threads
from agent_core.text.passages import fold
from agent_core.tools import ToolError

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

MOST_KEPT = 20
QUICK = 250_000  # bytes
OCR_SECONDS = 45  # for a file that a tool needs, and that is no longer cached

_VERSION = re.compile(r"\(?\bversion (\d{1,9})\)?$")

_quick_parsers = Processes(2, 1000)  # so that a short text never waits behind slow files


class ThreadFiles:
    """Lists, opens and stores a thread's files. A private question sees only those of its asker's private thread."""

    def __init__(self, records: Records, cache: FileCache, platform: Platform, message: Message) -> None:
        self._records, self._cache, self._platform, self._message = records, cache, platform, message
        self._thread = message.own_thread.key
        # Oldest first. Once a turn is prepared, each has its `kind`.
        self.with_earlier_versions: list[StoredFile] = []
        self.opened: set[str] = set()  # the origins of those that this turn has read, images included
        self.ocr_seconds: float = OCR_SECONDS  # for the next file
        self._scanned: set[str] = set()  # the ids of those on which this turn has spent OCR's time
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)  # so that no scan is read twice at once

    @property
    def all(self) -> list[StoredFile]:
        """The files that have not been replaced, oldest first."""
        every = self.with_earlier_versions
        return [file for file in every if not any(later.kind and later.supersedes(file) for later in every)]

    async def recall(self, may_read_from: Callable[[Iterable[str]], Awaitable[bool]]) -> None:
        """Load the list of files, without other people's if the asker may not read the thread's history."""
        files = await files_of(self._records, self._thread)
        if not await may_read_from(file.author for file in files):
            files = [file for file in files if file.author == self._message.author.id]
        self.with_earlier_versions = files

    def named(self, name: str) -> StoredFile:
        """The file that a model means, which is the latest version unless it names another. Raises `ToolError`.

        Models also give a stem, a path, a source's whole title, or a mere description.
        """
        every, wanted = self.with_earlier_versions, fold(name.strip(" \"'`"))
        versioned = [file for file in every if file.version and fold(file.title) in wanted]
        exact = [file for file in self.all if fold(file.name) == wanted]
        numbered = _VERSION.search(wanted)
        among = [file for file in every if file.version == int(numbered[1])] if numbered else self.all
        near = [file for file in among if fold(file.name) in wanted or fold(PurePath(file.name).stem) == wanted]
        described = [] if "." in wanted else among
        if len(found := exact or versioned or near or described) != 1:
            raise ToolError(f"Name one of the thread's files: {', '.join(file.title for file in every)}.")
        return found[0]

    def version_before(self, file: StoredFile) -> StoredFile:
        """Raises `ToolError` if there is none."""
        if not (earlier := [kept for kept in self.with_earlier_versions if file.supersedes(kept)]):
            raise ToolError(f"Name two different files: {', '.join(f.title for f in self.with_earlier_versions)}.")
        return earlier[-1]

    async def path(self, file: StoredFile) -> Path:
        """The file on this worker's disk, fetched if need be. Raises `Unreadable`.

        What is made from it belongs in the same folder, where it counts towards the cache's size and goes with it.
        """
        if file.attachment.size > readers.LARGEST_FILE:
            raise Unreadable(f"It is over my limit of {readers.LARGEST_FILE // 2**20} MB.")
        try:
            return await self._cache.path(
                self._thread, file, lambda: self._platform.fetch(file.attachment, readers.LARGEST_FILE)
            )
        except PlatformError as error:
            log.warning("An attachment could not be fetched: %s", error)
            raise Unreadable("The download failed, so please attach it again.") from None
        except OSError as error:
            log.error("A file could not be cached (%s). FOOTNOTE_DATA_DIR must be writable and have room.", error)
            raise Unreadable("I have no room to store it just now.") from None

    async def open(
        self, file: StoredFile, work: Callable[Concatenate[Path, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call a module's function on the file's path, in a process with limits. Raises `Unreadable`.

        The first function that needs the text of a scan waits for OCR.
        """
        self.opened.add(file.origin)
        try:
            path = await self.path(file)
            # A packed file, or markup, can be slow however small it is.
            quick = file.kind in ("", "text", "json", "delimited") and path.stat().st_size <= QUICK
            pool = _quick_parsers if quick else parsers
            async with self._locks[file.id]:
                try:
                    return await pool.run(readers.SECONDS, work, path, *args, **kwargs)
                except NeedsOcr as needed:
                    await self._read_scans(file, path, needed.document)
                return await pool.run(readers.SECONDS, work, path, *args, **kwargs)
        except Overrun as overrun:
            raise Unreadable(f"Reading it {overrun}.") from None
        except OSError as error:
            log.warning("A cached file could not be used (%s). Check the room in FOOTNOTE_DATA_DIR.", error)
            raise Unreadable("My copy of it was lost, so please ask again.") from None

    async def resume_ocr(self, file: StoredFile) -> None:
        """Go on with the scanned pages for which an earlier turn had no time. Raises `Unreadable` as `path` does."""
        path = await self.path(file)
        with suppress(Unreadable, Overrun, OSError):  # the pages then keep their markers
            async with self._locks[file.id]:
                if file.id not in self._scanned and path.with_name(UNFINISHED).exists():
                    await self._read_scans(file, path, await parsers.run(readers.SECONDS, load_unread_scans, path))

    async def _read_scans(self, file: StoredFile, path: Path, document: Document) -> None:
        self._scanned.add(file.id)
        await parsers.run(readers.SECONDS, save_passages, path, await with_scans_read(document, self.ocr_seconds))

    async def trim(self) -> None:
        """Call this after putting something large beside a file."""
        await self._cache.trim()

    async def note(self, file: StoredFile) -> None:
        """Store the reference to a file. Do this before the download, since the cache deletes unreferenced copies."""
        if not await was_erased_since(self._records, self._message):
            for thread in memory_threads(self._message):
                await save_files(self._records, thread, [file])

    async def take(self, file: StoredFile) -> StoredFile:
        """Make a file that has proved readable one of the thread's. One that it replaces stays, to be compared."""
        if not any(kept.id == file.id for kept in self.with_earlier_versions):
            file = await self._with_name_and_version(file)
        await self._keep(file)
        return file

    async def _with_name_and_version(self, file: StoredFile) -> StoredFile:
        if not (replaced := [kept for kept in self.all if file.supersedes(kept)]):
            return file.with_unique_name(self.with_earlier_versions)
        if not (previous := replaced[-1]).version:
            await self._keep(previous := replace(previous, version=1))
        return replace(file, name=previous.name, version=previous.version + 1)

    async def _keep(self, file: StoredFile) -> None:
        others = [kept for kept in self.with_earlier_versions if kept.id != file.id]
        self.with_earlier_versions = sorted([*others, file], key=lambda kept: kept.sent_at)
        await self.note(file)

    async def forget(self, files: Sequence[StoredFile]) -> None:
        for file in files:
            self.with_earlier_versions = [kept for kept in self.with_earlier_versions if kept.id != file.id]
            for thread in memory_threads(self._message):
                await self._records.of(FILES, thread.key).remove(file.id)
            await self._cache.drop(file)
