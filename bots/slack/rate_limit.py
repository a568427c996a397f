"""Counts this process's calls against Slack's rate limits.

Drafts keep within the documented limits, and reserve the calls that will be needed to finish them. Final answers go out
at once, since Slack allows bursts, and queue only after Slack has refused one.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

_PER_MINUTE = {
    "agents.sessions.setStatus": 50,
    "assistant.search.context": 10,
    "chat.delete": 50,
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "chat.update": 50,
    "conversations.history": 50,
    "conversations.info": 50,
    "conversations.list": 20,
    "conversations.open": 50,
    "conversations.replies": 50,
    "usergroups.users.list": 20,
    "users.conversations": 50,
    "users.list": 20,
}
_MARGIN = 0.05  # calls do not reach Slack as evenly spaced as they leave


class RateLimit:
    """One limit of `calls` calls in `seconds` seconds, and the recent calls that count against it."""

    def __init__(self, calls: int, seconds: float) -> None:
        self.held = 0  # calls that are reserved for finishing the drafts on screen
        self._calls = calls
        self._seconds = seconds + _MARGIN
        self._spent: deque[float] = deque(maxlen=calls)
        self._paused_until = self._paced_until = self._off_until = float("-inf")
        self._pacing_seconds = 0.0
        self._queue = asyncio.Lock()
        self._queued = 0

    @property
    def pause(self) -> float:
        """The seconds that are left of the wait that Slack asked for."""
        return max(self._paused_until - monotonic(), 0)

    @property
    def congested(self) -> bool:
        return self._queued > 0 or self.pause > 0

    @property
    def spare(self) -> int:
        """How many calls drafts may make now."""
        now = monotonic()
        if self.congested or now < self._off_until:
            return 0
        while self._spent and self._spent[0] <= now - self._seconds:
            self._spent.popleft()
        return self._calls - len(self._spent) - self.held

    async def wait_until_half_free(self) -> None:
        """For background work: sleep until a call would still leave half of the limit for everything else."""
        half = self._calls // 2
        while True:
            busy = self._spent[-half] + self._seconds - monotonic() if len(self._spent) >= half else 0
            if (wait := max(busy, self.pause)) <= 0:
                return
            await asyncio.sleep(wait)

    def spend(self) -> None:
        self._spent.append(monotonic())

    def refused(self, retry_after: float) -> None:
        """Note a 429: pause for as long as Slack asks, then keep to the documented pace for a time.

        That time doubles, up to 30 seconds, whenever Slack refuses again during it or soon after it.
        """
        now = monotonic()
        if now >= self._paused_until:
            self._pacing_seconds = min(2 * self._pacing_seconds, 30) if now < self._paced_until + 2 else 1
        self._paused_until = max(self._paused_until, now + retry_after)
        self._paced_until = self._paused_until + self._pacing_seconds
        self._spent.clear()

    def switch_off(self, seconds: float) -> None:
        """Allow drafts no calls for a while, because the workspace lacks this method's feature."""
        self._off_until = monotonic() + seconds

    @asynccontextmanager
    async def queue(self) -> AsyncIterator[None]:
        self._queued += 1
        try:
            async with self._queue:
                yield
        finally:
            self._queued -= 1

    async def wait(self) -> None:
        """Sleep until the head of the queue may call."""
        ready = self._paused_until
        if len(self._spent) == self._calls and monotonic() < self._paced_until:
            ready = max(ready, self._spent[0] + self._seconds)
        await asyncio.sleep(ready - monotonic())


class RateLimits:
    """A `RateLimit` for each API method. `chat.postMessage` has one for each channel instead."""

    def __init__(self) -> None:
        self._methods: dict[str, RateLimit] = {}
        self._channels: dict[str, RateLimit] = {}
        self._sweep_at = 1000

    def of(self, method: str, channel: str = "") -> RateLimit:
        if method != "chat.postMessage":
            if method not in self._methods:
                self._methods[method] = RateLimit(_PER_MINUTE.get(method, 100), 60)
            return self._methods[method]
        if channel not in self._channels:
            if len(self._channels) >= self._sweep_at:
                self._channels = {
                    name: rate_limit for name, rate_limit in self._channels.items() if not rate_limit.spare
                }
                self._sweep_at = 1000 + 2 * len(self._channels)
            self._channels[channel] = RateLimit(1, 1)
        return self._channels[channel]


class Reservation:
    """The calls that one reply has reserved, so that it can finish a draft that it starts."""

    def __init__(self, rate_limits: RateLimits) -> None:
        self._rate_limits = rate_limits
        self._held: set[str] = set()

    def hold(self, *methods: str) -> bool:
        """Reserve one call of each method, and return True. If any has none to spare, reserve nothing."""
        wanted = set(methods) - self._held
        if not all(self._rate_limits.of(method).spare > 0 for method in wanted):
            return False
        for method in wanted:
            self._rate_limits.of(method).held += 1
        self._held |= wanted
        return True

    def release(self) -> None:
        while self._held:
            self._rate_limits.of(self._held.pop()).held -= 1
