"""Cancelling a blocking read from Redis."""

import asyncio

from redis.asyncio import Redis

from agent_core.settings import Settings
from agent_core.store.redis.script_runner import ScriptRunner
from tests.standins.redis_server import RedisServer


async def test_a_watch_ends_at_whichever_step_it_is_cancelled(tmp_path):
    with RedisServer(tmp_path) as server:
        async with Redis.from_url(server.url, socket_timeout=5) as client:
            runner = ScriptRunner(client, Settings())
            for steps in range(12):
                await client.ping()
                watching = asyncio.create_task(runner.watch({"quiet": "$"}, 0.2))
                for _ in range(steps):
                    await asyncio.sleep(0)
                watching.cancel()
                await asyncio.wait([watching])
                assert watching.cancelled(), f"after {steps} steps"
