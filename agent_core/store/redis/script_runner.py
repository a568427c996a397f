"""Runs the operations of the Lua script on Redis. Concurrent calls are batched into one run of the script."""

import asyncio
import json
import logging
import math
import secrets
import time
from collections import deque
from importlib.resources import files
from itertools import count
from typing import Any, Self

import redis
from redis.asyncio import Redis

from agent_core.settings import Settings
from agent_core.store.protocols import StoreError
from agent_core.store.redis.server import explain

log = logging.getLogger(__name__)

PREFIX = "{footnote}:"  # the braces keep every key in one slot, as a script needs on a sharded host
RETRY_SECONDS = 5.0  # long enough for Redis to restart
_BATCH = 500  # Redis does nothing else while a script runs
_SCRIPT = ("prelude.lua", "store.lua", "inbox.lua", "batch.lua")


def milliseconds(seconds: float) -> str:
    """Convert to milliseconds as text, since Lua would write a large number with an exponent."""
    return str(math.ceil(seconds * 1000))


class ScriptRunner:
    """Calls take effect in the order in which they were made, and once each even if they are sent again."""

    def __init__(self, client: Redis, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._script = client.register_script(
            "".join(files(__package__).joinpath(name).read_text() for name in _SCRIPT)
        )
        self._name = secrets.token_hex(8)
        self._numbers = count(1)
        self._calls: deque[tuple[str, asyncio.Future[Any]]] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._reached = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        while self._sender:
            await self._sender

    def call(self, operation: str, *arguments: object) -> asyncio.Future[Any]:
        """Queue one of the script's operations. Awaiting the result may raise `StoreError`."""
        result = asyncio.get_running_loop().create_future()
        self._calls.append((json.dumps([operation, *arguments], ensure_ascii=False), result))
        self._sender = self._sender or asyncio.create_task(self._send_all())
        return result

    async def watch(self, streams: dict[Any, Any], seconds: float) -> bool | None:
        """Wait for an entry after the given id in any stream, and say whether one came. None if Redis failed."""
        try:
            return bool(await self._client.xread(streams, count=1, block=int(milliseconds(seconds))))
        except redis.RedisError:
            await asyncio.sleep(seconds)  # the next call finds the failure and explains it
            return None
        finally:
            # The client sends under `wait_for`, which in Python 3.11 drops a cancellation that comes as it finishes.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError

    async def _send_all(self) -> None:
        try:
            while self._calls:
                batch = [self._calls.popleft() for _ in range(min(_BATCH, len(self._calls)))]
                try:
                    replies = await self._send(f"[{','.join(call for call, _ in batch)}]")
                except Exception as error:  # whatever it is, callers must not wait for ever
                    batch += self._calls
                    self._calls.clear()
                    replies = [{"error": error}] * len(batch)
                for (_, result), reply in zip(batch, replies, strict=True):
                    if result.cancelled():
                        continue
                    if "error" in reply:
                        result.set_exception(StoreError(explain(reply["error"], self._settings)))
                    else:
                        result.set_result(reply.get("value"))
        finally:
            self._sender = None

    async def _send(self, calls: str) -> Any:
        arguments = (self._name, next(self._numbers), calls)
        deadline = time.monotonic() + RETRY_SECONDS
        for attempt in count():
            try:
                replies = await self._script([PREFIX], arguments)
                break
            except (redis.ConnectionError, redis.TimeoutError) as error:
                # Retry at least once, even past the deadline: this process may have been the one that paused.
                if not self._reached or (attempt and time.monotonic() > deadline):
                    raise
                if attempt == 1:
                    log.warning("%s Trying again.", explain(error, self._settings))
                await asyncio.sleep(min(0.05 * attempt, 0.25))
        if attempt > 1:
            log.info("Redis is back.")
        self._reached = True
        return json.loads(replies)
