"""Ratings, which are kept for as long as their answer, and the reports that rest on them."""

import asyncio
import time
from dataclasses import dataclass

from agent_core.conversation import TraceStep
from agent_core.features.feedback.emoji import Rating, verdicts
from agent_core.offload import threaded
from agent_core.runtime.records.answers import StoredAnswer, daily, find_answer, last_dates
from agent_core.runtime.records.kinds import HOUR, Record, Records
from agent_core.runtime.records.totals import RATINGS, Totals, scopes_by_day
from agent_core.runtime.statistics.tally import Stats, day_of, summarise

_summarise = threaded(2)(summarise)


@dataclass(frozen=True, slots=True)
class Complaint:
    """An answer that someone rated as bad."""

    turn: str
    at: float
    question: str
    answer: str
    model: str
    tools: tuple[str, ...]
    trace: tuple[TraceStep, ...]
    up: int
    down: int
    comments: tuple[str, ...]
    private: bool = False  # only its asker saw it


def ratings_beside(records: Records, kept: StoredAnswer) -> Record[Rating]:
    """Those of the answer's day and scope. Its own are the fields that hold its turn."""
    record = records.of(RATINGS, day_of(kept.at), kept.message.thread.scope)
    record.lifetime = max(kept.at + record.lifetime - time.time(), HOUR)
    return record


async def count_ratings(records: Records, kept: StoredAnswer) -> None:
    """Bring the totals up to date with an answer's ratings."""
    await Totals(records, day_of(kept.at), kept.message.thread.scope).count_ratings(kept.message.turn)


async def recent_ratings(records: Records, days: int, scope: str = "") -> list[Rating]:
    return [rating for day in await daily(records, RATINGS, days, scope) for rating in (await day.read()).values()]


async def gather(records: Records, days: int, scope: str = "", person: str = "") -> Stats:
    """The last days of all workspaces and servers, of one, or of one person in it."""
    totals, dates = [], last_dates(days)
    for day, each in [(day, scope) for day in dates] if scope else await scopes_by_day(records, dates):
        totals.append((day, await Totals(records, day, each).read()))
        await asyncio.sleep(0)  # SQLite answers without letting turns run
    return await _summarise(totals, days, person)


async def badly_rated(records: Records, days: int = 3650) -> list[Complaint]:
    """Newest first."""
    ratings = await recent_ratings(records, days)
    comments: dict[str, list[str]] = {}
    for rating in ratings:
        if rating.comment:
            comments.setdefault(rating.turn, []).append(rating.comment)
    complaints = [
        Complaint(
            turn=turn,
            at=kept.at,
            question=kept.message.text,
            answer=kept.answer.text,
            model=kept.answer.model,
            tools=kept.tools,
            trace=kept.trace,
            up=votes.count(True),
            down=votes.count(False),
            comments=tuple(comments.get(turn, ())),
            private=kept.message.is_private_reply,
        )
        for turn, votes in verdicts(ratings).items()
        if not all(votes) and (kept := await find_answer(records, turn))
    ]
    return sorted(complaints, key=lambda complaint: -complaint.at)
