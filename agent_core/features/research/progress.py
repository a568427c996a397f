"""Showing deep research while it runs: the plan, and how far each question has come."""

from dataclasses import replace

from agent_core.features.research.plan import Plan, SubQuestion
from agent_core.runtime.replies.drafts import DraftProgress
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

_MARKS = {"waiting": "○", "running": "◐", "done": "✓", "failed": "✗"}
_PLAN_CHARS = 1_100  # for the questions together, so that all fit one post on Discord


def draft_of(plan: Plan) -> DraftProgress:
    at_rest = [replace(sub_question, doing="") for sub_question in plan.sub_questions]
    return DraftProgress(_listed(list(plan.sub_questions)), plan.doing, when_stopped=_listed(at_rest))


def progress_of(sub_question: SubQuestion) -> str:
    """Plain text."""
    if not (finding := sub_question.finding):
        return shorten(sub_question.doing, 50)
    if finding.fault:
        return "not finished"
    count = len(finding.answer.sources)
    return counted(count, "source") if count else "no sources"


def _listed(sub_questions: list[SubQuestion]) -> str:
    lines = ["**Research plan**"] if sub_questions else []
    for number, sub_question in enumerate(sub_questions, 1):
        question, progress = (
            shorten(sub_question.question, _PLAN_CHARS // len(sub_questions)),
            progress_of(sub_question),
        )
        lines.append(
            f"{number}. {_MARKS[sub_question.state]} {literal(f'{question} · {progress}'.removesuffix(' · '))}"
        )
    return "\n".join(lines)
