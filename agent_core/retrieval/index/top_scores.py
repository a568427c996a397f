"""Picks the best-scoring passages from arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_core.retrieval.index.sql import Scores


def best_of(
    passages: NDArray[np.int64], scores: NDArray[np.floating[Any]], wanted: NDArray[np.bool_], limit: int
) -> Scores:
    """Of passages that tie, the older comes first, so the result does not depend on what else the index holds."""
    if len(theirs := scores[wanted]) > limit:
        theirs.partition(-limit)
        wanted = wanted & (scores >= theirs[-limit])
    passages, scores = passages[wanted], scores[wanted]
    order = np.lexsort((passages, -scores))[:limit]
    return dict(zip(passages[order].tolist(), scores[order].tolist(), strict=True))
