"""What `why` says of an answer: each claim beside the passage that comes closest to it."""

from agent_core.conversation import Claim, Observation, Source
from agent_core.grounding.citations import supporting_passage
from agent_core.grounding.claims import closest_passages
from agent_core.offload import threaded
from agent_core.runtime.records.answers import StoredAnswer
from agent_core.text.markdown import literal, unlinked
from agent_core.text.passages import shorten

MOST_CLAIMS = 25
_PASSAGE_CHARS = 300
_REMARKS = {
    "unfound": "I did not find this in the sources.",
    "figure": "I did not find its figure in the sources.",
    "conflict": "The passage may say otherwise.",
    "miscited": "This seems to come from a source that it does not cite.",
}


@threaded(4)
def explanation(kept: StoredAnswer) -> str:
    """Markdown. Where the claim check abstained, it gives the closest passage of each source."""
    answer = kept.answer
    if not answer.claims:
        return "\n\n".join(_of_source(answer.text, source) for source in answer.sources)
    results = [step for step in kept.trace if isinstance(step, Observation) and not step.failed]
    sources = [*answer.sources, *(source for result in results for source in result.sources if source.text)]
    sources += [Source("", "", result.text) for result in results if not result.sources]
    chosen = sorted(sorted(answer.claims, key=lambda claim: not claim.doubt)[:MOST_CLAIMS], key=lambda c: c.start)
    titles = {source.number: source.title for source in sources}
    parts = [_of_claim(*pair, titles) for pair in zip(chosen, closest_passages(chosen, sources), strict=True)]
    if more := len(answer.claims) - len(chosen):
        parts.append(f"{more} more are left out; those worth checking were chosen first.")
    return "\n\n".join([*parts, "*Passages are matched by their words, so read them before you rely on a claim.*"])


def _of_claim(claim: Claim, passage: str, titles: dict[int, str]) -> str:
    said = literal(unlinked(claim.text).replace("**", ""))
    heading = f"{said} *Worth checking. {_REMARKS[claim.doubt]}*" if claim.doubt else said
    if not passage:
        return f"{heading}\n> No passage that I kept matches it."
    origin = f"[{claim.source}] **{literal(titles[claim.source])}**: " if claim.source else ""
    return f"{heading}\n> {origin}{literal(shorten(unlinked(passage), _PASSAGE_CHARS))}"


def _of_source(text: str, source: Source) -> str:
    heading = f"[{source.number}] **{literal(source.title)}**"
    if passage := supporting_passage(text, source):
        return f"{heading}\n> {literal(unlinked(passage))}"
    return f"{heading}: no passage of it clearly matches the answer."
