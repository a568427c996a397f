"""What every writer to the index shares: threads of its own, and locks that hold across processes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import ParamSpec, TypeVar

from agent_core.offload import threaded
from agent_core.retrieval.index import Index

P = ParamSpec("P")
R = TypeVar("R")


@threaded(2)
def blocking(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Run a blocking call on the sync's own threads, so that it never delays a search."""
    return function(*args, **kwargs)


@asynccontextmanager
async def locked(index: Index, name: str, on_wait: Callable[[], None] | None) -> AsyncIterator[bool]:
    """Take the lock of this name. If another process holds it, wait for it, or yield False if there is no `on_wait`."""
    while not (release := await blocking(index.try_lock, name)) and on_wait:
        on_wait()
        await asyncio.sleep(0.5)
    try:
        yield bool(release)
    finally:
        if release:
            await blocking(release)
