"""The questions of a research, and how far each has come."""

from dataclasses import dataclass
from typing import Literal

from agent_core.features.research.subagent import Finding


@dataclass(frozen=True, slots=True)
class SubQuestion:
    """One question of the plan."""

    question: str
    round: int = 1
    finding: Finding | None = None
    doing: str = ""  # while its sub-agent runs

    @property
    def state(self) -> Literal["waiting", "running", "done", "failed"]:
        if self.finding:
            return "failed" if self.finding.fault else "done"
        return "running" if self.doing else "waiting"


@dataclass(frozen=True, slots=True)
class Plan:
    sub_questions: tuple[SubQuestion, ...] = ()
    doing: str = ""  # what the lead is at

    @property
    def rounds(self) -> list[list[SubQuestion]]:
        numbers = sorted({sub_question.round for sub_question in self.sub_questions})
        return [
            [sub_question for sub_question in self.sub_questions if sub_question.round == number] for number in numbers
        ]
