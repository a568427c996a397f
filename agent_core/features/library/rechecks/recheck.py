"""Decides about one answer whose quotation has gone: it is marked, it is watched on, or it must wait."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from enum import Enum, auto
from zoneinfo import ZoneInfo

from agent_core.conversation import Claim, Mark
from agent_core.features.library.rechecks import wording
from agent_core.features.library.rechecks.audience import PostAudience
from agent_core.features.library.rechecks.changes import index_watch
from agent_core.features.library.rechecks.documents import Documents
from agent_core.features.library.rechecks.records import Due
from agent_core.features.library.rechecks.verification import verify_again
from agent_core.grounding.verifier import Verifier
from agent_core.retrieval import Extract
from agent_core.retrieval.index.changes import DocumentState
from agent_core.runtime.records.answers import StoredAnswer, find_answer, find_posted_reply
from agent_core.runtime.records.kinds import DAY
from agent_core.runtime.records.watches import Watch, WatchedClaim, drop_watch, find_watch, update_watch
from agent_core.runtime.replies.marks import mark_answer
from agent_core.runtime.services import Services

OUTAGE_SECONDS = DAY  # a document that its origin refuses, or that cannot be read, counts as gone after this


class Result(Enum):
    MARKED = auto()
    SETTLED = auto()  # the claims still hold, or there is nothing to mark
    UNDECIDED = auto()  # it is tried again later


class Recheck:
    """One attempt. Verdicts are stored before the post is edited, so a later attempt does not ask the model again."""

    def __init__(self, services: Services, documents: Documents, verifier: Verifier, due: Due) -> None:
        self._services, self._records = services, services.records
        self._documents, self._verifier, self._due = documents, verifier, due
        self._revised: dict[WatchedClaim, WatchedClaim | None] = {}  # None for a claim that is no longer watched
        self._to_verify: dict[WatchedClaim, DocumentState] = {}
        self._has_lost_a_source = self._is_undecided = False

    async def run(self) -> Result:
        """Raises `LibraryError` or `PlatformError`, after which it can be tried again."""
        records, turn = self._records, self._due.turn
        watch, stored = await find_watch(records, turn), await find_answer(records, turn)
        if stored and await self._is_being_answered(stored):
            return Result.UNDECIDED
        if not (watch and stored and stored.at == watch.at and await find_posted_reply(records, turn)):
            await drop_watch(records, turn)
            return Result.SETTLED
        audience = await PostAudience.of(self._services, stored.message)
        for claim in watch.claims:
            await self._examine(claim, audience)
        if self._to_verify:
            await self._verify(stored.message.text, audience)
            audience = await PostAudience.of(self._services, stored.message)  # the model may have taken a while
        after = replace(watch, claims=self._still_watched(watch))
        await index_watch(records, after)
        if not await update_watch(records, watch, after) or await self._is_being_answered(stored):
            return Result.UNDECIDED
        if not (mark := await self._mark_for(after, audience)):
            return Result.UNDECIDED if self._is_undecided else Result.SETTLED
        is_marked = await mark_answer(self._services, turn, mark, patience=0)
        await drop_watch(records, turn)
        return Result.MARKED if is_marked else Result.SETTLED

    def _still_watched(self, watch: Watch) -> tuple[WatchedClaim, ...]:
        """A claim that is given up in one document is given up in all, or that document's words would stay."""
        given_up = {claim.text for claim, revised in self._revised.items() if claim.text and not revised}
        claims = filter(None, (self._revised.get(each, each) for each in watch.claims))
        return tuple(claim for claim in claims if claim.has_failed or claim.text not in given_up)

    async def _is_being_answered(self, stored: StoredAnswer) -> bool:
        """Its turn would write over the mark."""
        running = await self._services.running_in(stored.message)
        return running is not None and running.turn == stored.message.turn

    async def _examine(self, claim: WatchedClaim, audience: PostAudience) -> None:
        """Settle what needs no model. A document that the readers may not see is treated like one that has gone."""
        if await self._documents.if_unaffected(claim):
            return
        state = await self._documents.state_of(claim)
        if not audience.may_read(claim, state):
            if state.fingerprint and audience.is_in_doubt(claim, state):
                self._is_undecided = True
            elif not await self._may_have_moved(claim, audience):
                self._note_loss(claim, state)
        elif not claim.text:  # its document was withdrawn, and has come back changed
            self._revised[claim] = None
        elif not (claim.has_failed and claim.version == state.fingerprint):
            self._to_verify[claim] = state

    def _note_loss(self, claim: WatchedClaim, state: DocumentState) -> None:
        """A website's note is no sign of an outage, since a page that answers 404 has one too."""
        collection = next((each for each in self._documents.listing.collections if each.name == claim.collection), None)
        is_failing = collection and (collection.failure or (state.is_unreadable and collection.kind != "website"))
        if is_failing and not state.fingerprint and time.time() < self._due.noticed_at + OUTAGE_SECONDS:
            self._is_undecided = True
        else:
            self._has_lost_a_source = True

    async def _may_have_moved(self, claim: WatchedClaim, audience: PostAudience) -> bool:
        """If another document has the quotation and the readers may see it, the claim is watched there."""
        others = await self._documents.elsewhere(claim)
        if moved := next((other for other, state in others if audience.may_read(other, state)), None):
            self._revised[claim] = moved
            return True
        is_in_doubt = any(audience.is_in_doubt(other, state) for other, state in others)
        self._is_undecided |= is_in_doubt
        return is_in_doubt

    async def _verify(self, question: str, audience: PostAudience) -> None:
        texts = {each: (await self._documents.text_of(each, state)).passages for each, state in self._to_verify.items()}
        if not all(texts.values()):  # a sync has just dropped one
            self._is_undecided = True
            return
        for claim, (judged, passage) in (await verify_again(self._verifier, audience.view, question, texts)).items():
            if judged.verdict == "unchecked":
                self._is_undecided = True
            elif judged.verdict != "unsupported" or not await self._may_have_moved(claim, audience):
                self._revised[claim] = await self._as_judged(claim, judged, passage)

    async def _as_judged(self, claim: WatchedClaim, judged: Claim, passage: Extract | None) -> WatchedClaim | None:
        """The model saw none of the other sources that a claim cites, so only a contradiction counts against it."""
        if judged.verdict == "unsupported" and claim.has_other_sources:
            return None
        state, quotation = self._to_verify[claim], judged.quotation.text if judged.quotation else ""
        if passage and (passage.collection, passage.document) != (claim.collection, claim.document):
            claim = replace(claim, collection=passage.collection, document=passage.document)
            state = await self._documents.state_of(claim)
        return replace(self._documents.anchored(claim, state), quotation=quotation, has_failed=judged.is_doubted)

    async def _mark_for(self, watch: Watch, audience: PostAudience) -> Mark | None:
        """A claim with a quotation that contradicts it is the most useful to tell of."""
        day = datetime.fromtimestamp(self._due.noticed_at, ZoneInfo(self._services.settings.timezone)).date()
        failed = sorted((claim for claim in watch.claims if claim.has_failed), key=lambda claim: not claim.quotation)
        for claim in failed:
            state = await self._documents.state_of(claim)
            is_current = claim.text and claim.version == state.fingerprint and audience.may_read(claim, state)
            if is_current and (passages := (await self._documents.text_of(claim, state)).passages):
                others = {each.text: each for each in failed if each.text != claim.text}.values()
                return wording.source_changed(day, [claim, *others], audience.view.source(_holding(passages, claim)))
            self._is_undecided = True
        return wording.source_unavailable(day) if self._has_lost_a_source else None


def _holding(passages: Sequence[Extract], claim: WatchedClaim) -> Extract:
    """The passage to link to."""
    words = claim.quotation.rpartition("\n")[2].casefold()
    return next((passage for passage in passages if words in passage.text.casefold()), passages[0])
