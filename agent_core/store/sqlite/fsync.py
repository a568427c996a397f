"""Flushes SQLite's commits to disk without blocking the event loop.

With `synchronous = NORMAL`, a commit is written to the write-ahead log but not flushed. `FULL` would flush each one
but block the event loop, so the log is flushed from a thread instead. SQLite flushes its own checkpoints.
"""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from agent_core.offload import in_background, threaded
from agent_core.store.group_commit import GroupCommit
from agent_core.store.protocols import StoreError

log = logging.getLogger(__name__)

FLUSH_DELAY_SECONDS = 0.1  # how long a commit that nobody waits for may stay off the disk


class WalFlusher:
    def __init__(self, database: Path) -> None:
        # Only the log may be opened here: closing the database's own file would drop SQLite's locks on it.
        self._log = Path(f"{database.resolve()}-wal")
        self._group = GroupCommit(self._flush)
        self._delayed_flush: asyncio.Task[None] | None = None
        self._has_unflushed = False

    async def flush(self) -> None:
        """Return once every commit so far is on disk. Raises `StoreError`."""
        await self._group.wait()

    def flush_soon(self) -> None:
        self._has_unflushed = True
        if not self._delayed_flush or self._delayed_flush.done():
            self._delayed_flush = in_background(self._flush_later())

    async def close(self) -> None:
        if self._delayed_flush:
            self._delayed_flush.cancel()
        await self._flush_if_needed()
        await self._group.close()

    async def _flush_later(self) -> None:
        while self._has_unflushed:
            await asyncio.sleep(FLUSH_DELAY_SECONDS)
            await self._flush_if_needed()

    async def _flush_if_needed(self) -> None:
        try:
            if self._has_unflushed:
                await self.flush()
        except StoreError as error:
            log.warning("%s", error)

    async def _flush(self) -> None:
        self._has_unflushed = False
        try:
            await _fsync(self._log)
        except OSError as error:
            fix = "Check that its disk is working and not full."
            raise StoreError(f"SQLite cannot flush {self._log}: {error.strerror}. {fix}") from error


@threaded(1)
def _fsync(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.fsync(file.fileno())
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            import fcntl

            with suppress(OSError):  # not every file system has it
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)
