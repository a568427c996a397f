"""The research plan: its sub-questions, the checkpoint that saves them, and the draft that shows their progress."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from agent_core.conversation.codec import decode, encode
from agent_core.features.research.subagent import Finding
from agent_core.offload import threaded
from agent_core.runtime.replies.drafts import DraftProgress
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

_MARKS = {"waiting": "○", "running": "◐", "done": "✓", "failed": "✗"}
_PLAN_CHARS = 1_100  # for the questions together, so that all fit one post on Discord


@dataclass(frozen=True, slots=True)
class SubQuestion:
    """One question of the plan."""

    question: str
    round: int = 1
    finding: Finding | None = None
    doing: str = ""  # its sub-agent's status line, while that is running

    @property
    def state(self) -> Literal["waiting", "running", "done", "failed"]:
        if self.finding:
            return "failed" if self.finding.fault else "done"
        return "running" if self.doing else "waiting"


@dataclass(frozen=True, slots=True)
class Plan:
    sub_questions: tuple[SubQuestion, ...] = ()
    doing: str = ""  # the lead's status line

    @property
    def rounds(self) -> list[list[SubQuestion]]:
        numbers = sorted({sub_question.round for sub_question in self.sub_questions})
        return [[each for each in self.sub_questions if each.round == number] for number in numbers]


async def _discard(page: str, text: str) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Saves the sub-questions and their findings, so that research can resume after a crash.

    Each sub-question is one page of JSON, named by its position. `pages` holds those of an earlier attempt, and `write`
    stores one. By default nothing is stored.
    """

    pages: Mapping[str, str] = field(default_factory=dict)
    write: Callable[[str, str], Awaitable[None]] = _discard

    async def plan(self) -> Plan:
        return await _decode_plan(dict(self.pages))

    async def save(self, place: int, sub_question: SubQuestion) -> None:
        """Store a sub-question, unless it failed: the next attempt should try that one again."""
        if not (sub_question.finding and sub_question.finding.fault):
            await self.write(str(place), await _encode(replace(sub_question, doing="")))


_encode = threaded(4)(encode)


@threaded(4)
def _decode_plan(pages: Mapping[str, str]) -> Plan:
    return Plan(tuple(decode(SubQuestion, pages[page]) for page in sorted(pages, key=int)))


def draft_of(plan: Plan) -> DraftProgress:
    at_rest = [replace(sub_question, doing="") for sub_question in plan.sub_questions]
    return DraftProgress(_listed(list(plan.sub_questions)), plan.doing, when_stopped=_listed(at_rest))


def progress_of(sub_question: SubQuestion) -> str:
    """Describe in plain text how far a sub-question has come."""
    if not (finding := sub_question.finding):
        return shorten(sub_question.doing, 50)
    if finding.fault:
        return "not finished"
    count = len(finding.answer.sources)
    return counted(count, "source") if count else "no sources"


def _listed(sub_questions: list[SubQuestion]) -> str:
    lines = ["**Research plan**"] if sub_questions else []
    for number, sub_question in enumerate(sub_questions, 1):
        question = shorten(sub_question.question, _PLAN_CHARS // len(sub_questions))
        label = f"{question} · {progress_of(sub_question)}".removesuffix(" · ")
        lines.append(f"{number}. {_MARKS[sub_question.state]} {literal(label)}")
    return "\n".join(lines)
