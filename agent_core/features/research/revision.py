"""The report's one revision, in which the lead sees each claim beside its best passage."""

import logging
from contextlib import aclosing
from dataclasses import replace

from agent_core.agent.output_limit import within_limit
from agent_core.agent.prompt import as_data
from agent_core.conversation import Answer, Claim
from agent_core.features.research.budget import BudgetedModel
from agent_core.features.research.evidence import ResearchEvidence
from agent_core.grounding.citations import supporting_passage
from agent_core.grounding.claims import closest_passages
from agent_core.models import Completion, ModelEntry, ModelError, UserEntry
from agent_core.offload import threaded
from agent_core.text.passages import shorten

log = logging.getLogger(__name__)

REVISE = """\
Revise the report, once. Below is each of its claims beside the passage that comes closest to it. The flags come from \
code that compares words: it can be wrong, and it misses most contradictions, so read every pair. Correct what a \
passage contradicts, move a citation that is misplaced, and take out what no source says or list it as not found. \
Keep the rest as it is, with where sources disagree and what was not found. Reply with the whole report and no more.

{}"""
REVISE_SMALL = """\
{}

Write the report again, with its source numbers. Change a claim only if its passage does not say it."""
FLAGS = {
    "unfound": "not found in the sources",
    "figure": "its figure is in no source",
    "conflict": "the passage may say otherwise",
    "miscited": "it cites the wrong source",
}
UNREVISED = "The report is a first draft, since its revision failed."
MOST_CLAIMS, MOST_CLAIMS_SMALL = 150, 6
_PASSAGE_CHARS = 300

check_report = threaded(8)(ResearchEvidence.check)


async def revise_report(draft: Answer, model: BudgetedModel, evidence: ResearchEvidence, notes: list[str]) -> Answer:
    """Ask the lead to revise its draft, continuing the conversation that produced it.

    The draft is returned instead if the revision fails, is cut short, loses its citations or has more unsupported
    claims.
    """
    assert model.latest
    request, written = model.latest
    small = model.profile.needs_short_prompts
    pairs = await _pairs(draft, evidence, MOST_CLAIMS_SMALL if small else MOST_CLAIMS)
    review = UserEntry(REVISE_SMALL.format(pairs) if small else REVISE.format(as_data(pairs)))
    entries = [*request.entries, ModelEntry(draft.text, native=written.entry.native), review]
    try:
        async with aclosing(within_limit(model, replace(request, entries=entries, may_call=False), [])) as pieces:
            [reply] = [piece async for piece in pieces if isinstance(piece, Completion)]
    except ModelError as error:
        log.warning("A report was not revised: %s %s", error, error.fix)
        notes.append(UNREVISED)
        return draft
    if reply.entry.calls or reply.cut_short or not reply.entry.text.strip():
        notes.append(UNREVISED)
        return draft
    revision = await check_report(evidence, reply.entry.text.strip())
    is_worse = (draft.cited and not revision.cited) or len(revision.unsupported) > len(draft.unsupported)
    return draft if is_worse else revision


@threaded(4)
def _pairs(draft: Answer, evidence: ResearchEvidence, most: int) -> str:
    """List each claim beside its closest passage. If no claims were judged, list each source's closest passage."""
    if not draft.claims:
        found = [(source, supporting_passage(draft.text, source) or source.text) for source in draft.sources[:most]]
        return "\n\n".join(f"Passage [{source.number}]: {shorten(text, _PASSAGE_CHARS)}" for source, text in found)
    claims = sorted(sorted(draft.claims, key=lambda claim: not claim.doubt)[:most], key=lambda claim: claim.start)
    return "\n\n".join(map(_pair, claims, closest_passages(claims, evidence.read)))


def _pair(claim: Claim, passage: str) -> str:
    number = f" [{claim.source}]" if claim.source and passage else ""
    flag = f"\nFlag: {FLAGS[claim.doubt]}" if claim.doubt else ""
    return f"Claim: {claim.text}\nPassage{number}: {shorten(passage, _PASSAGE_CHARS) or 'none'}{flag}"
