"""Hybrid search: merges the keyword results and the vector results into one ranking."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_core.retrieval.index import Index, Scores
from agent_core.retrieval.recency import newer_first
from agent_core.retrieval.types import Extract, Scope
from agent_core.text.identifiers import identifiers_held, identifiers_in, phrases_of
from agent_core.text.words import query_terms

if TYPE_CHECKING:
    from agent_core.retrieval.embedding import Encoder

DEPTH = 100  # taken from each list
UNRELATED = 0.2  # a cosine so low means nothing, unless some word matches too
HIDDEN = 0.5  # the weight of a hidden sheet, which often holds old figures
EXACT = 3  # added for a query's identifier, in proportion to its share of the query. Other scores reach 2 at most.


def ranked(index: Index, encoder: "Encoder | None", query: str, scope: Scope, limit: int) -> list[Extract]:
    """Each list's scores are scaled to between 0 and 1, and added. With no encoder, words alone decide. It blocks."""
    if not (scope and (terms := query_terms(query))):
        return []
    depth, model = max(DEPTH, limit), encoder.key if encoder else ""
    by_words = index.by_words(terms, scope, depth)
    by_vector = index.by_vector(model, encoder.encode([query])[0], scope, depth) if encoder else {}
    if not by_words:
        by_vector = {key: cosine for key, cosine in by_vector.items() if cosine > UNRELATED}
    words, meaning = _scaled(by_words, depth), _scaled(by_vector, depth)
    # Neither list can tell 10.3.7.1 from 10.7.3.1, so the passage with the right one may be in neither.
    identifiers = identifiers_in(query)
    by_phrase = index.by_words(phrases_of(identifiers), scope, depth) if identifiers else {}
    found = index.extracts([*words | meaning | by_phrase], model, scope)

    # Until a passage has its vector, its words count for both, or it would lose to every passage that has one.
    pairs = {
        key: (words.get(key, 0), (meaning if embedded else words).get(key, 0)) for key, (_, embedded) in found.items()
    }
    documents = defaultdict(list)
    for key, (extract, _) in found.items():
        documents[extract.collection, extract.document].append(key)
    scores = _combined(pairs, documents.values())
    for key, (extract, _) in found.items():
        if extract.place.startswith("hidden sheet "):
            scores[key] *= HIDDEN
        if held := identifiers_held(extract.labelled, identifiers):
            scores[key] += EXACT * len(query_terms(" ".join(held))) / len(terms)
    best = sorted(found, key=lambda key: (scores[key], pairs[key]), reverse=True)
    return newer_first([replace(found[key][0], cosine=by_vector.get(key, 0)) for key in best], query)[:limit]


def _combined(pairs: dict[int, tuple[float, float]], documents: Iterable[list[int]]) -> Scores:
    """Add each passage's two scores. A document's best passage also gains from better matches in its other passages."""
    scores = {key: said + meant for key, (said, meant) in pairs.items()}
    for keys in documents:
        leader = max(keys, key=scores.__getitem__)
        whole = max(pairs[key][0] for key in keys) + max(pairs[key][1] for key in keys)
        scores[leader] = (scores[leader] + whole) / 2
    return scores


def _scaled(scores: Scores, depth: int) -> Scores:
    """Scale scores to between 0 and 1. If the list was cut off at `depth`, its last score becomes 0."""
    top = max(scores.values(), default=0)
    bottom = min(scores.values()) if len(scores) == depth else 0
    return {key: max(score - bottom, 0) / (top - bottom) if top > bottom else 1 for key, score in scores.items()}
