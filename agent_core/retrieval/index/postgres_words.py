"""Keyword search in Postgres. A word's rarity is taken from the scope, so hidden documents do not sway the ranking."""

from collections.abc import Mapping, Sequence

from agent_core.retrieval.index.postgres_scope import MeasuredScope
from agent_core.retrieval.index.sql import Query, Scores
from agent_core.text.words import is_prefix

MOST_SCORED = 10_000  # passages, unless the rarest term alone is in more
SAMPLED = 2000  # passages, to learn which terms are common
_USUAL_MATCHES = 0.25  # the share of all passages that hold some word of a question

_STEMS = """
SELECT DISTINCT term::text FROM unnest(?::text[]) typed, to_tsquery('english', typed) term WHERE numnode(term) > 0
"""
_DOCUMENT = "(SELECT document FROM library_passages WHERE id = w.passage)"
_SHARES = """
WITH sample AS MATERIALIZED (SELECT words FROM library_words w TABLESAMPLE SYSTEM (?) REPEATABLE (0) WHERE {in_scope})
SELECT stem, (SELECT coalesce(avg((words @@ term)::int), 0)::float FROM sample)
FROM unnest(?::text[], ?::text[]::tsquery[]) terms (stem, term)
"""
_FROM_INDEX = "SELECT * FROM library_words w WHERE {in_scope} AND words @@ ?::tsquery"
_FROM_SCOPE = """
SELECT w.* FROM {listing}, LATERAL (SELECT * FROM library_words WHERE passage = p.id OFFSET 0) w
WHERE words @@ ?::tsquery
"""
# `ts_rank` takes no account of how rare a word is, so each term is ranked alone and weighed as BM25 would.
_SCORES = """
WITH candidates AS MATERIALIZED ({candidates})
SELECT passage, sum(rank * ln((? + 1) / (holders + 0.5))) AS score
FROM unnest(?::text[]::tsquery[], ?::float[]) terms (term, estimate), LATERAL (
    SELECT passage, ts_rank(words, term, 1) AS rank, greatest(count(*) OVER (), estimate) AS holders
    FROM candidates WHERE words @@ term
) matches
GROUP BY passage ORDER BY score DESC, passage LIMIT ?
"""


def best_matches(sql: Query, terms: Sequence[str], scope: MeasuredScope, limit: int) -> Scores:
    """In a large scope, a passage must hold one of the rarer terms. The common ones only add to its score."""
    typed = [f"'{term}':*" if is_prefix(term) else f"'{term}'" for term in terms]
    stems = sorted(stem for (stem,) in sql(_STEMS, typed))
    if not (stems and scope.passages):
        return {}

    def scores(common: Mapping[str, float], matching_share: float) -> Scores:
        if scope.share < matching_share:
            candidates = _FROM_SCOPE.format(listing=scope.listing)
        else:
            candidates = _FROM_INDEX.format(in_scope=scope.holds(_DOCUMENT))
        wanted = " | ".join(f"({stem})" for stem in stems if stem not in common)
        estimates = [common.get(stem, 0.0) * scope.passages for stem in stems]
        query = _SCORES.format(candidates=candidates)
        return dict(sql(query, *scope.parameters, wanted, scope.passages, stems, estimates, limit))

    # To sample a small share of the library means reading more passages than the scope has.
    if scope.passages > MOST_SCORED and scope.passages >= SAMPLED / scope.share:
        query = _SHARES.format(in_scope=scope.holds(_DOCUMENT))
        shares = dict(sql(query, 100 * SAMPLED / scope.passages, *scope.parameters, stems, stems))
        common = _common(shares, MOST_SCORED / scope.passages)
        found = scores(common, sum(share for stem, share in shares.items() if stem not in common))
        if len(found) == limit or not common:
            return found
    return scores({}, _USUAL_MATCHES)


def _common(shares: Mapping[str, float], most: float) -> dict[str, float]:
    """Of terms with the share of passages that hold each, those that are left when the rarest add up to `most`."""
    common, total = {}, 0.0
    for stem in sorted(shares, key=shares.__getitem__):
        if total and total + shares[stem] > most:
            common[stem] = shares[stem]
        else:
            total += shares[stem]
    return common
