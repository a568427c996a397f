"""The audience rule for what a thread keeps of the library, and the offer of a private answer."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from agent_core.access import Readers
from agent_core.agent import PastTurn
from agent_core.features.library.consistency import passages_held, untraced_in
from agent_core.retrieval import Extract, Library, LibraryError
from agent_core.retrieval.listing import ORIGINS
from agent_core.runtime.records.answers import StoredAnswer
from agent_core.runtime.records.memory import StoredTurn
from agent_core.runtime.records.revisions import without
from agent_core.text.passages import terms

_BEST_HITS = 3
_NEAR = 0.32  # a cosine. Sound matches in a collection of scientific abstracts go down to this.


async def readable_memory(library: Library, readers: Readers, memory: Sequence[StoredTurn]) -> list[PastTurn]:
    """Without the passages that have gone, or that these readers may not be shown, or anything that restates them."""
    traced = [
        replace(each, origins=(*each.origins, *untraced_in(exchange.observation for exchange in each.turn.exchanges)))
        for each in memory
    ]
    return without(
        traced, await withheld_passages(library, readers, {origin for each in traced for origin in each.origins})
    )


async def may_see_trace(library: Library, readers: Readers, kept: StoredAnswer) -> bool:
    return not await withheld_passages(library, readers, {*kept.origins, *untraced_in(kept.trace)})


async def would_find_more(library: Library, readers: Readers, asker: Readers, queries: Sequence[str]) -> bool:
    """Whether one of the asker's best hits is in a document that the others may not be shown."""
    with suppress(LibraryError):
        listing = await library.listing()
        shared = await listing.scope(readers)
        if not shared.hidden and listing.filled <= {*shared.collections}:
            return False
        own = await listing.scope(asker)
        for query in queries if own != shared else ():
            hits = await library.search(query, own, _BEST_HITS)
            if any(_bears_on(query, hit) for hit in hits if not shared.covers(hit.collection, hit.document)):
                return True
    return False


def _bears_on(query: str, hit: Extract) -> bool:
    """A search always finds something, so a hit must be near in meaning or have most of the words."""
    wanted = terms(query)
    return hit.cosine >= _NEAR or len(wanted & terms(f"{hit.title} {hit.place} {hit.text}")) > len(wanted) / 2


async def withheld_passages(library: Library, readers: Readers, origins: Collection[str]) -> set[str]:
    """Those of the origins that are the library's and may not be shown. If it cannot be reached, that is all."""
    passages = {origin for origin in origins if origin.startswith(ORIGINS)}
    try:
        if not passages or not (scope := await (await library.listing()).scope(readers)):
            return passages
        return passages - await passages_held(library, passages, scope)
    except LibraryError:
        return passages
