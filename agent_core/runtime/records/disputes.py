"""Which answers the team has disputed. A dispute stays on its answer even if the rating behind it is taken back."""

from agent_core.runtime.records.answers import StoredAnswer
from agent_core.runtime.records.kinds import RETENTION, Kind, Records
from agent_core.runtime.statistics.tally import day_of

# By the answer's day and scope, as ratings are. Each field is a turn, with the time of its answer.
DISPUTES = Kind("disputes:{}:{}", float, RETENTION, "Ids of the answers that the team has disputed", None)


async def record_dispute(records: Records, stored: StoredAnswer) -> None:
    await records.of(DISPUTES, day_of(stored.at), stored.message.thread.scope).put({stored.message.turn: stored.at})
