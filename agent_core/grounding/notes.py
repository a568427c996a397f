"""The small print under an answer that says how its check went."""

import re

from agent_core.conversation import Answer, Claim
from agent_core.grounding.citations.links import without_links
from agent_core.grounding.claims import without_citations
from agent_core.text.markdown import plain
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

# It stays true even if the check never ends.
NOT_YET = "Not checked against its sources yet."
CHECKED = "Checked against its sources. Say “why” for the quotations."
CORRECTED = "Corrected after a check against its sources."
UNCHECKED = "I could not check this answer against its sources."
_MOST_NAMED = 3
_CLAIM_CHARS, _QUOTE_CHARS = 100, 200


def check_notes(answer: Answer, *, hints: bool, vouch: bool, is_follow_up: bool = False) -> list[str]:
    """Return lines of plain text. `hints` names the doubted claims, and `vouch` says so if all is well.

    A follow-up that cites nothing may be a courtesy, or on another subject. So a check that failed gets no note, and
    the answer is vouched for only if every sentence of it is supported.
    """
    claims = [claim for claim in answer.claims if claim.verdict != "no_claim"]
    doubted = [claim for claim in claims if claim.is_doubted]
    notes = [CORRECTED] if answer.corrected else []
    if hints:
        notes += map(_doubt, doubted[:_MOST_NAMED])
        if more := len(doubted[_MOST_NAMED:]):
            notes.append(f"Say “why” to see {counted(more, 'more doubt')}.")
    if is_follow_up:
        vouch = vouch and all(claim.verdict == "supported" for claim in answer.claims)
    elif count := sum(claim.verdict == "unchecked" for claim in claims):
        partly = f"I could not check {count} of its {len(claims)} claims. Say “why” to see which."
        notes.append(UNCHECKED if count == len(claims) else partly)
    return notes or ([CHECKED] if vouch and claims and not doubted else [])


def _doubt(claim: Claim) -> str:
    said, source = in_quotes(without_citations(claim), _CLAIM_CHARS), claim.quotation
    if not source:
        return f"I found no source for {said}."
    quote = f": {in_quotes(source.text, _QUOTE_CHARS)}" if source.text else ""
    return f"Doubtful: {said}. {shorten(without_links(source.title), 80) or 'A source'} says otherwise{quote}."


def in_quotes(markdown: str, most: int) -> str:
    """Markdown as a short quotation in plain text, with no links."""
    words = without_links(re.sub("`+", "", plain(markdown))).split()
    return f"“{shorten(' '.join(words).strip('| .'), most)}”"
