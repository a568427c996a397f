"""What the mark on an out-of-date answer says."""

from collections.abc import Sequence
from datetime import date

from agent_core.conversation import Mark, Source
from agent_core.grounding.notes import in_quotes
from agent_core.runtime.records.watches import WatchedClaim
from agent_core.text.plurals import counted

LABEL = "Out of date"
UNAVAILABLE = "A source of this answer has been removed or restricted."
_CLAIM_CHARS, _QUOTE_CHARS = 120, 300


def source_unavailable(day: date) -> Mark:
    """It is the same for a document that is gone and one that is hidden, and names neither."""
    return Mark(LABEL, f"{_as_of(day)} {UNAVAILABLE}")


def source_changed(day: date, failed: Sequence[WatchedClaim], source: Source) -> Mark:
    """It tells of the first of the claims that failed, whose document is `source`."""
    first, *others = failed
    if first.quotation:
        found = f"The source now says: {in_quotes(first.quotation, _QUOTE_CHARS)}."
    else:
        found = f"The source no longer says this: {in_quotes(first.text, _CLAIM_CHARS)}."
    more = f" The changes also affect {counted(len(others), 'other statement')} here." if others else ""
    return Mark(LABEL, f"{_as_of(day)} {found}{more}", source)


def _as_of(day: date) -> str:
    return f"as of {day.day} {day:%B %Y}."
