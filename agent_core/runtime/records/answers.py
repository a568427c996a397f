"""Stored answers, for `why`, ratings and statistics."""

import time
from dataclasses import dataclass, replace
from typing import TypeVar

from agent_core.conversation import Answer, Message, Observation, Source, ToolCall, TraceStep
from agent_core.runtime.records.kinds import DAY, RETENTION, ErasureTarget, Kind, Record, Records
from agent_core.runtime.statistics.tally import day_of

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class StoredAnswer:
    message: Message
    answer: Answer
    trace: tuple[TraceStep, ...]
    at: float
    personal: bool  # it drew on the asker's lessons or preferences, so only they may see its trace
    restricted: bool = False  # its thread held text that not everyone may read
    origins: tuple[str, ...] = ()  # the library passages that the model had seen, in this turn or in memory
    previous: str = ""  # the turn before it in its thread

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(sorted({step.tool for step in self.trace if isinstance(step, ToolCall)}))


def draws_on(step: TraceStep, author: str) -> bool:
    """Whether a step is a tool's result that holds part of this person's file."""
    return isinstance(step, Observation) and any(source.author == author for source in step.sources)


async def _erase_answer(record: Record[StoredAnswer], target: ErasureTarget) -> int:
    stored = (await record.read(target.author)).get("answer")
    if not stored or stored.message.thread.platform != target.platform:
        return 0
    if not target.owns(stored.message.person):
        if (rest := without_text_of(stored, target.author)) != stored:
            await record.put({"answer": rest})
        return 0
    target.turns.update(record.parts)
    return await record.remove("answer")


def without_text_of(stored: StoredAnswer, author: str) -> StoredAnswer:
    """Erase what an answer's sources and steps hold of one person's files and remarks."""
    results = [step for step in stored.trace if isinstance(step, Observation) and draws_on(step, author)]
    joined = {source.sql for step in results for source in step.sources if source.sql}  # with someone else's table

    def erased(source: Source) -> Source:
        if source.author != author:
            return replace(source, text="") if source.sql in joined else source
        return replace(source, title="A message" if source.is_remark else source.title, text="", author="")

    trace = tuple(
        replace(step, text="(Erased.)", sources=())
        if isinstance(step, Observation) and draws_on(step, author)
        else step
        for step in stored.trace
    )
    return replace(stored, answer=stored.answer.with_sources(erased), trace=trace)


ANSWERS = Kind(
    "answer:{}", StoredAnswer, RETENTION, "Each question with its answer, sources, quotations and trace", _erase_answer
)
# A reaction names only the post that it is on, which may be any part of an answer.
POSTS = Kind("post:{}:{}", str, RETENTION, "Ids of each answer's posts", None)


@dataclass(frozen=True, slots=True)
class PostedReply:
    """The posts that make up a turn's reply, for editing or removing it later."""

    posts: tuple[str, ...]
    state: str
    at: float
    asked: Message  # where, by whom and in which version, but none of its words


async def _erase_posted_reply(record: Record[PostedReply], target: ErasureTarget) -> int:
    shown = (await record.read(target.author)).get("reply")
    return await record.remove("reply") if shown and target.owns(shown.asked.person) else 0


POSTED_REPLIES = Kind(
    "shown:{}",
    PostedReply,
    RETENTION,
    "Who asked each question, and the ids of its answer's posts",
    _erase_posted_reply,
)
MARKING = Kind("marking:{}", str, 15, "The id of an answer whose post is being marked", None)


async def find_posted_reply(records: Records, turn: str) -> PostedReply | None:
    return await records.of(POSTED_REPLIES, turn).get("reply")


async def find_answer(records: Records, turn: str) -> StoredAnswer | None:
    return await records.of(ANSWERS, turn).get("answer")


def last_dates(days: int) -> list[str]:
    return [day_of(time.time() - ago * DAY) for ago in range(days)]


async def daily_records(records: Records, kind: Kind[T], days: int, scope: str = "") -> list[Record[T]]:
    """Return the last `days` days' records of a kind that is keyed by day and scope.

    They are for one workspace or server or, with no `scope`, for all.
    """
    dates = last_dates(days)
    if scope:
        return [records.of(kind, date, scope) for date in dates]
    return [record for record in await records.all(kind) if record.parts[0] in dates]
