"""Waits until Redis has flushed its append-only file to disk."""

from redis import RedisError
from redis.asyncio import Redis

from agent_core.settings import Settings
from agent_core.store.protocols import StoreError
from agent_core.store.redis.script_runner import PREFIX
from agent_core.store.redis.server import explain

WAIT_MILLISECONDS = 2000  # less than the socket's time-out
_ATTEMPTS = 3


async def wait_for_disk(client: Redis, settings: Settings) -> None:
    """Return once all earlier writes are on disk, on a server that flushes once a second. Raises `StoreError`.

    WAITAOF blocks its connection, and covers only that connection's writes. So this makes a dummy write on a separate
    connection and waits for that. The file is written in order, so all earlier writes are then on disk too.
    """
    for _ in range(_ATTEMPTS):
        calls = client.pipeline(transaction=False)
        calls.set(f"{PREFIX}flush", "", ex=60)
        calls.waitaof(1, 0, WAIT_MILLISECONDS)
        try:
            _, (flushed, _) = await calls.execute()
        except RedisError as error:
            raise StoreError(explain(error, settings)) from None
        if flushed:
            return
    raise StoreError("Redis is not writing its append-only file to disk. Check its disk, and set `appendfsync always`.")
