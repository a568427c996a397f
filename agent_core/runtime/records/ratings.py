"""Reading stored ratings and statistics. A rating is kept for as long as its answer."""

import asyncio
import time

from agent_core.offload import threaded
from agent_core.runtime.records.answers import StoredAnswer, daily_records, last_dates
from agent_core.runtime.records.kinds import HOUR, Record, Records
from agent_core.runtime.records.totals import RATINGS, Totals, scopes_by_day
from agent_core.runtime.statistics.ratings import Rating
from agent_core.runtime.statistics.tally import Stats, day_of, summarise

_summarise = threaded(2)(summarise)


def ratings_record(records: Records, stored: StoredAnswer) -> Record[Rating]:
    """Return the record that holds an answer's ratings, with all the others of its day and scope.

    Each field's name begins with the id of the rated turn.
    """
    record = records.of(RATINGS, day_of(stored.at), stored.message.thread.scope)
    record.lifetime = max(stored.at + record.lifetime - time.time(), HOUR)
    return record


async def count_ratings(records: Records, stored: StoredAnswer) -> None:
    """Bring the totals up to date with an answer's ratings."""
    await Totals(records, day_of(stored.at), stored.message.thread.scope).count_ratings(stored.message.turn)


async def recent_ratings(records: Records, days: int, scope: str = "") -> list[Rating]:
    return [
        rating for day in await daily_records(records, RATINGS, days, scope) for rating in (await day.read()).values()
    ]


async def gather_stats(records: Records, days: int, scope: str = "", person: str = "") -> Stats:
    """Statistics for the last days: of all workspaces and servers, of one, or of one person in it."""
    totals, dates = [], last_dates(days)
    for day, each in [(day, scope) for day in dates] if scope else await scopes_by_day(records, dates):
        totals.append((day, await Totals(records, day, each).read()))
        await asyncio.sleep(0)  # SQLite answers without letting turns run
    return await _summarise(totals, days, person)
