"""Keeping the store in step with the library, which may be another database and may differ between workers."""

import asyncio
import logging
import math
import time
from collections.abc import Collection, Iterable

from agent_core.conversation import Observation, TraceStep
from agent_core.features.library.tools import NAMES, handles_in
from agent_core.retrieval import Library, LibraryError, Scope
from agent_core.retrieval.listing import ORIGINS, Listing, passage_at
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.idempotency import ONCE
from agent_core.runtime.records.kinds import HOUR, RETENTION, Kind, Records
from agent_core.runtime.records.origins import USES, record_uses
from agent_core.runtime.records.revisions import Revision, revise
from agent_core.runtime.records.threads import memory_threads

log = logging.getLogger(__name__)

# Each field is named by a collection, and holds the id of a library that has it.
COLLECTIONS = Kind("collections", str, RETENTION, "The names of the library's collections", None)
_UNTRACED = f"{ORIGINS}untraced:"  # and a source's title
POLL_SECONDS = 5
REST_SECONDS = 55  # between passes, since each walks the store and a long sync changes the library all the time


async def keep_following(records: Records, library: Library) -> None:
    """Runs until it is cancelled."""
    changes, followed_at = None, -math.inf
    while True:
        try:
            listing = await library.listing()
            if listing.id and (listing.changes != changes or time.monotonic() > followed_at + HOUR):
                is_busy = time.monotonic() < followed_at + REST_SECONDS and changes is not None
                await follow(records, library)
                changes, followed_at = listing.changes, time.monotonic()
                await asyncio.sleep(REST_SECONDS if is_busy else 0)
        except LibraryError as error:
            log.debug("The store could not be compared with the library. %s", error)
        await asyncio.sleep(POLL_SECONDS)


async def follow(records: Records, library: Library) -> None:
    """Share the names of the collections, and take every passage that has gone out of memory and stored traces."""
    listing = await library.listing()
    await _share_collections(records, listing)
    await _trace_older_answers(records)
    traced, untraced = await records.all(USES, listing.origins), await records.all(USES, _UNTRACED)
    known = tuple(f"({name}/" for name in listing.known_names)  # the others may be of another machine's library
    untraced = [record for record in untraced if any(name in record.parts[0] for name in known)]
    used = {record.parts[0]: record for record in (*traced, *untraced)}
    held = await passages_held(library, used, listing.everything)
    await revise(records, *(Revision(origin) for origin in used if origin not in held))
    for record in used.values():  # a passage that is often cited would otherwise keep its old uses for ever
        uses, oldest = await record.read(), time.time() - record.lifetime
        await record.remove(*(name for name, at in uses.items() if at < oldest))
        await asyncio.sleep(0)  # SQLite answers without letting turns run


async def passages_held(library: Library, origins: Collection[str], scope: Scope) -> set[str]:
    """Those of the library's origins that are still there and in the scope. Raises `LibraryError`."""
    untraced = {origin for origin in origins if origin.startswith(_UNTRACED)}
    traced = {*origins} - untraced
    held = await library.held(map(passage_at, traced), scope)
    endings = tuple(f"({handle})" for handle in await handles_in(library, scope)) if untraced else ()
    return {each for each in traced if passage_at(each) in held} | {each for each in untraced if each.endswith(endings)}


def untraced_in(steps: Iterable[TraceStep]) -> list[str]:
    """Origins for the passages that release 0.2.0 stored without one. Their titles end with their documents' names."""
    results = [step for step in steps if isinstance(step, Observation) and step.tool in NAMES]
    return [_UNTRACED + source.title for result in results for source in result.sources if not source.origin]


async def _trace_older_answers(records: Records) -> None:
    """Note, once, which answers of that release drew on which documents."""
    done = records.of(ONCE, "library")
    if await done.get("traced") is not None:
        return
    for record in await records.all(ANSWERS):
        for kept in (await record.read('_library"')).values():
            threads = [thread.key for thread in memory_threads(kept.message)]
            await record_uses(records, kept.message.turn, threads, untraced_in(kept.trace))
        await asyncio.sleep(0)
    await done.claim("traced", "")


async def _share_collections(records: Records, listing: Listing) -> None:
    record = records.of(COLLECTIONS)
    noted = await record.read()
    await record.remove(*(name for name, id in noted.items() if id == listing.id and name not in listing.names))
    if listing.filled:
        await record.put(dict.fromkeys(listing.filled, listing.id))


class MissingCollections:
    """The collections that another worker's library has, or that this one's had before its disk was wiped."""

    def __init__(self, records: Records) -> None:
        self._record = records.of(COLLECTIONS)
        self._noted: dict[str, str] = {}
        self._read_at = -math.inf
        self._reported: list[str] = []

    async def of(self, listing: Listing) -> list[str]:
        """It tells the operator when they change."""
        if time.monotonic() > self._read_at + POLL_SECONDS:
            self._noted, self._read_at = await self._record.read(), time.monotonic()
        missing = sorted(name for name, id in self._noted.items() if id != listing.id and name not in listing.names)
        if missing and missing != self._reported:
            log.error("%s", about_missing(missing))
        self._reported = missing
        return missing


def about_missing(names: list[str]) -> str:
    return (
        f"This machine's library lacks {', '.join(names)}, which another library on the same store has or had. "
        "Give every worker the same FOOTNOTE_LIBRARY_URL, or add the collections here again. "
        "For one that is no longer wanted, run `footnote library remove NAME`."
    )
