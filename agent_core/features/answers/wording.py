"""How team answers are shown in Footnote's own messages. Their text stays text: it can neither ping nor link."""

from collections.abc import Awaitable, Callable
from functools import wraps

from agent_core.features.answers.answer import LONGEST_TEXT, AnswerRefused, TeamAnswer
from agent_core.retrieval import LibraryError
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

NO_LIBRARY = "I could not reach the team's library to check who may read this, so please try again later."

Handler = Callable[[Turn, str], Awaitable[Outcome]]


def needs_library(handler: Handler) -> Handler:
    """Refuse a command if the library is down. The library has already told the operator of its own failure."""

    @wraps(handler)
    async def run(turn: Turn, argument: str) -> Outcome:
        try:
            return await handler(turn, argument)
        except LibraryError:
            raise AnswerRefused(NO_LIBRARY) from None

    return run


def check_length(text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise AnswerRefused(
            f"A team answer holds {LONGEST_TEXT:,} characters at most, and that has {len(text):,}, so I saved nothing."
        )


def linked(label: str, answer: TeamAnswer) -> str:
    return f"[{label}]({answer.url})" if answer.url else label


def in_full(answer: TeamAnswer) -> str:
    lines = "\n> ".join(map(literal, answer.text.splitlines()))
    asked = f"**Question:** {literal(answer.question)}\n\n" if answer.question else ""
    by = "Footnote" if answer.is_footnotes else literal(answer.credit)
    return f"{asked}**{'Correction' if answer.corrects else 'Answer'} by {by}:**\n> {lines}"


def in_brief(answer: TeamAnswer) -> str:
    """An item of a list. Its number is not the list's own, which a platform would count from the first."""
    asked = f"{literal(shorten(answer.question, 100))} → " if answer.question else ""
    said = literal(shorten(answer.text, 160))
    return f"- **{answer.number}.** {asked}{said} ({literal(answer.credit)}, {linked(answer.date, answer)})"
