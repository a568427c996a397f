"""Putting SQLite's commits on disk, off the event loop.

With `synchronous = NORMAL`, a commit is written to the write-ahead log but not flushed. `FULL` would flush each one
while the event loop stood still, so the log is flushed from a thread instead. SQLite flushes its own checkpoints.
"""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from agent_core.offload import in_background, threaded
from agent_core.store.group_commit import GroupFlush
from agent_core.store.protocols import StoreError

log = logging.getLogger(__name__)

TRAILING_SECONDS = 0.1  # how long a commit that nobody waits for may stay off the disk


class Disk:
    def __init__(self, database: Path) -> None:
        # Only the log may be opened here: closing the database's own file would drop SQLite's locks on it.
        self._log = Path(f"{database.resolve()}-wal")
        self._group = GroupFlush(self._flush)
        self._trailing: asyncio.Task[None] | None = None
        self._is_behind = False

    async def flush(self) -> None:
        """Return once every commit so far is on disk. Raises `StoreError`."""
        await self._group.wait()

    def flush_soon(self) -> None:
        self._is_behind = True
        if not self._trailing or self._trailing.done():
            self._trailing = in_background(self._trail())

    async def close(self) -> None:
        if self._trailing:
            self._trailing.cancel()
        await self._flush_rest()
        await self._group.close()

    async def _trail(self) -> None:
        while self._is_behind:
            await asyncio.sleep(TRAILING_SECONDS)
            await self._flush_rest()

    async def _flush_rest(self) -> None:
        try:
            if self._is_behind:
                await self.flush()
        except StoreError as error:
            log.warning("%s", error)

    async def _flush(self) -> None:
        self._is_behind = False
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
