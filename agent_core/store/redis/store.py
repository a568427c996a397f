"""Records on Redis. Each operation is written out in store.lua."""

import re
import time
from collections.abc import AsyncIterator, Mapping

from agent_core.store.redis.link import Link, milliseconds


class RedisStore:
    def __init__(self, link: Link) -> None:
        self._call = link.call

    async def get(self, key: str, field: str) -> str | None:
        value: str | None = await self._call("get", key, field)
        return value

    async def read(self, key: str) -> dict[str, str]:
        flat = list(await self._call("read", key))
        return dict(zip(flat[::2], flat[1::2], strict=True))

    async def put(self, key: str, fields: Mapping[str, str], lifetime: float) -> None:
        await self._call("put", key, dict(fields), milliseconds(lifetime))

    async def claim(self, key: str, field: str, value: str, lifetime: float) -> bool:
        return bool(await self._call("claim", key, field, value, milliseconds(lifetime)))

    async def add(self, key: str, field: str, amount: int, lifetime: float) -> int:
        return int(await self._call("add", key, field, str(amount), milliseconds(lifetime)))

    async def remove(self, key: str, *fields: str) -> int:
        return int(await self._call("remove", key, fields))

    async def delete(self, *keys: str) -> None:
        await self._call("delete", keys)

    async def keys(self, prefix: str) -> AsyncIterator[str]:
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", prefix) + "*"
        found: set[str] = set()  # a scan may give a key twice
        cursor = None
        while cursor != "0":
            cursor, page = await self._call("scan", cursor or "0", pattern)
            for key in set(page) - found:
                found.add(key)
                yield key

    async def expiry(self, key: str) -> float:
        return time.time() + int(await self._call("lifetime", key)) / 1000
