"""The claims of posted answers that rest on library documents, kept so that they can be checked again.

A stored answer loses its claims as soon as a passage that it read changes, which is just when they are needed. So they
are also kept here. They go with the answer in every other case, which is why the runtime knows of them.
"""

import time
from dataclasses import dataclass

from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.kinds import RETENTION, ErasureTarget, Kind, Record, Records


@dataclass(frozen=True, slots=True)
class WatchedClaim:
    """A claim as it rests on one document. If it draws on several, there is one for each, all with the same `text`."""

    text: str  # without its citations. Empty once its document has been withdrawn, and so is `quotation`.
    quotation: str  # the words that support it. If it `has_failed`, those that contradict it, if there are any.
    collection: str
    document: str
    version: str  # the document's fingerprint when it was last compared
    library: str  # the id of the library in which it was compared
    compared_at: float
    has_other_sources: bool = False  # it may rest partly on another source
    has_failed: bool = False  # it does not hold in that version, and the answer has yet to be marked


@dataclass(frozen=True, slots=True)
class Watch:
    turn: str
    person: str  # who asked, as in `Message.person`
    at: float  # as in `StoredAnswer.at`, which changes if the question is edited and answered again
    claims: tuple[WatchedClaim, ...]

    @property
    def platform(self) -> str:
        return self.person.partition(":")[0]


async def _erase_watch(record: Record[Watch], target: ErasureTarget) -> int:
    watch = (await record.read(target.author)).get("watch")
    return await record.remove("watch") if watch and target.owns(watch.person) else 0


WATCHES = Kind(
    "watch:{}",
    Watch,
    RETENTION,
    "An answer's claims that rest on library documents, with their quotations, for as long as the answer",
    _erase_watch,
)


async def find_watch(records: Records, turn: str) -> Watch | None:
    return await records.of(WATCHES, turn).get("watch")


async def save_watch(records: Records, watch: Watch) -> None:
    """Store it until its answer's retention ends. If that answer was erased or replaced meanwhile, it goes again."""
    record = records.of(WATCHES, watch.turn)
    record.lifetime = max(watch.at + records.retention - time.time(), 1)
    await record.put({"watch": watch})
    stored = await find_answer(records, watch.turn)
    if not (watch.claims and stored and stored.at == watch.at):
        await record.delete()


async def update_watch(records: Records, before: Watch, after: Watch) -> bool:
    """Store `after`, unless someone else has changed or erased `before`. Returns whether it is stored."""
    if is_current := await find_watch(records, before.turn) == before:
        await save_watch(records, after)
    return is_current


async def drop_watch(records: Records, turn: str) -> None:
    await records.of(WATCHES, turn).delete()
