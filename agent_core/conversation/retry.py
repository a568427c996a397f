"""Retries a call while a platform is busy or the store is unavailable."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from agent_core.conversation.platform import NotStored, PlatformBusy

T = TypeVar("T")


async def with_retries(attempt: Callable[[], Awaitable[T]], pauses: Iterable[float]) -> T:
    """Try once more after each pause. The last failure is raised."""
    for pause in pauses:
        with suppress(PlatformBusy, NotStored):
            return await attempt()
        await asyncio.sleep(pause)
    return await attempt()
