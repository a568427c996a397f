"""The counters behind the limits: messages a minute, the day's spend, and what running model calls have reserved.

A reservation counts in the period in which it was made and in the next, so one that a dead worker left lapses.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from agent_core.runtime.records.kinds import DAY, HOUR, Kind, Records
from agent_core.runtime.statistics.tally import day_of

RATE = Kind("rate:{}", int, 2 * HOUR, "How many messages each person sent in a minute", None)
TOKENS = Kind("tokens:{}", int, DAY, "How many tokens each person used in a day, and the day's cost", None)
PERIOD_SECONDS = 300
MONEY = "cost"  # the counter that is in billionths of a dollar; the others are in tokens


@dataclass(frozen=True, slots=True)
class Balance:
    spent: int
    reserved: int  # by other calls


@dataclass(frozen=True, slots=True)
class Reservation:
    """An amount set aside under the daily caps for one model call.

    Each method is one atomic call to the store, so all workers agree on who came first.
    """

    records: Records
    amounts: Mapping[str, int]  # by counter
    at: float = field(default_factory=lambda: time.time())

    async def make(self) -> dict[str, Balance]:
        looks = {name: 0 for counter in self.amounts for name in (counter, self._name(counter, ago=1))}
        held = {self._name(counter): amount for counter, amount in self.amounts.items()}
        found = await self.records.of(TOKENS, day_of(self.at)).add_all(looks | held)
        return {
            counter: Balance(found[counter], found[self._name(counter)] + found[self._name(counter, ago=1)] - amount)
            for counter, amount in self.amounts.items()
        }

    async def settle(self, spent: Mapping[str, int]) -> dict[str, int]:
        """Release the reservation and add what was really spent. Returns the day's new sum for each counter."""
        freed = {self._name(counter): -amount for counter, amount in self.amounts.items()}
        return await self.records.of(TOKENS, day_of(self.at)).add_all({**freed, **spent})

    def _name(self, counter: str, ago: int = 0) -> str:
        return f"reserved {int(self.at // PERIOD_SECONDS) - ago} {counter}"
