"""Keeping the store in step with the library, which may be another database and may differ between workers."""

import asyncio
import logging
import math
import time

from agent_core.features.library.rechecks.changes import erase_withdrawn, follow_changes, prune_index
from agent_core.features.library.rechecks.documents import Documents
from agent_core.retrieval import Library, LibraryError
from agent_core.retrieval.citations import UNTRACED, passages_held, untraced_in
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.idempotency import ONCE
from agent_core.runtime.records.kinds import HOUR, Records
from agent_core.runtime.records.library_collections import share_collections
from agent_core.runtime.records.origins import USES, record_uses
from agent_core.runtime.records.revisions import Revision, revise
from agent_core.runtime.records.threads import memory_threads

log = logging.getLogger(__name__)

POLL_SECONDS = 5
REST_SECONDS = 55  # between passes, since each walks the store and a long sync changes the library all the time


async def keep_consistent(records: Records, library: Library) -> None:
    """Reconcile after each change to the library, and at least every hour, until cancelled."""
    changes, reconciled_at = None, -math.inf
    while True:
        try:
            listing = await library.listing()
            if listing.id and (listing.changes != changes or time.monotonic() > reconciled_at + HOUR):
                is_busy = time.monotonic() < reconciled_at + REST_SECONDS and changes is not None
                await reconcile(records, library)
                changes, reconciled_at = listing.changes, time.monotonic()
                await asyncio.sleep(REST_SECONDS if is_busy else 0)
        except LibraryError as error:
            log.debug("The store could not be compared with the library. %s", error)
        await asyncio.sleep(POLL_SECONDS)


async def reconcile(records: Records, library: Library) -> None:
    """Share the names of the collections, and take every passage that has gone out of memory and stored traces."""
    listing = await library.listing()
    await share_collections(records, listing)
    await _trace_older_answers(records)
    traced, untraced = await records.all(USES, listing.origins), await records.all(USES, UNTRACED)
    known = tuple(f"({name}/" for name in listing.known_names)  # the others may be of another machine's library
    untraced = [record for record in untraced if any(name in record.parts[0] for name in known)]
    used = {record.parts[0]: record for record in (*traced, *untraced)}
    held = await passages_held(library, used, listing.everything)
    await revise(records, *(Revision(origin) for origin in used if origin not in held))
    for record in used.values():  # a passage that is often cited would otherwise keep its old uses for ever
        uses, oldest = await record.read(), time.time() - record.lifetime
        await record.remove(*(name for name, at in uses.items() if at < oldest))
        await asyncio.sleep(0)  # SQLite answers without letting turns run
    if listing.id:  # here too, so that a withdrawn document leaves the watched claims even if no worker is running
        await follow_changes(records, documents := await Documents.of(library))
        await erase_withdrawn(records, documents)
    await prune_index(records)


async def _trace_older_answers(records: Records) -> None:
    """Record, once, which answers from release 0.2.0 drew on which documents."""
    done = records.of(ONCE, "library")
    if await done.get("traced") is not None:
        return
    for record in await records.all(ANSWERS):
        for stored in (await record.read('_library"')).values():
            threads = [thread.key for thread in memory_threads(stored.message)]
            await record_uses(records, stored.message.turn, threads, untraced_in(stored.trace))
        await asyncio.sleep(0)
    await done.claim("traced", "")
