"""`investigate`, the lead's one extra tool: a sub-agent for each question, side by side."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from agent_core.agent import Agent, Approver, Question
from agent_core.conversation import Answer, ToolCall, TraceStep
from agent_core.features.research import subagent
from agent_core.features.research.budget import ANSWERING, LOOKING, BudgetedModel, ResearchBudget
from agent_core.features.research.evidence import INVESTIGATE, FindingSummary, ResearchEvidence
from agent_core.features.research.plan import Checkpoint, Plan, SubQuestion
from agent_core.features.research.subagent import Finding, relevant_material
from agent_core.models import ToolSpec
from agent_core.offload import threaded
from agent_core.text.passages import fold, shorten
from agent_core.tools import Context, Tool, ToolResult
from agent_core.tools.decorator import BUILT_IN_ORIGIN

MOST_ROUNDS = 2
MOST_QUESTIONS = 8  # in a round
LONGEST_QUESTION = 1_000
SPEC = ToolSpec(
    INVESTIGATE,
    f"Have up to {MOST_QUESTIONS} questions researched side by side, each by an agent with your other tools. "
    "It sees only its question, so spell out every name. Returns each one's findings and sources.",
    {
        "type": "object",
        "properties": {"questions": {"type": "array", "items": {"type": "string"}}},
        "required": ["questions"],
    },
)
NO_QUESTIONS = "Wrong arguments. Call it again as investigate(questions), with a list of questions in words."
NO_MORE_ROUNDS = "Not run: no round is left. Write the report from what you have, and say what is missing."

_adopt = threaded(8)(ResearchEvidence.adopt)


class Investigation(Tool):
    """The `investigate` tool. It also keeps the sub-questions of all its calls, which make up the plan.

    The sub-agents are made from `agent`, which lacks this tool, so they cannot start sub-agents of their own.
    """

    def __init__(
        self,
        agent: Agent,
        topic: Question,
        approver: Approver | None,
        evidence: ResearchEvidence,
        budget: ResearchBudget,
        checkpoint: Checkpoint,
        earlier: Plan,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(SPEC, BUILT_IN_ORIGIN, status="Researching", local=True, privacy="derived")
        self.sub_questions: list[SubQuestion] = []
        self.summaries: dict[str, FindingSummary] = {}  # by question
        self.trace: list[TraceStep] = []  # the sub-agents' steps, until they are taken from here
        self.rounds = 0
        self._agent, self._topic, self._approver = agent, topic, approver
        self._evidence, self._budget, self._checkpoint, self._on_change = evidence, budget, checkpoint, on_change
        self._earlier = {each.question: each.finding for each in earlier.sub_questions}
        self._calls = 0  # calls that are running now. Those of one step run together, and count as one round.
        self._adopting = asyncio.Lock()
        # The built-in model answers one request at a time, and would lose its place with each change of agent.
        self._concurrency = asyncio.Semaphore(MOST_QUESTIONS if agent.model.profile.parallel_requests else 1)

    async def run(self, arguments: dict[str, Any], context: Context) -> ToolResult:
        """Research the questions. There is no time-out or size cap here, since each sub-agent and tool has its own."""
        if not (questions := _questions_in(arguments, context.settings.redact)):
            return ToolResult(NO_QUESTIONS, failed=True)
        if not self._calls and self.rounds >= MOST_ROUNDS:
            return ToolResult(NO_MORE_ROUNDS, failed=True)
        if not self._calls:
            self.rounds += 1
        self._calls += 1
        try:
            return await self._round(questions, context)
        finally:
            self._calls -= 1

    async def _round(self, questions: list[str], context: Context) -> ToolResult:
        asked = {fold(each.question) for each in self.sub_questions if each.state != "failed"}
        new = [question for question in questions if fold(question) not in asked]
        room = MOST_QUESTIONS - sum(each.round == self.rounds for each in self.sub_questions)
        places = range(len(self.sub_questions), len(self.sub_questions) + len(new[:room]))
        self.sub_questions += [
            SubQuestion(question, self.rounds, self._earlier.get(question)) for question in new[:room]
        ]
        self._on_change()
        for place in places:
            await self._save(place, self.sub_questions[place], context)
        await _run_all([self._research_question(place, context) for place in places])

        async with self._adopting:
            summaries = [await self._summarise(self.sub_questions[place], context) for place in places]
        remarks = [f"Already researched: {question}" for question in questions if question not in new]
        remarks += [f"Not run, since a round takes {MOST_QUESTIONS} questions: {question}" for question in new[room:]]
        sources = {source.number: source for summary in summaries for source in summary.sources}
        text = "\n\n".join([*map(_format_summary, summaries), *remarks])
        return ToolResult(text, tuple(sources[number] for number in sorted(sources)))

    async def _research_question(self, place: int, context: Context) -> None:
        def on_call(call: ToolCall) -> None:
            self._change(place, doing=call.status or "Thinking")

        if kept := self.sub_questions[place].finding:
            self._budget.usage += kept.answer.usage
            return None
        async with self._concurrency:
            if self._budget.is_spent(LOOKING):
                return self._change(place, finding=Finding(Answer(""), fault=str(self._budget.refusal)))
            self._change(place, doing="Thinking")
            question = await self._with_material(self.sub_questions[place].question)
            finding = await subagent.run_subagent(self._sub_agent(), question, context, self._approver, on_call)
        # It is stored before it shows as finished.
        await self._save(place, replace(self.sub_questions[place], finding=finding), context)
        return self._change(place, finding=finding, doing="")

    async def _save(self, place: int, sub_question: SubQuestion, context: Context) -> None:
        """Save a sub-question, unless any agent has read team messages, which a question or finding might quote."""
        if not context.outbound.team:
            await self._checkpoint.save(place, sub_question)

    def _sub_agent(self) -> Agent:
        agent = self._agent
        seconds = max(min(agent.turn_seconds, self._budget.seconds_left(LOOKING)), 0.001)
        settings = agent.settings.model_copy(update={"turn_seconds": seconds})
        return replace(agent, model=BudgetedModel(agent.model, self._budget, ANSWERING), settings=settings)

    async def _with_material(self, question: str) -> Question:
        material = await relevant_material(question, self._topic.material, self._agent.model.profile.result_chars)
        return Question(question, self._topic.asker, self._topic.date, material)

    async def _summarise(self, done: SubQuestion, context: Context) -> FindingSummary:
        assert done.finding
        summary = await _adopt(self._evidence, done.question, done.finding, context.budget // 2)
        self.summaries[done.question] = summary = replace(summary, text=shorten(summary.text, context.budget))
        self.trace += summary.trace
        context.notes.extend(done.finding.notes)
        return summary

    def _change(self, place: int, **fields: Any) -> None:
        self.sub_questions[place] = replace(self.sub_questions[place], **fields)
        self._on_change()


async def _run_all(jobs: Sequence[Any]) -> None:
    """Run the jobs side by side. If one fails, cancel the rest and raise its exception.

    It is not wrapped in an `ExceptionGroup`, so that callers can still catch `TurnLost`.
    """
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def _questions_in(arguments: dict[str, Any], redact: Callable[[str], str]) -> list[str]:
    """Return the call's questions without blanks or repeats. Models may also send one string, a question a line."""
    given = arguments.get("questions")
    given = given.splitlines() if isinstance(given, str) else given
    if not isinstance(given, list) or not all(isinstance(question, str) for question in given):
        return []
    tidy = [shorten(" ".join(redact(question).split()), LONGEST_QUESTION) for question in given]
    unique: dict[str, str] = {}
    for question in filter(None, tidy):
        unique.setdefault(fold(question), question.encode(errors="replace").decode())
    return list(unique.values())


def _format_summary(summary: FindingSummary) -> str:
    if summary.fault:
        read = "".join(f"[{source.number}]" for source in summary.sources)
        return f"Question: {summary.question}\nNo findings. {summary.fault}" + (f" It had read {read}." if read else "")
    return f"Question: {summary.question}\nFindings: {summary.text}"
