"""Team answers in the store, and each process's copy of them, which is read again whenever any process changes one."""

import asyncio
import math
import time
from collections.abc import Mapping
from dataclasses import replace
from secrets import token_hex

from agent_core.conversation.codec import decode, encode
from agent_core.features.answers.answer import TeamAnswer
from agent_core.offload import threaded
from agent_core.runtime.records.kinds import HOUR, YEAR, ErasureTarget, Kind, Record, Records
from agent_core.runtime.records.revisions import Revision, revise
from agent_core.store.inbox_rules import DERIVED

LIFETIME = 10 * YEAR
FRESH_SECONDS = 60  # a process may be killed after a change, but before it has told the others


async def _erase_name(record: Record[str], target: ErasureTarget) -> int:
    """An accepted answer stays without its author. Their suggestions go, and so does what only they could read."""
    store, person, erased = AnswerStore(record.records), target.author, 0
    for answer in (await store.all()).values():
        if answer.thread.platform != target.platform:
            continue
        if person in (answer.owner, answer.suggested_by) or (answer.is_by(person) and not answer.is_accepted):
            await store.forget(answer)
        elif answer.is_by(person) or answer.accepted_by == person:
            author = None if answer.is_by(person) else answer.author
            accepted_by = "" if answer.accepted_by == person else answer.accepted_by
            await store.save(replace(answer, author=author, accepted_by=accepted_by))
        erased += answer.is_by(person)
    return erased


async def _erase_drafts(record: Record[TeamAnswer], target: ErasureTarget) -> int:
    drafts = await record.read()
    if any(draft.is_by(target.author) for draft in drafts.values()) or record.parts[0] == target.author:
        return await record.remove(*drafts)
    return 0


TEAM_ANSWERS = Kind(
    "team-answers",
    str,  # each is a `TeamAnswer`, which is parsed only when it has changed
    LIFETIME,
    "Team answers with their questions and authors. `forget me` erases your name and your waiting suggestions.",
    _erase_name,
)
# Each number holds an answer's id. They are apart from the answers so that none is used twice, and so that an import
# into a store which has answers of its own loses none.
NUMBERS = Kind("team-answer-numbers", str, LIFETIME, "The number of each team answer", None)
FORGOTTEN = Kind("team-answers-forgotten", str, LIFETIME, "Ids of the team answers that were forgotten", None)
REVIEWS = Kind("team-answer-reviews", str, LIFETIME, "Which change to a page each team answer was asked about", None)
DRAFTS = Kind("team-answer-drafts:{}:{}", TeamAnswer, HOUR, "What `save answer` offered to save", _erase_drafts)
VECTORS = Kind(f"{DERIVED}team-answer-vectors", str, LIFETIME, "Embeddings of team answers, for search", None)
CHANGE = Kind(f"{DERIVED}team-answers-change", str, LIFETIME, "An id of the last change to the team answers", None)
KINDS = (TEAM_ANSWERS, NUMBERS, FORGOTTEN, REVIEWS, DRAFTS, VECTORS, CHANGE)


class AnswerStore:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._answers: Mapping[str, TeamAnswer] = {}
        self._parsed: Mapping[tuple[str, int], TeamAnswer] = {}  # by stored text and number
        self._change: str | None = None
        self._read_at = -math.inf
        self._reading = asyncio.Lock()

    async def all(self) -> Mapping[str, TeamAnswer]:
        """Answers and suggestions by id, newest first. It is the same object until one changes.

        Every turn may call this, so while nothing changes it costs one small read.
        """
        change = await self._records.of(CHANGE).get("id")
        async with self._reading:
            if not change or change != self._change or time.monotonic() > self._read_at + FRESH_SECONDS:
                await self._read()
                self._change, self._read_at = change, time.monotonic()
                if not change:  # the store is new, or an import has removed it. Without one, every call would read all.
                    await self._records.of(CHANGE).claim("id", token_hex(8))
            return self._answers

    async def numbered(self, number: int) -> TeamAnswer | None:
        return (await self.all()).get(await self._records.of(NUMBERS).get(str(number)) or "")

    async def save(self, answer: TeamAnswer) -> TeamAnswer | None:
        """Add or replace an answer, and return it with its number. None if it has been forgotten."""
        before = (await self.all()).get(answer.id)
        if before and before.origin != answer.origin:
            await self._erase_copies(before)
        await self._records.of(TEAM_ANSWERS).put({answer.id: encode(replace(answer, number=0))})
        await self._announce()
        return (await self.all()).get(answer.id)

    async def forget(self, answer: TeamAnswer) -> None:
        """Remove it for good: no repeated event, later edit or older backup brings it back."""
        await self._records.of(FORGOTTEN).put({answer.id: ""})
        await self.withdraw(answer)

    async def withdraw(self, answer: TeamAnswer) -> None:
        """Remove it, and erase it from the threads' memory. If it is saved again, it gets its number back."""
        await self._erase_copies(answer)
        for kind in (TEAM_ANSWERS, VECTORS, REVIEWS):
            await self._records.of(kind).remove(answer.id)
        await self._announce()

    async def _erase_copies(self, answer: TeamAnswer) -> None:
        """The author's name is only in a citation's title, but a later answer may have repeated it from there."""
        name = answer.author.name if answer.author else ""
        await revise(self._records, Revision(answer.origin, names=name, is_supplement=True))

    async def _announce(self) -> None:
        await self._records.of(CHANGE).put({"id": token_hex(8)})

    async def _read(self) -> None:
        stored = await read_in_pages(self._records.of(TEAM_ANSWERS))
        forgotten = stored.keys() & await read_in_pages(self._records.of(FORGOTTEN)) if stored else set()
        await self._records.of(TEAM_ANSWERS).remove(*forgotten)
        numbers = await self._numbers([id for id in stored if id not in forgotten])
        wanted = [(stored[id], number) for id, number in numbers.items()]
        if self._parsed.keys() != {*wanted}:
            self._parsed = await _parse(wanted, self._parsed)
            self._answers = {each.id: each for each in sorted(self._parsed.values(), key=lambda each: -each.at)}

    async def _numbers(self, ids: list[str]) -> dict[str, int]:
        """Each answer's number. One that has none takes the next, and workers that race agree on the lowest."""
        record = self._records.of(NUMBERS)
        taken = await read_in_pages(record) if ids else {}
        numbers = {taken[number]: int(number) for number in sorted(taken, key=int, reverse=True)}
        last = max(map(int, taken), default=0)
        for id in ids:
            while id not in numbers:
                last += 1
                await record.claim(str(last), id)
                numbers.setdefault(await record.get(str(last)) or "", last)
        return {id: numbers[id] for id in ids}


@threaded(1)
def _parse(
    wanted: list[tuple[str, int]], known: Mapping[tuple[str, int], TeamAnswer]
) -> dict[tuple[str, int], TeamAnswer]:
    return {(text, n): known.get((text, n)) or replace(decode(TeamAnswer, text), number=n) for text, n in wanted}


async def read_in_pages(record: Record[str]) -> dict[str, str]:
    return {name: text async for page in record.pages() for name, text in page.items()}
