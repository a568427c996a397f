"""Tells a document's own time of change from the time at which it was copied, checked out or deployed."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from agent_core.documents.readers.dates import plausible

SAME_MOMENT = 60  # seconds
_EPOCH = datetime.fromtimestamp(0, UTC)


class Timestamps:
    """The times at which an origin's documents were last written. Copying writes many at one moment."""

    def __init__(self, times: Iterable[float] = ()) -> None:
        self._by_moment = Counter(time // SAME_MOMENT for time in times)

    def add(self, time: float) -> None:
        self._by_moment[time // SAME_MOMENT] += 1

    def date_of(self, time: float) -> date | None:
        """The day of one of these times, unless another document was written at about the same moment."""
        if sum(self._by_moment[time // SAME_MOMENT + step] for step in (-1, 0, 1)) > 1:
            return None
        try:
            return plausible((_EPOCH + timedelta(seconds=time)).date())
        except OverflowError:
            return None
