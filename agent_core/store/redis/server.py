"""Connects to Redis, checks its configuration, and explains its errors to the operator."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import Enum

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from agent_core.conversation import Check
from agent_core.settings import Settings, SetupError

SOCKET_SECONDS = 3.0
OLDEST_VERSION = (6, 2)

_FIXES = {
    "certificate.verify.failed": (
        "If its certificate is self-signed, as on Heroku, set FOOTNOTE_REDIS_VERIFY=off to accept any, "
        "or end REDIS_URL with `?ssl_ca_certs=FILE` to trust that one."
    ),
    "MovedError|AskError|ClusterDown": "It is a Redis Cluster, which Footnote cannot use: switch cluster mode off.",
    "password|authenticat|wrongpass": "Correct the user and password in REDIS_URL.",
    "permission|noperm": "Let its user run scripts and all data commands on the keys `{footnote}:*`.",
    "maxmemory": "It is full: raise its `maxmemory`, or lower FOOTNOTE_RETENTION_DAYS.",
    "misconf": "It cannot save: free some space on its disk.",
    "read.?only": "It is a replica: point REDIS_URL at the primary.",
    "db index": "Correct the number at the end of REDIS_URL.",
}
_UNREACHABLE = "Check that it is running, and that REDIS_URL is right: `rediss://` with TLS, `redis://` without."


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Redis]:
    url = settings.redis_url.get_secret_value() if settings.redis_url else ""
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            **({"ssl_cert_reqs": "none"} if url.startswith("rediss:") and not settings.redis_verify else {}),
            protocol=2,
            decode_responses=True,
            encoding_errors="replace",
            socket_timeout=SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
        )
        pool.connection_class(**pool.connection_kwargs)  # tries the URL's options, and connects to nothing
    except (ValueError, TypeError, RedisError):
        # The library's own words may quote the password.
        raise SetupError("REDIS_URL is not valid. Check its port, and the spelling of any option.") from None
    async with Redis.from_pool(pool) as client:
        yield client


def explain(failure: object, settings: Settings) -> str:
    """Describe a failure and its fix, with the password redacted."""
    cause = str(failure).rstrip(".") or type(failure).__name__
    fix = next(
        (fix for sign, fix in _FIXES.items() if re.search(sign, f"{type(failure).__name__} {cause}", re.I)),
        _UNREACHABLE,
    )
    return f"Redis failed: {settings.redact(cause)}. {fix}"


class Durability(Enum):
    """Whether a write can be known to be on disk. Each value is what `doctor` says."""

    ALWAYS = "each write is on disk before Redis confirms it"
    ON_REQUEST = "each question waits for the disk, for a second or two; `appendfsync always` would spare that"
    UNKNOWN = "it does not say when it writes to disk; ask its host for `appendfsync always`"
    LATE = (
        "Redis confirms a write before it is on disk, so a power cut loses recent questions. Set `appendfsync always`."
    )


async def durability_of(client: Redis) -> Durability:
    policy = None
    with suppress(RedisError):  # many hosts forbid CONFIG
        policy = (await client.config_get("appendfsync")).get("appendfsync")
    if policy == "always":
        return Durability.ALWAYS
    if policy != "no":
        with suppress(RedisError):  # it needs Redis 7.2 and an append-only file
            await client.waitaof(1, 0, 1)
            return Durability.ON_REQUEST
    return Durability.LATE if policy else Durability.UNKNOWN


async def inspect(client: Redis) -> list[Check]:
    """Whether the server is set up to keep every question. Raises `SetupError` if it is too old."""
    try:
        facts = await client.info()
    except RedisError:  # some hosts forbid INFO
        return []
    version = tuple(map(int, re.findall(r"\d+", str(facts.get("redis_version", "")))))
    if version and version < OLDEST_VERSION:
        raise SetupError(f"Redis {facts['redis_version']} is too old. Footnote needs 6.2 or later, or Valkey.")
    evicts = bool(facts.get("maxmemory")) and facts.get("maxmemory_policy", "noeviction") != "noeviction"
    forgets = facts.get("aof_enabled") == 0
    eviction = "Redis evicts keys when it is full, which loses questions. Set `maxmemory-policy noeviction`."
    persistence = (
        "Redis has no append-only file, so a crash loses recent questions. "
        "Set `appendonly yes` and `appendfsync always`."
    )
    if not forgets:
        durability = await durability_of(client)
        forgets, persistence = durability is Durability.LATE, durability.value
    return [
        Check("Redis eviction", not evicts, eviction if evicts else "it evicts nothing"),
        Check("Redis persistence", not forgets, persistence),
    ]
