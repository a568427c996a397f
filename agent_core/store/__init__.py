"""Persistent storage: the key-value `Store` and the `Inbox` of messages, on Redis if `REDIS_URL` is set, or SQLite."""

from contextlib import AbstractAsyncContextManager

from agent_core.conversation import Check
from agent_core.settings import Settings, SetupError
from agent_core.store.protocols import Admission, Inbox, PortableInbox, PortableStore, Store, StoreError, Ticket
from agent_core.store.sqlite import database_path, open_sqlite

__all__ = ["Admission", "Inbox", "Store", "StoreError", "Ticket", "check_storage", "open_storage"]


def open_storage(settings: Settings) -> AbstractAsyncContextManager[tuple[PortableStore, PortableInbox]]:
    """The store, and one worker's inbox. Entering raises `SetupError` if they cannot be used."""
    if settings.redis_url:
        from agent_core.store.redis import open_redis

        return open_redis(settings)
    return open_sqlite(settings)


async def check_storage(settings: Settings) -> list[Check]:
    """For `footnote doctor`: try a write, and look for any configuration that could lose questions."""
    try:
        async with open_storage(settings) as (store, inbox):
            await store.put("doctor", {"written": "yes"}, lifetime=1)
            waiting = f"messages waiting: {await inbox.waiting()}"
        if not settings.redis_url:
            return [Check("Store", True, f"SQLite in {database_path(settings)}; {waiting}")]
        from agent_core.store.redis import check_redis

        return [Check("Store", True, f"Redis; {waiting}"), *await check_redis(settings)]
    except (SetupError, StoreError) as error:
        return [Check("Store", False, str(error))]
