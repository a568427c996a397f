"""Vector search in Postgres: through an HNSW index where a scope is large, and exact where it is small."""

import math
from hashlib import sha256

from psycopg.sql import quote

from agent_core.retrieval.index.postgres_scope import MeasuredScope
from agent_core.retrieval.index.sql import Query, Scores

FEWEST_INDEXED = 10_000  # fewer vectors than this are compared one by one quickly enough
_WIDEST_INDEXED, _MOST_EF_SEARCH = 2000, 1000  # pgvector's limits
_FIRST_WITH_HNSW, _FIRST_WITH_ITERATIVE_SCANS = [0, 5], [0, 8]
_LEAST_REACH = 400  # HNSW misses fewer of the nearest when it is asked for more
_SPARE = 2  # the reach is set to hold this many times the passages wanted, if the scope is spread evenly
_STEP_COST = 3  # to reach a vector through the index costs as much as to compare this many directly
_RETRY_COST = 8  # a further try may fail too, and misses more, so it must promise a greater saving
_WIDENING = 4

_EXACT = """
SELECT p.id, -(vector <#> ?::vector) AS cosine
FROM {listing}, LATERAL (SELECT vector FROM library_vectors WHERE model = ? AND digest = p.digest OFFSET 0) v
ORDER BY cosine DESC, p.id LIMIT ?
"""
_NEAR = """
SELECT p.id, -distance AS cosine
FROM (
    SELECT digest, {column} <#> ?::vector AS distance FROM library_vectors WHERE model = ? ORDER BY distance LIMIT ?
) near, LATERAL (SELECT id, document FROM library_passages WHERE digest = near.digest OFFSET 0) p
WHERE {in_scope} ORDER BY cosine DESC, p.id LIMIT ?
"""
_OUR_INDEXES = """
FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indrelid = 'library_vectors'::regclass AND starts_with(relname, 'library_hnsw_')
"""


def nearest(sql: Query, model: str, vector: str, scope: MeasuredScope, limit: int) -> Scores:
    """Ask the index for the nearest vectors of the whole library, and keep those in the scope.

    If too few are, ask for more. Once that would save little, compare every vector in the scope instead.
    """
    reach = max(_LEAST_REACH, math.ceil(_SPARE * limit / scope.share)) if scope.passages else math.inf
    if reach * _STEP_COST < scope.passages and _is_valid(sql, _index_name(model)):
        query = _NEAR.format(column=_column(vector.count(",") + 1), in_scope=scope.holds("p.document"))
        can_iterate = _pgvector_version(sql) >= _FIRST_WITH_ITERATIVE_SCANS
        while can_iterate or reach <= _MOST_EF_SEARCH:
            sql(f"SET LOCAL hnsw.ef_search = {min(reach, _MOST_EF_SEARCH)}")
            if can_iterate:
                sql("SET LOCAL hnsw.iterative_scan = relaxed_order")
                sql(f"SET LOCAL hnsw.max_scan_tuples = {reach * 100}")
                sql("SET LOCAL hnsw.scan_mem_multiplier = 16")
            if len(rows := sql(query, vector, model, reach, *scope.parameters, limit)) == limit:
                return dict(rows)
            reach *= _WIDENING
            if reach * _RETRY_COST > scope.passages:
                break
    return dict(sql(_EXACT.format(listing=scope.listing), vector, *scope.parameters, model, limit))


def build_index(sql: Query, model: str) -> None:
    """Give a model's vectors their index, and drop those of models that have gone. It must run outside a transaction.

    The column holds vectors of any width and HNSW needs one, so each model has a partial index of its own.
    """
    name = _index_name(model)
    if _is_valid(sql, name):
        return
    sample = "SELECT vector_dims(vector) AS width FROM library_vectors WHERE model = ? LIMIT ?"
    [(count, width)] = sql(f"SELECT count(*), max(width) FROM ({sample}) sample", model, FEWEST_INDEXED)
    if not count:
        return
    for (other,) in sql(f"SELECT indexrelid::regclass::text {_OUR_INDEXES}"):  # or what a broken-off build left
        sql(f"DROP INDEX CONCURRENTLY {other}")
    if count == FEWEST_INDEXED and width <= _WIDEST_INDEXED and _pgvector_version(sql) >= _FIRST_WITH_HNSW:
        # A parallel build would take the cores from searches, and more shared memory than Docker gives a container.
        sql("SET max_parallel_maintenance_workers = 0")
        sql("SET statement_timeout = 0")
        definition = f"USING hnsw (({_column(width)}) vector_ip_ops) WHERE model = {quote(model)}"
        sql(f"CREATE INDEX CONCURRENTLY {name} ON library_vectors {definition}")
        sql("ANALYZE library_vectors")


def _index_name(model: str) -> str:
    return f"library_hnsw_{sha256(model.encode()).hexdigest()[:16]}"


def _column(width: int) -> str:
    return f"vector::vector({width:d})"


def _is_valid(sql: Query, index: str) -> bool:
    """False while it is being built."""
    return bool(sql("SELECT 1 FROM pg_index WHERE indexrelid = to_regclass(?) AND indisvalid", index))


def _pgvector_version(sql: Query) -> list[int]:
    [(version,)] = sql("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    return [int(part) for part in version.split(".")[:2]]
