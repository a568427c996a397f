"""Keyword search in Postgres. A word's rarity is taken from the scope, so hidden documents do not sway the ranking."""

from collections.abc import Sequence

from agent_core.retrieval.index.scopes import ScopeSize, scope_condition
from agent_core.retrieval.index.sql import Query, Scores
from agent_core.retrieval.types import Scope
from agent_core.text.words import is_prefix

MOST_SCORED = 20_000  # passages, unless the rarest term alone is in more
_SAMPLED = 2000  # passages

_IN_SCOPE = "JOIN library_passages p ON p.id = w.passage JOIN library_documents d ON d.id = p.document"
_TERMS = """
SELECT DISTINCT term::text FROM unnest(?::text[]) typed, to_tsquery('english', typed) term WHERE numnode(term) > 0
"""
_SHARES = """
WITH sample AS MATERIALIZED (
    SELECT w.words FROM library_words w TABLESAMPLE SYSTEM (?) REPEATABLE (0) {in_scope} WHERE {condition}
)
SELECT term::text, (SELECT avg((words @@ term)::int)::float FROM sample) FROM unnest(?::text[]::tsquery[]) term
"""
# `ts_rank` takes no account of how rare a word is, so each term is ranked alone and weighed as BM25 would.
_SCORES = """
WITH candidates AS MATERIALIZED (
    SELECT w.passage, w.words FROM library_words w {in_scope} WHERE w.words @@ ?::tsquery AND {condition}
), matches AS MATERIALIZED (
    SELECT passage, number, estimate, ts_rank(words, term, 1) AS rank
    FROM candidates
    JOIN unnest(?::text[]::tsquery[], ?::float[]) WITH ORDINALITY terms (term, estimate, number) ON words @@ term
), rarities AS (
    SELECT number, ln((? + 1) / (greatest(count(*), max(estimate)) + 0.5)) AS rarity FROM matches GROUP BY number
)
SELECT passage, sum(rank * rarity) AS score FROM matches JOIN rarities USING (number)
GROUP BY passage ORDER BY score DESC, passage LIMIT ?
"""


def best_matches(sql: Query, terms: Sequence[str], scope: Scope, size: ScopeSize, limit: int) -> Scores:
    """In a large scope, a passage must hold one of the rarer terms. The common ones only add to its score."""
    typed = [f"'{term}':*" if is_prefix(term) else f"'{term}'" for term in terms]
    stems = sorted(stem for (stem,) in sql(_TERMS, typed))
    if not (stems and size.passages):
        return {}
    condition, parameters = scope_condition(scope)

    def scores(common: dict[str, float]) -> Scores:
        wanted = " | ".join(f"({stem})" for stem in stems if stem not in common)
        estimates = [common.get(stem, 0.0) for stem in stems]
        query = _SCORES.format(in_scope=_IN_SCOPE, condition=condition)
        return dict(sql(query, wanted, *parameters, stems, estimates, size.passages, limit))

    if size.passages > MOST_SCORED and len(stems) > 1:
        query = _SHARES.format(in_scope=_IN_SCOPE, condition=condition)
        shares = sql(query, min(100 * _SAMPLED / size.passages, 100), *parameters, stems)
        common = _common({stem: (share or 0) * size.passages for stem, share in shares})
        if common and len(found := scores(common)) == limit:
            return found
    return scores({})


def _common(holders: dict[str, float]) -> dict[str, float]:
    """The terms that are left once the rarer ones bring in `MOST_SCORED` passages, each with its number of holders."""
    common, total = {}, 0.0
    for stem in sorted(holders, key=holders.__getitem__):
        if total and total + holders[stem] > MOST_SCORED:
            common[stem] = holders[stem]
        else:
            total += holders[stem]
    return common
