"""The index from documents to answers, and the queue of answers to check again. They hold ids and times, and no text.

Each library has a queue of its own, since workers on one store may have different libraries.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass

from agent_core.runtime.records.kinds import DAY, RETENTION, Kind
from agent_core.store.inbox_rules import DERIVED

MOVE_SECONDS = 30  # how long text that has gone is given to turn up in another collection that is being synced


@dataclass(frozen=True, slots=True)
class Due:
    """An answer with a quotation that is no longer in its document."""

    turn: str
    answered_at: float
    noticed_at: float
    collections: tuple[str, ...]  # of those documents
    attempts: int = 0
    not_before: float = 0

    def has_settled(self, being_synced: Collection[str]) -> bool:
        """Whether the sync that changed its documents is over, so that whatever that only moved has arrived."""
        may_be_moving = time.time() < self.noticed_at + MOVE_SECONDS
        return not any(may_be_moving or name in self.collections for name in being_synced)


# By `document_key`. Each field is named by a turn, and holds when it was answered.
QUOTED_BY = Kind("quoted:{}", float, RETENTION, "Ids of the answers that quoted each document", None)
# By library. Without it the change log is read from its start, which does no harm, so an import leaves it out.
POSITION = Kind(DERIVED + "changes:{}", int, RETENTION, "How far the library's changes have been followed", None)
# By library and platform.
DUE = Kind("rechecks:{}:{}", Due, RETENTION, "Ids of the answers that wait to be checked again", None)
# By library.
WITHDRAWN = Kind("withdrawn:{}", Due, RETENTION, "Ids of the answers whose document has just left the library", None)
RECHECKED = Kind("rechecked:{}", int, DAY, "How many answers were checked again in a day", None)

RECHECK_KINDS = (QUOTED_BY, POSITION, DUE, WITHDRAWN, RECHECKED)
