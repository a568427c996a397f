"""Showing deep research while it runs: the plan, and how far each question has come."""

from collections.abc import Callable
from dataclasses import replace

from agent_core.conversation import Reply
from agent_core.features.research import Inquiry, Plan
from agent_core.runtime.replies.drafts import Draft
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

_MARKS = {"waiting": "○", "running": "◐", "done": "✓", "failed": "✗"}
_PLAN_CHARS = 1_100  # for the questions together, so that all fit one post on Discord


class PlanDraft(Draft):
    def __init__(self, turn: str, redact: Callable[[str], str]) -> None:
        super().__init__(turn, redact)
        self.plan = Plan(doing="Waiting for other research to finish")

    def follow(self, plan: Plan) -> None:
        if plan != self.plan:
            self.plan = plan
            self.changed.set()

    @property
    def text(self) -> str:
        """What stays if the research is stopped."""
        return _listed([replace(inquiry, doing="") for inquiry in self.plan.inquiries])

    async def reply(self) -> Reply:
        return replace(await super().reply(), text=_listed(list(self.plan.inquiries)), status=self.plan.doing)


def progress_of(inquiry: Inquiry) -> str:
    """Plain text."""
    if not (finding := inquiry.finding):
        return shorten(inquiry.doing, 50)
    if finding.fault:
        return "not finished"
    count = len(finding.answer.sources)
    return f"{count or 'no'} source{'s' * (count != 1)}"


def _listed(inquiries: list[Inquiry]) -> str:
    lines = ["**Research plan**"] if inquiries else []
    for number, inquiry in enumerate(inquiries, 1):
        question, progress = shorten(inquiry.question, _PLAN_CHARS // len(inquiries)), progress_of(inquiry)
        lines.append(f"{number}. {_MARKS[inquiry.state]} {literal(f'{question} · {progress}'.removesuffix(' · '))}")
    return "\n".join(lines)
