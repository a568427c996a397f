"""A worker's exclusive hold on one turn, which it must keep renewing, and the way to stop that turn."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from agent_core.conversation import TurnLost
from agent_core.store import Ticket


class Lease:
    def __init__(self, ticket: Ticket, safe_until: float, renew: Callable[["Lease"], Awaitable[None]]) -> None:
        self.ticket = ticket
        self.safe_until = safe_until  # on the monotonic clock, which runs on while a process is frozen
        self.lost = False
        self.stopped = False
        self._renew = renew
        self._scope: asyncio.Timeout | None = None

    async def confirm(self) -> None:
        """Raise `TurnLost` if another worker may have taken this turn. It calls the store only near the lease's end."""
        while not self.lost and time.monotonic() >= self.safe_until:
            await self._renew(self)
        if self.lost:
            raise TurnLost

    def stop(self) -> None:
        if self._scope and not self.stopped:
            self.stopped = True
            self._scope.reschedule(0)

    def ignore_stop(self) -> None:
        """Call this once the answer is whole. From then on, `stop` has no effect."""
        if self._scope:
            self._scope.reschedule(None)
        self._scope, self.stopped = None, False

    @asynccontextmanager
    async def stoppable(self) -> AsyncIterator[None]:
        """A block that `stop` ends early. `stopped` then says so."""
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if not self.stopped:
                raise
        finally:
            self._scope = None
