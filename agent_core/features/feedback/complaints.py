"""The badly rated answers, for `footnote feedback`."""

from dataclasses import dataclass

from agent_core.conversation import TraceStep
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.ratings import recent_ratings
from agent_core.runtime.statistics.ratings import verdicts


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


async def badly_rated(records: Records, days: int = 3650) -> list[Complaint]:
    """Return the answers that someone rated as bad, newest first."""
    ratings = await recent_ratings(records, days)
    comments: dict[str, list[str]] = {}
    for rating in ratings:
        if rating.comment:
            comments.setdefault(rating.turn, []).append(rating.comment)
    complaints = [
        Complaint(
            turn=turn,
            at=stored.at,
            question=stored.message.text,
            answer=stored.answer.text,
            model=stored.answer.model,
            tools=stored.tools,
            trace=stored.trace,
            up=votes.count(True),
            down=votes.count(False),
            comments=tuple(comments.get(turn, ())),
            private=stored.message.is_private_reply,
        )
        for turn, votes in verdicts(ratings).items()
        if not all(votes) and (stored := await find_answer(records, turn))
    ]
    return sorted(complaints, key=lambda complaint: -complaint.at)
