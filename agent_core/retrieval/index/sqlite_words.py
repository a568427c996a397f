"""Keyword search in SQLite: BM25 over the word lists that FTS5 keeps.

FTS5's own `bm25` takes a word's rarity and a passage's usual length from the whole table, so documents that the readers
may not see would sway the ranking. This is the same formula with both taken from the scope. It is also quicker.
"""

import math
import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from agent_core.retrieval.index.schema import FTS5_TABLE
from agent_core.retrieval.index.sql import Query, Scores
from agent_core.retrieval.index.top_scores import best_of
from agent_core.text.words import is_prefix

K1, B, LEAST_RARITY = 1.2, 0.75, 1e-6  # as in FTS5
_OFFSET_BITS = 24

Ids = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Passages:
    """Passages in the order of their ids, each with its document and its number of words."""

    ids: Ids
    documents: Ids
    lengths: Ids

    @classmethod
    def of(cls, rows: Iterable[tuple[int, int, bytes]]) -> Self:
        """Each row is a passage, its document, and its length as FTS5 stores it."""
        ids, documents, lengths = array("q"), array("q"), array("q")
        for id, document, size in rows:
            ids.append(id)
            documents.append(document)
            lengths.append(_varint(size))
        order = np.argsort(ids)
        return cls(*(np.frombuffer(column, np.int64)[order] for column in (ids, documents, lengths)))

    def in_documents(self, documents: str | None) -> NDArray[np.bool_]:
        """Which of them are in these documents, whose ids have commas between them."""
        return np.isin(self.documents, _numbers(documents))


def by_bm25(sql: Query, terms: Sequence[str], passages: Passages, allowed: NDArray[np.bool_], limit: int) -> Scores:
    """The best of the `allowed` passages, scored as if there were no others."""
    ids, total, words = passages.ids, np.count_nonzero(allowed), passages.lengths.sum(where=allowed)
    if not words:
        return {}
    scores = np.zeros(len(ids))
    for term, tokens in _tokenized(terms):
        holders, counts = np.unique(_occurrences(sql, tokens, is_prefix(term)), return_counts=True)
        rows = np.searchsorted(ids, holders).clip(max=len(ids) - 1)
        is_allowed = (ids[rows] == holders) & allowed[rows]
        rows, counts = rows[is_allowed], counts[is_allowed]
        rarity = max(math.log((total - len(rows) + 0.5) / (len(rows) + 0.5)), LEAST_RARITY)
        damping = K1 * (1 - B + B * passages.lengths[rows] * (total / words))
        scores[rows] += rarity * counts * (K1 + 1) / (counts + damping)
    return best_of(ids, scores, scores > 0, limit)


def _tokenized(terms: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each term with its stemmed tokens. FTS5 runs its tokenizer only on what is put in a table."""
    tokens: dict[int, list[str]] = {}
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE typed USING {FTS5_TABLE}")
        scratch.execute("CREATE VIRTUAL TABLE tokens USING fts5vocab(typed, instance)")
        scratch.executemany("INSERT INTO typed (rowid, words) VALUES (?, ?)", enumerate(terms))
        for number, token in scratch.execute("SELECT doc, term FROM tokens ORDER BY doc, offset"):
            tokens.setdefault(number, []).append(token)
    return [(terms[number], each) for number, each in tokens.items()]


def _occurrences(sql: Query, tokens: Sequence[str], as_prefix: bool) -> Ids:
    """A passage's id for each time that it has these tokens in a row."""

    def listed(value: str, token: str) -> Ids:
        last = f"{token}\U0010ffff" if as_prefix else token
        # One string crosses into Python far quicker than a row for each occurrence would.
        [(found,)] = sql(f"SELECT group_concat({value}) FROM library_tokens WHERE term BETWEEN ? AND ?", token, last)
        return _numbers(found)

    if len(tokens) == 1:
        return listed("doc", tokens[0])
    starts = (listed(f"(doc << {_OFFSET_BITS}) + offset", token) - place for place, token in enumerate(tokens))
    return reduce(np.intersect1d, starts) >> _OFFSET_BITS


def _numbers(text: str | None) -> Ids:
    return np.fromstring(text or "", np.int64, sep=",")


def _varint(data: bytes) -> int:
    number = 0
    for byte in data:
        number = number << 7 | byte & 0x7F
    return number
