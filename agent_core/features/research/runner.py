"""One deep research: the lead runs the ordinary loop with one more tool, and its report is then verified."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from agent_core.agent import Agent, Approver, PastTurn, Question
from agent_core.agent.correction import cite_answer
from agent_core.agent.loop import UNFINISHED
from agent_core.conversation import Answer, AnswerText, Observation, Step, TraceStep, Usage
from agent_core.features.research.budget import WHOLE, BudgetedModel, LimitReached, ResearchBudget
from agent_core.features.research.evidence import INVESTIGATE, FindingSummary, ResearchEvidence
from agent_core.features.research.investigate import Investigation
from agent_core.features.research.lead import EXAMPLES, LEAD, GuidedModel, ResumingModel
from agent_core.features.research.plan import Checkpoint, Plan
from agent_core.features.research.subagent import THOROUGH
from agent_core.grounding.claims import unchecked
from agent_core.models import Model, ModelEntry, ModelError, Request
from agent_core.offload import threaded
from agent_core.text.markdown import literal
from agent_core.tools import Context

log = logging.getLogger(__name__)

UNWRITTEN = "I could not write the report, so these are the findings as they came."
NO_DEADLINE = 86_400  # seconds. The budget keeps the time, since it knows how long people took over approvals.

_evidence = threaded(8)(ResearchEvidence)


@dataclass(frozen=True)
class Research:
    """Runs deep research, with the same `run` as an `Agent`.

    It streams no text, since the report should not be seen before it is verified.
    """

    agent: Agent
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    on_plan: Callable[[Plan], None] = lambda plan: None
    metered: Callable[[], Sequence[int]] = tuple  # the tokens of each model call so far, those that tools made included

    @property
    def setup(self) -> object:
        """The limits and prompts that affect a report, beyond those that affect an ordinary answer."""
        settings = self.agent.settings
        limits = [settings.research_seconds, settings.research_steps, settings.research_tokens]
        return [limits, LEAD, THOROUGH, EXAMPLES]

    async def run(
        self,
        question: str | Question,
        *,
        memory: Sequence[PastTurn] = (),
        context: Context | None = None,
        approver: Approver | None = None,
        on_usage: Callable[[Usage], None] = lambda usage: None,
    ) -> AsyncGenerator[Step]:
        """Yield the steps, and the report last. Raises `ModelError` only if nothing at all was found."""
        agent, topic = self.agent, Question(question) if isinstance(question, str) else question
        context = context or agent.context(topic.text)
        budget, earlier = ResearchBudget(agent, on_usage, self.metered), await self.checkpoint.plan()
        approver = approver and budget.not_counting(approver)
        context.outbound.approve = context.outbound.approve and budget.not_counting(context.outbound.approve)
        evidence = await _evidence(topic, memory, context.known_urls, agent.instructions)

        def show(doing: str = "Researching") -> None:
            self.on_plan(Plan(tuple(investigation.sub_questions), doing))

        investigation = Investigation(agent, topic, approver, evidence, budget, self.checkpoint, earlier, show)
        model = BudgetedModel(agent.model, budget, WHOLE)
        leading = GuidedModel(model, topic, memory, investigation, budget) if model.profile.needs_guidance else model
        lead = _lead(agent, ResumingModel(leading, earlier), investigation)

        show("Planning")
        report, failure = None, ModelError(UNFINISHED)
        try:
            run = lead.run(topic, memory=memory, context=context, approver=approver, evidence=evidence, verify=False)
            async with aclosing(_with_sub_agents(run, investigation, show)) as steps:
                async for step in steps:
                    if not isinstance(step, Answer):
                        yield step
                    elif step.text != UNFINISHED:
                        report = step
        except ModelError as error:
            failure = error
        for step in investigation.trace:
            yield step

        conversation = _conversation(model, report) if report else None
        if not report:
            report = await _fallback_report(list(investigation.summaries.values()), evidence, failure, context.notes)
        if report.awaits_check and agent.settings.verify:
            show("Checking the report against its sources")
            report = await _checked(agent, report, evidence, conversation, budget)
        context.notes.extend(_notes_on_gaps(list(investigation.summaries.values()), budget))
        show("")
        yield replace(report, usage=budget.usage, model=model.latest[1].model if model.latest else model.name)


async def _with_sub_agents(
    run: AsyncGenerator[Step], investigation: Investigation, show: Callable[[str], None]
) -> AsyncGenerator[TraceStep | Answer]:
    """Yield the lead's steps, with the sub-agents' steps between rounds so that calls and results stay in order."""
    async with aclosing(run) as steps:
        async for step in steps:
            if isinstance(step, Observation):
                show("Weighing the findings")
            elif isinstance(step, AnswerText) and investigation.sub_questions:
                show("Writing the report")
            while investigation.trace and not isinstance(step, Observation):
                yield investigation.trace.pop(0)
            if isinstance(step, TraceStep | Answer):
                yield step


def _lead(agent: Agent, model: Model, investigation: Investigation) -> Agent:
    return replace(
        agent,
        model=model,
        tools=[*(tool for tool in agent.tools if tool.name != INVESTIGATE), investigation],
        settings=agent.settings.model_copy(update={"turn_seconds": NO_DEADLINE}),
        instructions=f"{agent.instructions}\n\n{LEAD}".strip(),
    )


def _conversation(model: BudgetedModel, report: Answer) -> Request:
    """The lead's last request with its report, from which a revision goes on."""
    assert model.latest
    request, written = model.latest
    return replace(request, entries=[*request.entries, ModelEntry(report.text, native=written.entry.native)])


async def _checked(
    agent: Agent, report: Answer, evidence: ResearchEvidence, conversation: Request | None, budget: ResearchBudget
) -> Answer:
    """Verify and revise the report. If the budget does not allow that, its claims are returned unchecked."""
    if not budget.is_spent(WHOLE):
        try:
            async with asyncio.timeout_at(budget.deadline(WHOLE)):
                return await agent.correct(report, evidence, conversation, budget.count)
        except TimeoutError:
            budget.time_out()
    return unchecked(report)


async def _fallback_report(
    summaries: Sequence[FindingSummary], evidence: ResearchEvidence, failure: ModelError, notes: list[str]
) -> Answer:
    """Put the findings together without a model, when the lead wrote no report. With none, raise `failure`."""
    found = [summary for summary in summaries if summary.text or summary.sources]
    if not found:
        raise failure
    log.warning("A report was not written: %s %s", failure, failure.fix)
    notes.extend([] if isinstance(failure, LimitReached) else [str(failure)])
    parts = [f"## {literal(summary.question)}\n\n{summary.text or _quoted(summary)}" for summary in found]
    return await cite_answer(evidence, "\n\n".join([UNWRITTEN, *parts]))


def _quoted(summary: FindingSummary) -> str:
    return "\n\n".join(f"> {literal(source.text)} [{source.number}]" for source in summary.sources)


def _notes_on_gaps(summaries: Sequence[FindingSummary], budget: ResearchBudget) -> list[str]:
    """Return notes on a limit that was reached and on questions that failed, since the model may not mention them."""
    limit = [f"{budget.refusal} This is what it had found by then."] if budget.reached else []
    failed = "; ".join(f"“{summary.question}”" for summary in summaries if summary.fault)
    return [*limit, *([f"I could not finish researching {failed}."] if failed else [])]
