"""Follows the library's change log, and queues the answers whose quotations have gone. It calls no model.

Every step can be done twice, so any process may follow the log, and one that is killed loses nothing.
"""

import asyncio
import time
from dataclasses import replace

from agent_core.features.library.rechecks.documents import Documents
from agent_core.features.library.rechecks.records import DUE, POSITION, QUOTED_BY, WITHDRAWN, Due
from agent_core.retrieval.index.changes import document_key
from agent_core.runtime.records.kinds import Records
from agent_core.runtime.records.watches import Watch, WatchedClaim, find_watch, update_watch

_PAGE = 200


async def index_watch(records: Records, watch: Watch) -> None:
    for key in {document_key(claim.collection, claim.document) for claim in watch.claims}:
        await records.of(QUOTED_BY, key).put({watch.turn: watch.at})


async def has_changes(records: Records, documents: Documents) -> bool:
    position = await records.of(POSITION, documents.listing.id).get("after")
    return bool(await documents.changes_after(position or 0, 1))


async def follow_changes(records: Records, documents: Documents) -> None:
    """Sift the answers that quoted a document which has changed since the last call. No other answer is read."""
    record = records.of(POSITION, documents.listing.id)
    position = await record.get("after") or 0
    while changes := await documents.changes_after(position, _PAGE):
        position = changes[-1][0]
        for _, key in changes:
            async for turns in records.of(QUOTED_BY, key).pages():
                for turn in turns:
                    await sift(records, documents, turn)
            await asyncio.sleep(0)  # SQLite answers without letting turns run
        await record.put({"after": position})


async def sift(records: Records, documents: Documents, turn: str) -> None:
    """Look for an answer's quotations in their documents, and queue it if one is missing."""
    if not (watch := await find_watch(records, turn)):
        return
    compared = [(claim, await documents.if_unaffected(claim)) for claim in watch.claims]
    if (claims := tuple(after or before for before, after in compared)) != watch.claims:
        await update_watch(records, watch, replace(watch, claims=claims))
    if affected := [before for before, after in compared if not after]:
        due = Due(turn, watch.at, time.time(), tuple(sorted({claim.collection for claim in affected})))
        await records.of(DUE, documents.listing.id, watch.platform).put({turn: due})
        if any([await _is_withdrawn(documents, claim) for claim in affected]):
            await records.of(WITHDRAWN, documents.listing.id).put({turn: due})


async def erase_withdrawn(records: Records, documents: Documents) -> None:
    """Erase the words of the claims whose documents have left the library, and were not just moved.

    Marking such an answer needs none of them, and it may have to wait for the daily cap.
    """
    record = records.of(WITHDRAWN, documents.listing.id)
    if not (waiting := await record.read()):
        return
    being_synced = await documents.being_synced()
    for due in waiting.values():
        if due.has_settled(being_synced) and await _erase(records, documents, due.turn):
            await record.remove(due.turn)


async def _erase(records: Records, documents: Documents, turn: str) -> bool:
    if not (watch := await find_watch(records, turn)):
        return True
    gone = {
        claim.text
        for claim in watch.claims
        if await _is_withdrawn(documents, claim) and not await documents.elsewhere(claim)
    }
    claims = [replace(claim, text="", quotation="") if claim.text in gone else claim for claim in watch.claims]
    return await update_watch(records, watch, replace(watch, claims=tuple(claims)))


async def _is_withdrawn(documents: Documents, claim: WatchedClaim) -> bool:
    is_missing = bool(claim.text) and not (await documents.state_of(claim)).fingerprint
    return is_missing and not await documents.if_unaffected(claim)


async def prune_index(records: Records) -> None:
    """A document that is often quoted would otherwise keep the ids of its old answers for ever."""
    for record in await records.all(QUOTED_BY):
        async for turns in record.pages():
            await record.remove(*(turn for turn, at in turns.items() if at < time.time() - record.lifetime))
        await asyncio.sleep(0)
