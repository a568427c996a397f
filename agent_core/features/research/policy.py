"""Deep research as a turn. It waits for a slot of its own, shows its plan, and ends in a report."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace

from agent_core.agent import Agent
from agent_core.conversation import Reply, Step
from agent_core.features.research import INVESTIGATE, Checkpoint, Plan, Research
from agent_core.features.research.command import topic_of
from agent_core.features.research.progress import PlanDraft
from agent_core.features.research.report import as_report
from agent_core.runtime.answer import Answering
from agent_core.runtime.commands import Outcome
from agent_core.runtime.context import Preparation
from agent_core.runtime.lease import Lease
from agent_core.runtime.records.progress import Progress
from agent_core.runtime.replies.delivery import Delivery
from agent_core.runtime.services import Services
from agent_core.runtime.visibility import withheld_passages
from agent_core.tools import Context

SWITCHED_OFF = "Deep research is switched off here, so please ask it as an ordinary question."


class Researching(Answering):
    _draft: PlanDraft

    def __init__(
        self, services: Services, agent: Agent, progress: Progress, delivery: Delivery, answered: asyncio.Event
    ) -> None:
        super().__init__(services, agent, progress, delivery, answered)
        self._draft = PlanDraft(self._message.turn, services.settings.redact)
        self._checkpoint = Checkpoint(progress.research, progress.keep_research)
        self._topic = topic_of(self._message)

    async def _answer(self, lease: Lease) -> Outcome:
        services, message = self._services, self._message
        self._draft.revealed.set()
        if not services.offers(INVESTIGATE, message.thread):
            return Outcome(Reply(SWITCHED_OFF, failed=True))
        async with services.research_slots.taken(message.account):
            self._draft.follow(Plan(doing="Planning"))
            return await super()._answer(lease)

    async def _prepare(self) -> Preparation:
        prepared = await super()._prepare()
        evidence = [each.finding for each in (await self._checkpoint.plan()).inquiries if each.finding]
        origins = {source.origin for finding in evidence for source in finding.read}
        if await withheld_passages(self._services.library, prepared.readers, origins):  # since the attempt before
            self._checkpoint = replace(self._checkpoint, pages={})
        return replace(prepared, overheard=False)

    def _steps(self, agent: Agent, prepared: Preparation, context: Context) -> AsyncGenerator[Step]:
        research = Research(
            agent, self._checkpoint, self._draft.follow, lambda: [c.tokens for c in self._meter.charges]
        )
        topic, context = replace(prepared.question, text=self._topic), replace(context, question=self._topic)
        return research.run(topic, memory=prepared.memory, context=context, gate=self._approvals)

    def _fitted(self, reply: Reply) -> Reply:
        hints = self._services.settings.claim_hints
        return super()._fitted(as_report(reply, self._topic, self._draft.plan, hints=hints))
