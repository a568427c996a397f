"""Showing deep research while it runs: the plan, and how far each question has come."""

from dataclasses import replace

from agent_core.features.research.plan import Inquiry, Plan
from agent_core.runtime.replies.drafts import DraftProgress
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

_MARKS = {"waiting": "○", "running": "◐", "done": "✓", "failed": "✗"}
_PLAN_CHARS = 1_100  # for the questions together, so that all fit one post on Discord


def draft_of(plan: Plan) -> DraftProgress:
    at_rest = [replace(inquiry, doing="") for inquiry in plan.inquiries]
    return DraftProgress(_listed(list(plan.inquiries)), plan.doing, when_stopped=_listed(at_rest))


def progress_of(inquiry: Inquiry) -> str:
    """Plain text."""
    if not (finding := inquiry.finding):
        return shorten(inquiry.doing, 50)
    if finding.fault:
        return "not finished"
    count = len(finding.answer.sources)
    return counted(count, "source") if count else "no sources"


def _listed(inquiries: list[Inquiry]) -> str:
    lines = ["**Research plan**"] if inquiries else []
    for number, inquiry in enumerate(inquiries, 1):
        question, progress = shorten(inquiry.question, _PLAN_CHARS // len(inquiries)), progress_of(inquiry)
        lines.append(f"{number}. {_MARKS[inquiry.state]} {literal(f'{question} · {progress}'.removesuffix(' · '))}")
    return "\n".join(lines)
