"""Joining the two events that Slack sends for a mention, since only one of them may carry the token for searching."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from agent_core.conversation import Message
from bots.slack.events import action_token

PATIENCE = 1.0  # seconds; an event must be acknowledged within three
_MOST_KEPT = 2000


class Mentions:
    """The core keeps the first copy of a message, so a copy without the token waits a moment for the other."""

    def __init__(self) -> None:
        self._second_routes: dict[str, asyncio.Future[str]] = {}  # by version, once the first has come
        self._threads: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def completed(self, message: Message) -> Message:
        """The message, with the token of either copy. Those of one thread are returned in the order given."""
        second = self._pair(message) if message.mentioned and not (message.direct or message.deleted) else None
        async with self._threads.setdefault(message.thread.key, asyncio.Lock()):
            if second and not action_token(message):
                with suppress(TimeoutError):
                    async with asyncio.timeout(PATIENCE):
                        return replace(message, route=await asyncio.shield(second))
            return message

    def _pair(self, message: Message) -> asyncio.Future[str] | None:
        """For the first copy of a mention, the route that the second will bring."""
        if second := self._second_routes.get(message.version):
            if not second.done():
                second.set_result(message.route)
            return None
        if len(self._second_routes) >= _MOST_KEPT:
            del self._second_routes[next(iter(self._second_routes))]
        second = self._second_routes[message.version] = asyncio.get_running_loop().create_future()
        return second
