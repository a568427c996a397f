"""Brute-force vector search in memory, over vectors quantised to 8 bits. At this scale it beats keeping an index."""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from agent_core.retrieval.index.sql import Scores
from agent_core.retrieval.index.top_scores import best_of

_ROWS_AT_ONCE = 512  # this many rows of floats still fit in the processor's cache


def packed(vector: NDArray[np.float32]) -> bytes:
    scale = np.abs(vector).max() / 127
    return np.array(scale, "<f4").tobytes() + np.asarray(np.rint(vector / scale), np.int8).tobytes()


class VectorMatrix:
    def __init__(self, rows: Iterable[tuple[int, bytes]], width: int, every_passage: NDArray[np.int64]) -> None:
        """Each row is a passage and its packed vector. `every_passage` is sorted, and has those without one too."""
        passages, data = array("q"), bytearray()
        for passage, vector in rows:
            passages.append(passage)
            data += vector
        self._passages = np.frombuffer(passages, np.int64)
        self._places = np.searchsorted(every_passage, self._passages)
        table = np.frombuffer(data, [("scale", "<f4"), ("bytes", np.int8, (width,))])
        self._scales, self._bytes = table["scale"].copy(), table["bytes"]

    def nearest(self, vector: NDArray[np.float32], allowed: NDArray[np.bool_], limit: int) -> Scores:
        """The cosines of the nearest passages. `allowed` says of each in `every_passage` whether it may be one."""
        cosines = np.empty(len(self._passages), np.float32)
        for start in range(0, len(cosines), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            cosines[part] = self._bytes[part].astype(np.float32) @ vector
        cosines *= self._scales
        return best_of(self._passages, cosines, allowed[self._places], limit)
