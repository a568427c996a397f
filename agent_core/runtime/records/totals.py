"""Running totals for each day and scope, so that statistics cost the same however many answers there are.

Each turn contributes under its own name, so a repeat counts once and an erasure takes it out. Tallies that no turn
contributed, from an earlier release or a backup, are summed at the first reading and contribute together.
"""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from agent_core.runtime.records.kinds import HOUR, RETENTION, ErasureTarget, Kind, Record, Records
from agent_core.runtime.statistics.ratings import Rating, verdicts
from agent_core.runtime.statistics.tally import Tally, counts_of
from agent_core.store.inbox_rules import DERIVED

_REST = "rest"  # the name under which those older tallies contribute
# `changes` counts the times that this contribution became stale. It is up to date while `summed` is `changes` + 1.
_CHANGES, _SUMMED = "changes", "summed"
_LISTED = "listed"  # used in place of a day, to mark that the lists of scopes are complete


async def _erase_tallies(record: Record[Tally], target: ErasureTarget) -> int:
    day = Totals(record.records, *record.parts)
    pages = record.pages(target.author)
    turns = {turn async for page in pages for turn, tally in page.items() if target.owns(tally.person)}
    if turns:
        await day.withdraw(*turns)
        await day.read()  # so that their id leaves the totals now
    return len(turns)


async def _erased_already(record: Record[Any], target: ErasureTarget) -> int:
    """Do nothing, since erasing a person's tallies and ratings has already taken them out of the sums."""
    return 0


async def _erase_ratings(record: Record[Rating], target: ErasureTarget) -> int:
    """Erase the ratings that a person gave, and everyone's ratings of that person's answers."""
    if not record.parts[1].startswith(f"{target.platform}:"):
        return 0
    ratings = [rating async for page in record.pages() for rating in page.values()]
    await record.remove(*(r.field for r in ratings if r.author == target.author or r.turn in target.turns))
    rated = {rating.turn for rating in ratings if rating.author == target.author}
    for turn in rated:
        await Totals(record.records, *record.parts).count_ratings(turn)
    return len(rated)


TALLIES = Kind(
    "tally:{}:{}", Tally, RETENTION, "Each question's asker, place, model, tools, time, tokens and cost", _erase_tallies
)
RATINGS = Kind(
    "ratings:{}:{}", Rating, RETENTION, "Ratings and their comments, for as long as the answer is kept", _erase_ratings
)
TOTALS = Kind(DERIVED + "totals:{}:{}", int, RETENTION, "Daily totals of questions, costs and ratings", _erased_already)
COUNTED = Kind(DERIVED + "counted:{}:{}", str, RETENTION, "What each turn added to those totals", _erased_already)
SCOPES = Kind(DERIVED + "scopes:{}", str, RETENTION, "Ids of the workspaces and servers that asked on each day", None)


async def scopes_by_day(records: Records, dates: Sequence[str]) -> list[tuple[str, str]]:
    """Return the (date, scope) pairs that have tallies. Only the first call scans the store, to list older ones."""
    if not await records.of(SCOPES, _LISTED).read():
        for day, scope in (record.parts for record in await records.all(TALLIES)):
            await records.of(SCOPES, day).put({scope: ""})
    await records.of(SCOPES, _LISTED).put({_LISTED: ""})
    return [(day, scope) for day in dates for scope in await records.of(SCOPES, day).read()]


class Totals:
    def __init__(self, records: Records, day: str, scope: str) -> None:
        self._tallies, self._ratings = records.of(TALLIES, day, scope), records.of(RATINGS, day, scope)
        self._totals, self._counted = records.of(TOTALS, day, scope), records.of(COUNTED, day, scope)
        self._scopes, self._scope = records.of(SCOPES, day), scope
        # A late rating must not keep the sums for longer than what they sum.
        began = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
        self._totals.lifetime = max(began + records.retention - time.time(), HOUR)

    async def count(self, turn: str, tally: Tally) -> None:
        if not await self._totals.get(_SUMMED):
            await self._scopes.put({self._scope: ""})
            if not await anext(self._tallies.pages()):
                # The day's first tally, so none is older.
                await self._totals.contribute(self._counted, _REST, {_SUMMED: 1})
        # Count before storing, so that a stored tally with no contribution is certain to be an older one.
        await self._totals.contribute(self._counted, turn, counts_of(tally))
        await self._tallies.put({turn: tally})

    async def count_ratings(self, turn: str) -> None:
        if not (tally := await self._tallies.get(turn)):
            return
        if not await self._counted.get(turn):
            await self._totals.add(_CHANGES, 1)
            return
        counted = None
        # Another worker may be counting the same turn, from an older reading.
        while (votes := verdicts((await self._ratings.read(turn)).values()).get(turn, [])) != counted:
            await self._totals.contribute(self._counted, turn, counts_of(tally, counted := votes))

    async def withdraw(self, *turns: str) -> None:
        for turn in turns:
            await self._totals.contribute(self._counted, turn, {})
        if await self._tallies.remove(*turns):
            await self._totals.add(_CHANGES, 1)

    async def read(self) -> dict[str, int]:
        totals = await self._totals.read()
        if totals.get(_SUMMED) != (summed := totals.get(_CHANGES, 0) + 1):
            if not totals and not await anext(self._tallies.pages()):
                return {}
            await self._totals.contribute(self._counted, _REST, {**await self._sum_rest(), _SUMMED: summed})
            totals = await self._totals.read()
        return {name: count for name, count in totals.items() if name not in (_CHANGES, _SUMMED)}

    async def _sum_rest(self) -> Counter[str]:
        rest: set[str] = set()
        async for tallies in self._tallies.pages():
            rest.update(tallies)
        async for counted in self._counted.pages():
            rest.difference_update(counted)
        votes = verdicts([rating async for page in self._ratings.pages() for rating in page.values()])
        sums = Counter[str]()
        async for tallies in self._tallies.pages():
            for turn in rest.intersection(tallies):
                sums.update(counts_of(tallies[turn], votes.get(turn, ())))
            rest.difference_update(tallies)
        return sums
