"""Has an answer verified and, if a claim fails, has the agent revise it once and verifies it again."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from agent_core.agent.evidence import Evidence
from agent_core.agent.output_limit import within_limit
from agent_core.conversation import Answer, Claim, Usage
from agent_core.grounding.claims import correct_citations
from agent_core.grounding.verifier import Verifier
from agent_core.models import Completion, Model, ModelError, Request, UserEntry
from agent_core.offload import threaded
from agent_core.settings import Settings
from agent_core.text.data_tags import as_data
from agent_core.text.passages import shorten

log = logging.getLogger(__name__)

REVISE = """\
A check of your answer against its sources found these faults:
{}
Write the whole answer again, as if for the first time. Correct what a source contradicts. Leave out what no source \
says, or say that you did not find it. Keep the rest as it is, with its source numbers."""
REVISE_FOLLOW_UP = """\
A check of your answer against its sources found these faults:
{}
Write the whole answer again, as if for the first time. Correct what a source contradicts, and cite that source. Keep \
the rest as it is, even if no source says it."""
# A small model would copy a list of faults into its answer.
REVISE_SMALL = "Check that against the sources.{}\nAnswer again, only from the sources: {}"
_MOST_FAULTS = 40
_CLAIM_CHARS = 600

cite_answer = threaded(8)(Evidence.cite)
_correct_citations = threaded(4)(correct_citations)


class Correction:
    """The check of one answer. It makes three steps at most, and each may take `seconds`.

    A follow-up that cites nothing may have left the subject of the sources, so only a contradiction has it revised.
    """

    def __init__(
        self, model: Model, settings: Settings, evidence: Evidence, seconds: float, *, is_follow_up: bool
    ) -> None:
        self._model, self._settings, self._evidence, self._seconds = model, settings, evidence, seconds
        self._is_follow_up = is_follow_up
        self._verifier = Verifier(model, settings.verify_model, seconds)
        self._revision_usage = Usage()

    @property
    def usage(self) -> Usage:
        return self._verifier.usage + self._revision_usage

    async def check(self, answer: Answer, conversation: Request | None) -> Answer:
        """Return the answer with its verdicts, corrected if need be. A failure of the model leaves claims unchecked.

        `conversation` is the request that produced the answer, with the answer added. Without it nothing is revised.
        """
        answer = await self._verified(replace(answer, text=self._settings.redact(answer.text)))
        faults = [claim for claim in answer.claims if self._needs_revision(claim)]
        if not (faults and conversation and (text := await self._revise(faults, conversation))):
            return answer
        revision = await cite_answer(self._evidence, text)
        if all(claim.text in revision.text for claim in faults):
            return answer
        revision = await self._verified(
            replace(answer, text=revision.text, sources=revision.sources, cited=revision.cited, corrected=True),
            earlier=answer.claims,
        )
        # Many of a weak verifier's doubts are false, so there a revision must have fewer, and not only no more.
        most_doubts = len(answer.unsupported) - (0 if self._model.profile.verifies_reliably else 1)
        return revision if len(revision.unsupported) <= most_doubts else answer

    def _needs_revision(self, claim: Claim) -> bool:
        return claim.verdict == "contradicted" if self._is_follow_up else claim.is_doubted

    async def _verified(self, answer: Answer, earlier: Sequence[Claim] = ()) -> Answer:
        """A claim that was doubted `earlier` stays so, unless it gets a new verdict."""
        doubts = {claim.text: claim for claim in earlier if claim.is_doubted}
        grounds = self._evidence.follow_up_grounds if self._is_follow_up else self._evidence.grounds
        claims = [
            replace(doubts[claim.text], start=claim.start, end=claim.end)
            if claim.verdict == "unchecked" and claim.text in doubts
            else claim
            for claim in await self._verifier.verify(answer.text, grounds)
        ]
        text, judged = await _correct_citations(answer.text, claims)
        if text != answer.text:
            sources = (await cite_answer(self._evidence, text)).sources
            answer = replace(answer, text=text, sources=sources, corrected=True)
        return replace(answer, claims=judged, awaits_check=False)

    async def _revise(self, faults: Sequence[Claim], conversation: Request) -> str:
        """Return the model's new text, or "" if it gives no whole one."""
        entries = [*conversation.entries, UserEntry(self._request_to_revise(faults[:_MOST_FAULTS]))]
        deadline = asyncio.get_running_loop().time() + self._seconds
        request = replace(conversation, entries=entries, deadline=deadline, may_call=False)
        too_long: list[str] = []
        try:
            async with asyncio.timeout_at(deadline), aclosing(within_limit(self._model, request, too_long)) as pieces:
                [reply] = [piece async for piece in pieces if isinstance(piece, Completion)]
        except (ModelError, TimeoutError) as error:
            log.warning("An answer could not be revised. %s", getattr(error, "fix", "Raise FOOTNOTE_TURN_SECONDS."))
            return ""
        self._revision_usage += reply.usage
        is_whole = not (reply.entry.calls or reply.cut_short or too_long)
        return self._settings.redact(reply.entry.text.strip()) if is_whole else ""

    def _request_to_revise(self, doubted: Sequence[Claim]) -> str:
        if not self._model.profile.needs_short_prompts:
            request = REVISE_FOLLOW_UP if self._is_follow_up else REVISE
            return request.format(as_data("\n".join(map(_fault, doubted))))
        quotes = dict.fromkeys(f" {each.text} [{each.number}]" for claim in doubted if (each := claim.quotation))
        return REVISE_SMALL.format("".join(quotes), shorten(self._evidence.grounds.question, _CLAIM_CHARS))


def _fault(claim: Claim) -> str:
    found = claim.quotation
    why = f"[{found.number}] says otherwise: “{found.text}”" if found else "No source says this."
    return f"You wrote: “{shorten(claim.text, _CLAIM_CHARS)}” {why}"
