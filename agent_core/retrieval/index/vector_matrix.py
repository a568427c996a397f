"""Brute-force vector search in memory, over vectors quantised to 8 bits. At this scale it beats keeping an index."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 512  # this many rows of floats still fit in the processor's cache


def packed(vector: NDArray[np.float32]) -> bytes:
    scale = np.abs(vector).max() / 127
    return np.array(scale, "<f4").tobytes() + np.asarray(np.rint(vector / scale), np.int8).tobytes()


class VectorMatrix:
    def __init__(self, rows: Iterable[tuple[int, str, bytes]], width: int) -> None:
        """Each row is a passage, its collection and its packed vector."""
        self._numbers: dict[str, int] = {}
        passages, collections, data = array("q"), array("i"), bytearray()
        for passage, collection, vector in rows:
            passages.append(passage)
            collections.append(self._numbers.setdefault(collection, len(self._numbers)))
            data += vector
        self._passages, self._collections = np.array(passages), np.array(collections)
        table = np.frombuffer(data, [("scale", "<f4"), ("bytes", np.int8, (width,))])
        self._scales, self._bytes = table["scale"].copy(), table["bytes"]

    def nearest(
        self, vector: NDArray[np.float32], collections: Sequence[str], hidden: Sequence[int], limit: int
    ) -> dict[int, float]:
        """The cosines of the nearest passages in these collections, best first, leaving out the `hidden` passages."""
        cosines = np.empty(len(self._passages), np.float32)
        for start in range(0, len(cosines), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            cosines[part] = self._bytes[part].astype(np.float32) @ vector
        cosines *= self._scales
        wanted = np.isin(self._collections, [self._numbers.get(name, -1) for name in collections])
        rows = np.flatnonzero(wanted & ~np.isin(self._passages, hidden))
        if len(rows) > limit:
            rows = rows[np.argpartition(-cosines[rows], limit)[:limit]]
        return {int(self._passages[row]): float(cosines[row]) for row in rows[np.argsort(-cosines[rows])]}
