"""Lays out each claim of an answer with its verdict and its quotation, as Markdown."""

from agent_core.conversation import Answer, Claim, Source
from agent_core.grounding.citations import supporting_passage
from agent_core.offload import threaded
from agent_core.text.markdown import literal, plain
from agent_core.text.passages import shorten

MOST_CLAIMS = 25
_CLAIM_CHARS, _QUOTE_CHARS = 500, 400
_VERDICTS = {
    "contradicted": "Contradicted",
    "unsupported": "Unsupported: no source says this",
    "unchecked": "Unchecked",
    "supported": "Supported",
}
WITHHELD = "I did not post my draft. This is how its claims fared in the check:"
CLOSEST = "These passages come closest, by their words alone:"


@threaded(4)
def explanation(answer: Answer) -> str:
    """Where the check gave no quotation at all, the closest passage of each source is shown."""
    claims = [claim for claim in answer.claims if claim.verdict in _VERDICTS]
    chosen = sorted(claims, key=lambda claim: [*_VERDICTS].index(claim.verdict))[:MOST_CLAIMS]
    parts = [WITHHELD] if answer.withheld and claims else []
    parts += [_of_claim(claim) for claim in sorted(chosen, key=lambda claim: claim.start)]
    if more := len(claims) - len(chosen):
        parts.append(f"{more} more are left out. Those in doubt were chosen first.")
    if answer.sources and not answer.quotations:
        parts += ["This answer was not checked."] if answer.awaits_check else []
        parts += [CLOSEST, *(_of_source(answer.text, source) for source in answer.sources)]
    return "\n\n".join(parts)


def _of_claim(claim: Claim) -> str:
    heading = f"**{_VERDICTS[claim.verdict]}.** {literal(shorten(plain(claim.text), _CLAIM_CHARS))}"
    if not (source := claim.quotation):
        return heading
    return f"{heading}\n> {name_of(source)}: {quoted(source.text) or 'I no longer have its words.'}"


def _of_source(text: str, source: Source) -> str:
    if passage := supporting_passage(text, source):
        return f"{name_of(source)}\n> {quoted(passage)}"
    return f"{name_of(source)}: no passage of it clearly matches the answer."


def name_of(source: Source) -> str:
    return f"[{source.number}] **{literal(source.title) or 'Untitled'}**"


def quoted(passage: str, most: int = _QUOTE_CHARS) -> str:
    """A source's words, to follow a `>`. They keep their lines, so that a table's row stays under its header."""
    return "\n> ".join(literal(line) for line in shorten(plain(passage), most).splitlines() if line.strip())
