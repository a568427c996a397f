"""The `Store` on Redis. store.lua implements each operation."""

import re
import time
from collections.abc import AsyncIterator, Mapping

from agent_core.store.redis.script_runner import ScriptRunner, milliseconds


class RedisStore:
    def __init__(self, runner: ScriptRunner) -> None:
        self._call = runner.call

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

    async def add_all(self, key: str, amounts: Mapping[str, int], lifetime: float) -> dict[str, int]:
        totals = await self._call("add_all", key, _as_text(amounts), milliseconds(lifetime))
        return {field: int(totals[field]) for field in amounts}

    async def contribute(self, key: str, ledger: str, name: str, amounts: Mapping[str, int], lifetime: float) -> None:
        await self._call("contribute", key, ledger, name, _as_text(amounts), milliseconds(lifetime))

    async def page(self, key: str, cursor: str = "") -> tuple[dict[str, str], str]:
        cursor, found = await self._call("page", key, cursor or "0")
        flat = list(found)
        return dict(zip(flat[::2], flat[1::2], strict=True)), "" if cursor == "0" else cursor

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


def _as_text(amounts: Mapping[str, int]) -> dict[str, str]:
    """Amounts are sent as text, since Lua would round a large number."""
    return {field: str(amount) for field, amount in amounts.items()}
