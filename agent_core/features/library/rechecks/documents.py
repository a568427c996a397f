"""The library's documents as they are now, for comparing with the quotations of watched claims."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from agent_core.conversation import Source
from agent_core.grounding.quotes import Quotable
from agent_core.offload import threaded
from agent_core.retrieval import Extract, Library
from agent_core.retrieval.index.changes import ChangeLog, DocumentState
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import locked
from agent_core.runtime.records.watches import WatchedClaim

_MOST_KEPT = 8  # documents whose text is kept in memory
_HITS = 10
_SECOND_LOOK_SECONDS = 0.05

# Threads of their own, so that neither a search nor a sync waits for a recheck.
_log_after, _state_of = threaded(1)(ChangeLog.after), threaded(2)(ChangeLog.state_of)
_versions_holding = threaded(2)(ChangeLog.versions_holding)


@dataclass(frozen=True, slots=True)
class DocumentText:
    passages: Sequence[Extract]
    whole: Quotable

    def has(self, quotation: str) -> bool:
        """A table's row is quoted under its header, and other rows may lie between the two."""
        parts = quotation.splitlines() if " | " in quotation else [quotation]
        return bool(self.whole.find(quotation)) or all(map(self.whole.find, parts))


@threaded(1)
def _prepared(passages: Sequence[Extract]) -> DocumentText:
    return DocumentText(passages, Quotable(Source("", "", "\n".join(each.text for each in passages))))


_has = threaded(1)(DocumentText.has)


class Documents:
    """The methods raise `LibraryError`."""

    def __init__(self, library: Library, listing: Listing) -> None:
        self.library, self.listing = library, listing
        self._log = ChangeLog(library.index.transaction)
        self._texts: dict[tuple[str, str, DocumentState], DocumentText] = {}

    @classmethod
    async def of(cls, library: Library) -> Self:
        return cls(library, await library.listing())

    async def changes_after(self, position: int, limit: int) -> Sequence[tuple[int, str]]:
        return await _log_after(self._log, position, limit)

    async def versions_holding(self, collection: str, digest: str) -> dict[str, str]:
        return await _versions_holding(self._log, collection, digest)

    async def state_of(self, claim: WatchedClaim) -> DocumentState:
        return await _state_of(self._log, claim.collection, claim.document)

    async def text_of(self, claim: WatchedClaim, state: DocumentState) -> DocumentText:
        key = (claim.collection, claim.document, state)
        if not (text := self._texts.get(key)):
            text = await _prepared(await self.library.document(claim.collection, claim.document))
            self._texts = dict([*self._texts.items(), (key, text)][-_MOST_KEPT:])
        return text

    def anchored(self, claim: WatchedClaim, state: DocumentState) -> WatchedClaim:
        """The claim, noted as compared with this version of its document."""
        return replace(claim, version=state.fingerprint, library=self.listing.id, compared_at=time.time())

    async def if_unaffected(self, claim: WatchedClaim) -> WatchedClaim | None:
        """The claim as it is to be watched from now on, or None if it must be checked again."""
        state = await self.state_of(claim)
        if claim.library != self.listing.id and state.changed_at < claim.compared_at:
            return claim  # it comes from another library, and this one knows nothing newer
        if claim.has_failed or not state.fingerprint:
            return None
        if state.fingerprint == claim.version:  # the same file, even if a better reader has read it differently
            return claim
        is_there = await _has(await self.text_of(claim, state), claim.quotation)
        return self.anchored(claim, state) if is_there else None

    async def elsewhere(self, claim: WatchedClaim) -> list[tuple[WatchedClaim, DocumentState]]:
        """The claim as resting on each other document that has its quotation, whoever may read that."""
        if claim.has_failed or not claim.quotation:
            return []
        hits = await self.library.search(claim.quotation, self.listing.everything, _HITS)
        found = []
        for collection, name in dict.fromkeys((hit.collection, hit.document) for hit in hits):
            moved = replace(claim, collection=collection, document=name)
            state = await self.state_of(moved)
            if moved != claim and await _has(await self.text_of(moved, state), claim.quotation):
                found.append((self.anchored(moved, state), state))
        return found

    async def being_synced(self) -> frozenset[str]:
        """The collections whose lock is held. It looks twice, since another worker may only be looking too."""
        if held := [name for name in self.listing.names if await self._is_locked(name)]:
            await asyncio.sleep(_SECOND_LOOK_SECONDS)
        return frozenset([name for name in held if await self._is_locked(name)])

    async def _is_locked(self, name: str) -> bool:
        async with locked(self.library.index, name, None) as was_free:
            return not was_free
