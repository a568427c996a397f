"""Answering a question: prepare, run the agent while drafts show, and keep what came of it."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from agent_core.agent import Agent
from agent_core.conversation import Answer, Audience, Button, Message, Observation, Reply, Step, ToolCall, TurnLost
from agent_core.features.feedback.policy import learn_comfort, learn_from, needs_judging
from agent_core.features.support.reply_policy import seems_a_question
from agent_core.grounding.claims import hint
from agent_core.models import ModelError
from agent_core.runtime.approvals import Approvals
from agent_core.runtime.commands import Outcome
from agent_core.runtime.context import Preparation, prepare
from agent_core.runtime.lease import Lease
from agent_core.runtime.memory import save_stopped_turn, save_turn
from agent_core.runtime.private_answers import private_offer
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.idempotency import is_first
from agent_core.runtime.records.progress import ANSWER, SILENCE, Progress
from agent_core.runtime.records.threads import update_thread
from agent_core.runtime.replies.delivery import Delivery, audience_of
from agent_core.runtime.replies.drafts import Draft, DraftUpdater
from agent_core.runtime.replies.long_answers import fit_for_chat
from agent_core.runtime.reply_policy import calls_a_colleague, names_footnote, stay_silent
from agent_core.runtime.services import Services
from agent_core.runtime.team_sources import withheld
from agent_core.runtime.toolset import equipped
from agent_core.runtime.usage import CapReached, Counting, MeteredModel
from agent_core.tools import Context

log = logging.getLogger(__name__)

UNSURE = "I could not check who can read this conversation, so I left out the sources that depend on that."
APOLOGY_SECONDS = 600  # between those for remarks that may not have been meant for Footnote


class Answering:
    def __init__(
        self, services: Services, agent: Agent, progress: Progress, delivery: Delivery, answered: asyncio.Event
    ) -> None:
        self._meter = MeteredModel(agent.model, services, progress.message)
        self._agent = services.telemetry.instrument(replace(agent, model=self._meter))
        self._services = services
        self._message = progress.message
        self._progress = progress
        self._prepared: Preparation | None = None
        self._delivery = delivery
        self._answered = answered
        self._approvals = Approvals(services.records, progress, delivery)
        self._draft = Draft(self._message.turn, self._services.settings.redact)
        self._model = agent.model.name
        self._kept_out = False
        self._replaces = False  # a finished answer, which stays until the new one is whole
        self._counting = Counting(services, progress, self._meter)
        self.learning: asyncio.Task[None] | None = None

    async def run(self, lease: Lease) -> Outcome:
        services, message = self._services, self._message
        display = self._delivery.display(audience_of(message))
        async with DraftUpdater(display, self._draft, services.platform_of(message.thread).draft_seconds):
            try:
                async with lease.stoppable():
                    outcome = await self._answer(lease)
                if lease.stopped:
                    outcome = await self._stopped(lease)
            except ModelError as error:
                if not isinstance(error, CapReached):
                    log.error("%s %s", error, error.fix)
                outcome = await self.failure(str(error), capped=isinstance(error, CapReached))
                await self._count(failed=True)
            except (Exception, asyncio.CancelledError) as error:
                if self._meter.charges and not isinstance(error, TurnLost):
                    services.background.start(self._count(failed=True))
                raise
            else:
                await self._count(failed=outcome.reply.failed)
        return outcome

    async def failure(self, sentence: str, *, capped: bool = False) -> Outcome:
        """What to show in place of an answer. People who may only be talking to each other get it once."""
        message, mark = self._message, f"apology {time.time() // APOLOGY_SECONDS:.0f}"
        is_unsure = self._prepared and self._prepared.overheard and not self._draft.revealed.is_set()
        if is_unsure and not (
            seems_a_question(message) or await is_first(self._services.records, message.thread.key, mark)
        ):
            return await self._keep_out()
        return Outcome(Reply(sentence, failed=True))

    async def _answer(self, lease: Lease) -> Outcome:
        services, draft = self._services, self._draft
        prepared = self._prepared = await self._prepare()
        agent = self._agent = await equipped(self._agent, services, prepared)
        message, context = prepared.message, self._context(prepared)
        if prepared.overheard and await calls_a_colleague(message, services.team_of(message)):
            return await self._keep_out()
        noted = "" if prepared.overheard else await self._listen(prepared)
        self._reveal(not prepared.overheard)
        draft.traced = prepared.traced and (not prepared.profile.personal or message.is_private_reply)
        draft.source_numbers.update(source.number for turn in prepared.memory for source in turn.sources)
        draft.source_numbers.update(source.number for source in prepared.question.sources)
        async with aclosing(self._steps(agent, prepared, context)) as steps:
            async for step in steps:
                if isinstance(step, ToolCall) and step.tool == stay_silent.name and stay_silent in agent.tools:
                    return await self._keep_out()
                self._reveal(isinstance(step, Observation))  # not before: text may be a note on keeping out
                draft.add(withheld(step) if context.outbound.team else step)
        assert isinstance(step, Answer)
        lease.outrun_stop()
        self._model = step.model
        noted = await self._listen(prepared) if prepared.overheard else noted
        await lease.confirm()
        return await self._concluded(prepared, replace(step, text=services.settings.redact(step.text)), context, noted)

    async def _prepare(self) -> Preparation:
        message = self._message
        self._replaces = bool(message.edited_at and await find_answer(self._services.records, message.turn))
        self._reveal(names_footnote(message))
        await self._counting.carry_over()
        with self._services.telemetry.stage("preparation"):
            return await prepare(self._services, self._message, self._agent.model.profile)

    def _context(self, prepared: Preparation) -> Context:
        message = prepared.message
        prepared.outbound.approve = self._approvals.may_send if self._is_attended else None
        return replace(
            self._agent.context(message.text),
            preferences=prepared.profile.preferences,
            asker=message.author,
            thread=message.thread,
            audience=Audience.PRIVATE if message.is_private_reply else Audience.THREAD,
            outbound=prepared.outbound,
        )

    async def _concluded(self, prepared: Preparation, answer: Answer, context: Context, noted: str) -> Outcome:
        services, draft = self._services, self._draft
        if services.settings.log_text:
            log.info("Steps: %s Answer: %s", draft.trace, answer.text)
        await save_turn(
            services, prepared, draft.trace, answer, context.reported, self._agent.model.profile.memory_chars
        )
        private_trace = tuple(draft.trace) if prepared.traced and not draft.traced else ()
        unsure = [UNSURE] if prepared.readers.unsure else []
        reply = self._reply(answer, [*dict.fromkeys([*prepared.notes, *context.notes]), *unsure, noted])
        offer = None if self._replaces else await private_offer(services, prepared, draft.trace)
        return Outcome(self._fitted(reply), private_trace=private_trace, offer=offer)

    @property
    def _is_attended(self) -> bool:
        """Whether someone has just asked, and so is there to approve a call."""
        return not (self._message.scheduled or self._message.support)

    def _reveal(self, is_sure: bool) -> None:
        """What nobody in a channel has just asked for appears whole, or not at all."""
        if is_sure and not (self._message.support or self._message.to_channel or self._replaces):
            self._draft.revealed.set()

    async def _keep_out(self) -> Outcome:
        self._kept_out = True
        await update_thread(self._services.records, self._message.thread, missed_at=self._message.sent_at)
        return SILENCE

    def _steps(self, agent: Agent, prepared: Preparation, context: Context) -> AsyncGenerator[Step]:
        gate = None if self._message.support or self._message.to_channel else self._approvals
        return agent.run(prepared.question, memory=prepared.memory, context=context, gate=gate)

    def _fitted(self, reply: Reply) -> Reply:
        return fit_for_chat(reply, self._services.platform_of(self._message.thread))

    async def _stopped(self, lease: Lease) -> Outcome:
        await self._approvals.withdraw()
        is_overtaken, (posts, _) = await self._progress.is_overtaken(), self._progress.receipt(ANSWER)
        if not self._draft.revealed.is_set() or (is_overtaken and not posts):
            return SILENCE
        written = self._draft.text
        shown = f"{written}\n\n*Stopped.*".lstrip()
        if written and self._prepared and not is_overtaken:
            await lease.confirm()
            budget = self._agent.model.profile.memory_chars
            await save_stopped_turn(self._services, self._prepared, self._draft.trace, shown, budget)
        return Outcome(Reply(shown))

    async def _listen(self, prepared: Preparation) -> str:
        """The message may also be feedback on the answer before. Returns what was noted at once."""
        services, message, about = self._services, prepared.message, prepared.follows_on
        noted = await learn_comfort(services.records, message, prepared.profile)
        if not noted and needs_judging(message, after_answer=bool(about), complaining=prepared.complaining):
            self.learning = services.background.start(self._learn(message, about))
        return noted

    async def _learn(self, message: Message, about: str) -> None:
        await learn_from(self._services, self._agent.model, message, about, self._answered)
        await self._counting.update()  # the judge may have finished after the answer

    def _reply(self, answer: Answer, notes: list[str]) -> Reply:
        message = self._message
        doubts = hint(answer, claims=self._services.settings.claim_hints)
        whose = f"{message.author.name or 'A colleague'}'s" if message.to_channel else "Your"
        briefing = f"{whose} briefing on “{message.text}”" if message.scheduled else ""
        return Reply(
            answer.text,
            trace=tuple(self._draft.trace) if self._draft.traced else (),
            sources=tuple(replace(source, text="") for source in answer.sources),
            cited=answer.cited,
            notes=tuple(filter(None, [doubts, *notes, briefing])),
            pictures=answer.pictures,
            files=answer.files,
            buttons=(Button("good", "👍", message.turn), Button("bad", "👎", message.turn)),
            usage=answer.usage,
            unsupported=answer.unsupported,
        )

    async def _count(self, *, failed: bool) -> None:
        known = {tool.name for tool in self._agent.tools}
        results = [step for step in self._draft.trace if isinstance(step, Observation) and step.tool in known]
        results += [Observation("", stay_silent.name, "", 0)] * self._kept_out
        name = self._prepared.message.author.name if self._prepared else ""
        await self._counting.count(self._model, name, results, failed=failed)
