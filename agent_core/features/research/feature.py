"""What the research feature adds to Footnote."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from agent_core.conversation import Message, Reply, Step, TurnKind
from agent_core.features.research.command import RESEARCH, topic_of
from agent_core.features.research.evidence import INVESTIGATE
from agent_core.features.research.plan import Checkpoint, Plan, draft_of
from agent_core.features.research.report import as_report, condense_report
from agent_core.features.research.runner import Research
from agent_core.retrieval.citations import withheld_passages
from agent_core.runtime.context import TurnContext
from agent_core.runtime.feature import Feature
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.reply_policy import is_meant_for_footnote
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import AgentRun, TurnPolicy

SWITCHED_OFF = "Deep research is switched off here, so please ask it as an ordinary question."


class ResearchFeature(Feature):
    commands = (RESEARCH,)
    turn_tools = {INVESTIGATE: ""}

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._slots = Slots(services.settings.research_slots)

    async def classify(self, message: Message) -> Message:
        """With others present, "Research team meets at 3" asks for nothing unless it addresses Footnote."""
        if not topic_of(message):
            return message
        state = await thread_state(self.services.records, message.thread)
        return replace(message, kind=TurnKind.RESEARCH) if is_meant_for_footnote(message, state) else message

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        return ResearchPolicy(turn, self._slots) if turn.message.kind is TurnKind.RESEARCH else None


class Slots:
    """Limits how much research one worker runs at once. First come, first served, but nobody gets more than half."""

    def __init__(self, count: int) -> None:
        self._all = asyncio.Semaphore(count)
        self._each = max(count // 2, 1)
        self._own = WeakValueDictionary[str, asyncio.Semaphore]()

    @asynccontextmanager
    async def taken(self, asker: str) -> AsyncIterator[None]:
        own = self._own.setdefault(asker, asyncio.Semaphore(self._each))
        async with own, self._all:
            yield


class ResearchPolicy(TurnPolicy):
    """The turn waits for a slot, shows its plan as the draft, and ends in a report."""

    def __init__(self, turn: Turn, slots: Slots) -> None:
        super().__init__(turn)
        self._slots, self._topic, self._plan = slots, topic_of(turn.message), Plan()
        progress = turn.progress
        self._checkpoint = Checkpoint(progress.checkpoints("research"), partial(progress.save_checkpoint, "research"))

    async def intercept(self) -> Outcome | None:
        is_on = self.turn.services.offers(INVESTIGATE, self.turn.message.thread)
        return None if is_on else Outcome(Reply(SWITCHED_OFF, failed=True))

    @asynccontextmanager
    async def around_answer(self) -> AsyncIterator[None]:
        self._show(Plan(doing="Waiting for other research to finish"))
        self.turn.draft.revealed.set()
        async with self._slots.taken(self.turn.message.account):
            self._show(Plan(doing="Planning"))
            yield

    async def prepare(self, context: TurnContext) -> None:
        context.overheard, context.condense = False, condense_report
        findings = [each.finding for each in (await self._checkpoint.plan()).sub_questions if each.finding]
        origins = {source.origin for finding in findings for source in finding.read}
        # A passage that an earlier attempt read may have been restricted or deleted since.
        if await withheld_passages(self.turn.services.library, context.readers, origins):
            self._checkpoint = replace(self._checkpoint, pages={})

    def steps(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step]:
        meter = self.turn.meter
        research = Research(run.agent, self._checkpoint, self._show, lambda: [each.tokens for each in meter.charges])
        question = replace(run.question, text=self._topic)
        tool_context = replace(run.tool_context, question=self._topic)
        return research.run(question, memory=run.memory, context=tool_context, approver=run.approver)

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        report = as_report(outcome.reply, self._topic, self._plan, hints=self.turn.settings.claim_hints)
        return replace(outcome, reply=report)

    def _show(self, plan: Plan) -> None:
        self._plan = plan
        self.turn.draft.show_progress(draft_of(plan))
