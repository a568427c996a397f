"""The store and the inbox on Redis, which any number of machines may share."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from agent_core.conversation import Check
from agent_core.settings import Settings, SetupError
from agent_core.store.group_commit import GroupCommit
from agent_core.store.protocols import FORMAT, NewerFormat, StoreError
from agent_core.store.redis.fsync import wait_for_disk
from agent_core.store.redis.inbox import RedisInbox
from agent_core.store.redis.script_runner import ScriptRunner
from agent_core.store.redis.server import Durability, connect, durability_of, inspect
from agent_core.store.redis.store import RedisStore

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_redis(settings: Settings) -> AsyncIterator[tuple[RedisStore, RedisInbox]]:
    async with connect(settings) as client, ScriptRunner(client, settings) as runner:
        try:
            found = int(await runner.call("format", FORMAT))
        except StoreError as error:
            raise SetupError(str(error)) from None
        if found > FORMAT:
            raise NewerFormat("Redis", found)
        for check in await inspect(client):
            if not check.ok:
                log.warning(check.detail)
        disk = GroupCommit(partial(wait_for_disk, client, settings))
        must_wait = await durability_of(client) is Durability.ON_REQUEST
        try:
            yield RedisStore(runner), RedisInbox(runner, settings.lease_seconds, disk if must_wait else None)
        finally:
            await disk.close()


async def check_redis(settings: Settings) -> list[Check]:
    async with connect(settings) as client:
        return await inspect(client)
