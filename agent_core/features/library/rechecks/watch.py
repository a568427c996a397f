"""Starts to watch an answer: stores the claims that library documents support, and indexes them by document."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from agent_core.conversation import Answer, Claim, Observation, Source
from agent_core.conversation.platform import Marking
from agent_core.features.library.rechecks.changes import index_watch, sift
from agent_core.features.library.rechecks.documents import Documents
from agent_core.features.library.rechecks.further_quotations import further_quotations
from agent_core.grounding.claims import cited_by, table_header_above, without_citations
from agent_core.retrieval import LibraryError
from agent_core.retrieval.citations import handle_of, passages_held
from agent_core.retrieval.listing import ORIGINS, passage_at
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.watches import Watch, WatchedClaim, drop_watch, save_watch
from agent_core.runtime.turn import Turn

log = logging.getLogger(__name__)


async def watch_answer(turn: Turn, answer: Answer) -> None:
    """An ephemeral answer is not watched, since it cannot be edited later."""
    records, message = turn.records, turn.message
    if message.edited_at:
        await drop_watch(records, message.turn)
    can_be_marked = isinstance(turn.platform, Marking) and (message.direct or not message.private)
    quoted = [(claim, source) for claim in answer.claims if (source := _library_quotation(claim))]
    if not (quoted and can_be_marked and turn.settings.daily_rechecks) or answer.withheld:
        return
    try:
        documents = await Documents.of(turn.services.library)
        if not (stored := await find_answer(records, message.turn)) or await _was_erased(documents, stored):
            return
        sources = await _sources_read(turn, answer, stored)
        read = [each for each in sources if each.origin.startswith(documents.listing.origins)]
        claims = [each for claim, source in quoted for each in await _watched(documents, answer, claim, source, read)]
        watch = Watch(message.turn, message.person, stored.at, tuple(claims))
        await index_watch(records, watch)
        await save_watch(records, watch)
        await sift(records, documents, message.turn)  # a document may have changed while the answer was written
    except LibraryError as error:
        log.warning("An answer will not be marked if its sources change. %s", error)


def _library_quotation(claim: Claim) -> Source | None:
    """The result of a query on a spreadsheet is left out, since it is not in the document's text."""
    source = claim.quotation if claim.verdict == "supported" else None
    return source if source and source.origin.startswith(ORIGINS) and not source.is_result else None


async def _was_erased(documents: Documents, stored: StoredAnswer) -> bool:
    """Whether the answer has already lost its text, and not because a document changed."""
    if stored.answer.text != ERASED:
        return False
    own = {origin for origin in stored.origins if origin.startswith(documents.listing.origins)}
    return await passages_held(documents.library, own, documents.listing.everything) == own


async def _sources_read(turn: Turn, answer: Answer, stored: StoredAnswer) -> list[Source]:
    """What the model had before it, from this turn's tools and from the thread's memory."""
    found = [source for step in stored.trace if isinstance(step, Observation) for source in step.sources]
    if stored.previous:
        memory = await turn.records.of(MEMORY, turn.message.own_thread.key).read()
        found += [source for each in memory.values() for source in each.turn.sources if source.origin in stored.origins]
    return [*answer.sources, *found]


async def _watched(
    documents: Documents, answer: Answer, claim: Claim, source: Source, read: Sequence[Source]
) -> list[WatchedClaim]:
    """The claim as it rests on the document that the verifier quoted, and on each other one that it draws on."""
    if not source.origin.startswith(documents.listing.origins):
        return []
    text = f"{table_header_above(claim, answer.text)}\n{without_citations(claim)}".strip()
    first, cited = await _resting_on(documents, text, source), cited_by(claim)
    own = [each for each in read if _is_from(each, first.collection, first.document)]
    further = further_quotations(text, [source, *own], read, cited)
    if any(each.is_result for each in further):  # it could not be followed, and so would never be erased
        return []
    cites_others = any(each.number in cited and each not in own for each in answer.sources)
    watched = [first, *[await _resting_on(documents, text, each) for each in further]]
    return [replace(each, has_other_sources=cites_others or bool(further)) for each in watched]


async def _resting_on(documents: Documents, text: str, quotation: Source) -> WatchedClaim:
    collection, digest = passage_at(quotation.origin)
    versions = await documents.versions_holding(collection, digest)
    # If the passage has gone already, only the source's title still names its document.
    names = versions or await documents.library.titles(collection)
    name = next((name for name in names if _is_from(quotation, collection, name)), next(iter(versions), ""))
    where = (collection, name, versions.get(name, ""), documents.listing.id)
    return WatchedClaim(text, quotation.text, *where, time.time())


def _is_from(source: Source, collection: str, name: str) -> bool:
    return source.title.endswith(f"({handle_of(collection, name)})")
