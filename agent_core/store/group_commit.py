"""Group commit: many callers wait for the disk, and share each flush."""

import asyncio
from collections.abc import Awaitable, Callable

from agent_core.store.protocols import StoreError


class GroupCommit:
    """Runs one flush at a time. Callers that arrive during a flush all wait for the next one."""

    def __init__(self, flush: Callable[[], Awaitable[None]]) -> None:
        self._flush = flush
        self._waiting: list[asyncio.Future[None]] = []
        self._flushing: asyncio.Task[None] | None = None

    async def wait(self) -> None:
        """Return once all that was written before this call is on disk. Raises `StoreError`."""
        self._waiting.append(done := asyncio.get_running_loop().create_future())
        self._flushing = self._flushing or asyncio.create_task(self._flush_all())
        await done

    async def close(self) -> None:
        if self._flushing:
            await asyncio.wait([self._flushing])

    async def _flush_all(self) -> None:
        try:
            while self._waiting:
                group, self._waiting, failure = self._waiting, [], ""
                try:
                    await self._flush()
                except Exception as error:  # whatever it is, callers must not wait for ever
                    failure = str(error) or repr(error)
                for done in (each for each in group if not each.cancelled()):
                    if failure:
                        done.set_exception(StoreError(failure))
                    else:
                        done.set_result(None)
        finally:
            self._flushing = None
