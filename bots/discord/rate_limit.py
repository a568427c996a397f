"""Tracks Discord's rate limits from its responses, and gives final answers priority over drafts."""

import asyncio
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from time import monotonic

from agent_core.conversation import PlatformBusy

_CALLS_A_SECOND = 50
_DRAFTS_BELOW = 20  # drafts stop at this many calls a second; the rest are for final answers, of any worker
_PACED_SECONDS = 5
_LONGEST_WAIT = 5


class Priority(Enum):
    """What a call does when the rate limit is near."""

    DRAFT = auto()  # is sent only if there is room to spare
    NO_WAIT = auto()  # is needed sooner or later, so it takes any room that there is, but does not wait
    FINAL = auto()  # waits for room


@dataclass(slots=True)
class _Bucket:
    size: int
    left: int
    window: float
    refill_at: float


class RateLimiter:
    """Until Discord sends a 429, only drafts are held to the global limit, since an application's may be higher."""

    def __init__(self) -> None:
        self._buckets: dict[str, _Bucket] = {}
        self._recent: deque[float] = deque(maxlen=_CALLS_A_SECOND)
        self._queue = asyncio.Lock()
        self._blocked_until = self._paced_until = self._sweep_at = 0.0

    async def admit(self, route: str, priority: Priority, counted: bool) -> None:
        """Return when a call may go, or raise `PlatformBusy`. A `counted` call falls under the global limit."""
        if priority is not Priority.FINAL and counted and not self.has_room(priority):
            raise PlatformBusy("Discord's global rate limit is near", 1)
        while wait := self._take(route, keep=1 if priority is Priority.DRAFT else 0):
            if priority is not Priority.FINAL or wait > _LONGEST_WAIT:
                raise PlatformBusy("Discord is limiting calls to this channel", wait)
            await asyncio.sleep(wait)
        if counted:
            await self._take_global()

    def note(self, route: str, headers: Mapping[str, str]) -> None:
        """Learn a route's limit from a response's headers."""
        if "X-RateLimit-Reset-After" in headers:
            size, left = int(headers.get("X-RateLimit-Limit", 1)), int(headers.get("X-RateLimit-Remaining", 0))
            self._set(route, size, left, float(headers["X-RateLimit-Reset-After"]))

    def block(self, route: str | None, seconds: float) -> None:
        """Obey a 429 for one route, or for all."""
        if route:
            self._set(route, self._buckets[route].size if route in self._buckets else 1, 0, seconds)
        else:
            # Many calls that retried at once would earn enough 429s for a ban, so for a while they queue.
            self._blocked_until = monotonic() + seconds
            self._paced_until = self._blocked_until + _PACED_SECONDS
            self._recent.clear()

    def _set(self, route: str, size: int, left: int, seconds: float) -> None:
        now = monotonic()
        if now > self._sweep_at:
            self._buckets = {name: bucket for name, bucket in self._buckets.items() if bucket.refill_at > now}
            self._sweep_at = now + 60
        self._buckets[route] = _Bucket(size, left, seconds, now + seconds)

    def _take(self, route: str, keep: int) -> float:
        """Use one of a route's calls and return 0 or, if no more than `keep` are left, return the seconds to wait."""
        if not (bucket := self._buckets.get(route)):
            return 0
        now = monotonic()
        if now >= bucket.refill_at:
            bucket.left, bucket.refill_at = bucket.size, now + bucket.window
        elif bucket.left <= keep:
            return bucket.refill_at - now
        bucket.left -= 1
        return 0

    def has_room(self, priority: Priority) -> bool:
        if monotonic() < self._paced_until:
            return priority is Priority.NO_WAIT and not self._queue.locked() and self._global_wait() <= 0
        return (
            priority is Priority.NO_WAIT
            or len(self._recent) < _DRAFTS_BELOW
            or self._recent[-_DRAFTS_BELOW] < monotonic() - 1
        )

    def _global_wait(self) -> float:
        next_slot = self._recent[0] + 1 if len(self._recent) == _CALLS_A_SECOND else 0
        return max(self._blocked_until, next_slot) - monotonic()

    async def _take_global(self) -> None:
        if monotonic() < self._paced_until:
            async with self._queue:
                while (wait := self._global_wait()) > 0:
                    if wait > _LONGEST_WAIT:
                        raise PlatformBusy("Discord is limiting all calls", wait)
                    self._paced_until = monotonic() + wait + _PACED_SECONDS
                    await asyncio.sleep(wait)
        self._recent.append(monotonic())
