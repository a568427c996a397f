"""A cache for look-ups of channels and people, shared by all the turns of a process.

Every question checks who can read its answer, and Slack allows only 20 to 100 such calls a minute. So a look-up calls
Slack while its method has calls to spare, and uses a recent reply when it has not.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic
from typing import Any

from bots.slack.rate_limit import RateLimit

Payload = dict[str, Any]

RECENT_SECONDS = 60
ROSTER_SECONDS = 300  # for a list of people that takes several calls, which is too slow to read for each question
_RESERVE = 10  # calls of each method that are left for look-ups with no recent reply


class LookupCache:
    def __init__(self) -> None:
        self._replies: dict[str, tuple[float, Payload]] = {}  # each with the time at which it was asked for
        self._running: dict[str, asyncio.Future[Payload]] = {}

    async def get(self, key: str, rate_limit: RateLimit, fetch: Callable[[], Awaitable[Payload]]) -> Payload:
        """Raises whatever `fetch` does. Turns that want the same thing at the same moment share one call."""
        if key in self._replies:
            asked_at, reply = self._replies[key]
            age = monotonic() - asked_at
            if reply.get("is_long") and age < ROSTER_SECONDS:
                return reply
            if rate_limit.spare <= _RESERVE and age < RECENT_SECONDS:
                return reply
        if key not in self._running:
            self._running[key] = asyncio.ensure_future(fetch())
            self._running[key].add_done_callback(partial(self._keep, key, monotonic()))
        return await asyncio.shield(self._running[key])

    def _keep(self, key: str, asked_at: float, call: asyncio.Future[Payload]) -> None:
        del self._running[key]
        self._replies.pop(key, None)
        if not call.cancelled() and not call.exception():
            self._replies[key] = asked_at, call.result()
        while self._replies:
            oldest = next(iter(self._replies))
            if self._replies[oldest][0] > monotonic() - ROSTER_SECONDS:
                break
            del self._replies[oldest]
