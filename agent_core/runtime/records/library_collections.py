"""The names of the library's collections, kept in the store so that a worker can tell if its library lacks one."""

import logging
import math
import time

from agent_core.retrieval.listing import Listing
from agent_core.runtime.records.kinds import RETENTION, Kind, Records

log = logging.getLogger(__name__)

# Each field is named by a collection, and holds the id of a library that has it.
COLLECTIONS = Kind("collections", str, RETENTION, "The names of the library's collections", None)
_FRESH_SECONDS = 5  # how long the names are used before they are read again


async def share_collections(records: Records, listing: Listing) -> None:
    """Record this library's collections in the store, so that other workers can tell if they lack one."""
    record = records.of(COLLECTIONS)
    noted = await record.read()
    await record.remove(*(name for name, id in noted.items() if id == listing.id and name not in listing.names))
    if listing.filled:
        await record.put(dict.fromkeys(listing.filled, listing.id))


class MissingCollections:
    """The collections that another worker's library has, or that this one's had before its disk was wiped."""

    def __init__(self, records: Records) -> None:
        self._record = records.of(COLLECTIONS)
        self._noted: dict[str, str] = {}
        self._read_at = -math.inf
        self._reported: list[str] = []

    async def of(self, listing: Listing) -> list[str]:
        """Return the names of the missing collections, and log them for the operator whenever they change."""
        if time.monotonic() > self._read_at + _FRESH_SECONDS:
            self._noted, self._read_at = await self._record.read(), time.monotonic()
        missing = sorted(name for name, id in self._noted.items() if id != listing.id and name not in listing.names)
        if missing and missing != self._reported:
            log.error("%s", about_missing(missing))
        self._reported = missing
        return missing


def about_missing(names: list[str]) -> str:
    return (
        f"This machine's library lacks {', '.join(names)}, which another library on the same store has or had. "
        "Give every worker the same FOOTNOTE_LIBRARY_URL, or add the collections here again. "
        "For one that is no longer wanted, run `footnote library remove NAME`."
    )
