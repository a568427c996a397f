"""Picks the best-scoring passages from arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_core.retrieval.index.sql import Scores


def best_of(passages: NDArray[np.int64], scores: NDArray[np.floating[Any]], limit: int) -> Scores:
    """Of passages that tie, the older comes first, so the result does not depend on what else the index holds."""
    if len(scores) > limit:
        is_high = scores >= np.partition(scores, -limit)[-limit]
        passages, scores = passages[is_high], scores[is_high]
    order = np.lexsort((passages, -scores))[:limit]
    return dict(zip(passages[order].tolist(), scores[order].tolist(), strict=True))
