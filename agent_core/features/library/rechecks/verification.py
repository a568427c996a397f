"""Verifies claims again, each against the passages of its document's new text that bear on it most."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from agent_core.conversation import Claim
from agent_core.features.library.view import LibraryView
from agent_core.grounding.grounds import Grounds
from agent_core.grounding.verifier import Verifier
from agent_core.offload import threaded
from agent_core.retrieval import Extract
from agent_core.runtime.records.watches import WatchedClaim
from agent_core.text.passages import relevance

_BY_WORDS, _BY_SEARCH = 5, 3  # passages for each claim
_HITS = 30


async def verify_again(
    verifier: Verifier, view: LibraryView, question: str, texts: Mapping[WatchedClaim, Sequence[Extract]]
) -> dict[WatchedClaim, tuple[Claim, Extract | None]]:
    """Return each claim's verdict, with the passage that it quotes. `texts` has the passages of each one's document."""
    chosen = {claim: await _best_passages(view, claim, passages) for claim, passages in texts.items()}
    numbers = {passage: n for n, passage in enumerate(dict.fromkeys(p for each in chosen.values() for p in each), 1)}
    sources = [replace(view.source(passage), number=number) for passage, number in numbers.items()]
    claims = [_citing(claim.text, [numbers[each] for each in passages]) for claim, passages in chosen.items()]
    judged = await verifier.judge(claims, Grounds(question, sources))
    quoted = [[*numbers][each.quotation.number - 1] if each.quotation else None for each in judged]
    return dict(zip(chosen, zip(judged, quoted, strict=True), strict=True))


async def _best_passages(view: LibraryView, claim: WatchedClaim, passages: Sequence[Extract]) -> list[Extract]:
    """Choose the passages to check a claim against, by its words and by a search.

    The search finds a passage that says the same in quite other words.
    """
    if len(passages) <= _BY_WORDS + _BY_SEARCH:
        return [*passages]
    query = f"{claim.text} {claim.quotation}"
    hits = await view.library.search(query, view.scope, _HITS)
    found = [hit.position for hit in hits if (hit.collection, hit.document) == (claim.collection, claim.document)]
    wanted = dict.fromkeys([*(await _closest_by_words(passages, query)), *found[:_BY_SEARCH]])
    by_position = {passage.position: passage for passage in passages}
    return [by_position[position] for position in wanted if position in by_position]


@threaded(1)
def _closest_by_words(passages: Sequence[Extract], query: str) -> list[int]:
    scores = relevance([f"{each.place} {each.text}" for each in passages], query)
    ranked = sorted(zip(scores, passages, strict=True), key=lambda pair: -pair[0])
    return [passage.position for _, passage in ranked[:_BY_WORDS]]


def _citing(text: str, numbers: Sequence[int]) -> Claim:
    """The verifier reads a cited source whole, and cannot say of a sentence with a citation that it claims nothing."""
    cited = text + ("\n" if "\n" in text else " ") + "".join(f"[{number}]" for number in numbers)
    return Claim(cited, 0, len(cited))
