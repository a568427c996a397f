"""Answers a question: builds its context, runs the agent while drafts show, and stores the result."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace

from agent_core.agent.evidence import has_no_sources
from agent_core.conversation import Answer, Audience, Observation, Reply, Step, ToolCall, TraceStep, TurnLost
from agent_core.grounding.notes import NOT_YET
from agent_core.models import ModelError
from agent_core.runtime.approvals import Approvals
from agent_core.runtime.asides import is_aside
from agent_core.runtime.context import TurnContext, build_context
from agent_core.runtime.late_check import ShownAnswer
from agent_core.runtime.lease import Lease
from agent_core.runtime.memory import save_stopped_turn, save_turn
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.idempotency import is_first
from agent_core.runtime.records.progress import ANSWER, SILENCE, Outcome
from agent_core.runtime.replies.answers import with_answer
from agent_core.runtime.replies.delivery import audience_of
from agent_core.runtime.replies.drafts import DraftUpdater
from agent_core.runtime.replies.long_answers import fit_for_chat, fits_in_chat
from agent_core.runtime.reply_policy import addresses_a_colleague, addresses_footnote, seems_a_question, stay_silent
from agent_core.runtime.team_sources import redact_answer, redact_step
from agent_core.runtime.toolset import agent_for
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import AgentRun
from agent_core.runtime.usage import CapReached

log = logging.getLogger(__name__)

UNSURE = "I could not check who can read this conversation, so I left out the sources that depend on that."
CHECKING = "Checking it against the sources"
APOLOGY_SECONDS = 600  # between apologies for remarks that may not have been meant for Footnote


class Answerer:
    """Produces the model's answer, or an apology, for one turn."""

    def __init__(self, turn: Turn, lease: Lease) -> None:
        self._turn, self._lease = turn, lease
        self._message, self._draft = turn.message, turn.draft
        self._approvals = Approvals(turn.records, turn.progress, turn.delivery, turn.draft)
        self._agent = turn.agent
        self._model_name = turn.agent.model.name  # until the answer names the one that gave it
        self._context: TurnContext | None = None
        self.shown: ShownAnswer | None = None  # set once there is an answer
        self._replaces = False  # the question was edited, and its earlier answer stays until the new one is whole
        # In a channel, a turn that nobody is waiting for shows no drafts and asks for no approval.
        self._is_interactive = self._message.kind.asker_is_waiting or self._message.direct

    async def run(self) -> Outcome:
        turn, lease = self._turn, self._lease
        display = turn.delivery.display(audience_of(self._message))
        async with DraftUpdater(display, self._draft, turn.platform.draft_seconds):
            try:
                async with lease.stoppable(), AsyncExitStack() as stack:
                    for policy in turn.policies:
                        if manager := policy.around_answer():
                            await stack.enter_async_context(manager)
                    outcome = await self._answer()
                if lease.stopped:
                    outcome = await self._stopped()
            except ModelError as error:
                if not isinstance(error, CapReached):
                    log.error("%s %s", error, error.fix)
                outcome = await self.failure(str(error))
                await self._record_usage(failed=True)
            except (Exception, asyncio.CancelledError) as error:
                if turn.meter.charges and not isinstance(error, TurnLost):
                    turn.services.background.start(self._record_usage(failed=True))
                raise
            else:
                await self._record_usage(failed=outcome.reply.failed)
        return outcome

    async def failure(self, sentence: str) -> Outcome:
        """Return the apology to show in place of an answer.

        If the message may have been meant for a colleague and does not look like a question, the thread gets only one
        apology in `APOLOGY_SECONDS`.
        """
        for policy in self._turn.policies:
            if outcome := await policy.on_failure():
                return outcome
        message, mark = self._message, f"apology {time.time() // APOLOGY_SECONDS:.0f}"
        may_be_chatter = self._context and self._context.overheard and not self._draft.revealed.is_set()
        if may_be_chatter and not (
            seems_a_question(message) or await is_first(self._turn.records, message.thread.key, mark)
        ):
            return await self._turn.stay_silent()
        return Outcome(Reply(sentence, failed=True))

    async def _answer(self) -> Outcome:
        turn = self._turn
        context = self._context = await self._prepare()
        self._agent = await agent_for(turn, context)
        if not context.overheard:
            await self._on_addressed(context)
            self._reveal_draft()
        elif await addresses_a_colleague(context.message, turn.team) or await self._is_judged_an_aside(context):
            return await turn.stay_silent()
        run = self._agent_run(context)
        if not (answer := await self._follow_steps(context, run)):
            return await turn.stay_silent()
        answer = replace(answer, text=turn.settings.redact(answer.text))
        if answer.awaits_check and context.verifies and not self._can_check_later(context, answer):
            if not has_no_sources(answer, context.question):
                self._draft.show_status(CHECKING)
            answer = await run.check(answer)
        self._lease.ignore_stop()
        self._model_name = answer.model
        if context.overheard:
            await self._on_addressed(context)
        await self._lease.confirm()
        context.notes += run.tool_context.notes
        self.shown = ShownAnswer(context, run, answer)
        return await self._conclude(context, redact_answer(answer) if context.outbound.team else answer)

    async def _is_judged_an_aside(self, context: TurnContext) -> bool:
        """Ask a small model first. It is then not offered `stay_silent`, which it would use at random."""
        agent = self._agent
        if not (agent.model.profile.needs_guidance and stay_silent in agent.tools):
            return False
        self._agent = replace(agent, tools=[tool for tool in agent.tools if tool is not stay_silent])
        return await is_aside(agent.model, context, agent.turn_seconds)

    def _can_check_later(self, context: TurnContext, answer: Answer) -> bool:
        """An answer is shown before its check only if a correction can replace it. One in a file cannot be."""
        display = self._turn.delivery.display(audience_of(self._message))
        return display.can_amend and fits_in_chat(answer.text, self._turn.platform) and not context.checks_first

    async def _prepare(self) -> TurnContext:
        turn, message = self._turn, self._message
        self._replaces = bool(message.edited_at and await find_answer(turn.records, message.turn))
        if addresses_footnote(message):
            self._reveal_draft()
        await turn.usage.carry_over()
        with turn.services.telemetry.stage("preparation"):
            context = await build_context(turn)
        if self._replaces:
            context.may_offer_private_answer = False
        return context

    async def _on_addressed(self, context: TurnContext) -> None:
        for policy in self._turn.policies:
            await policy.on_addressed(context)

    def _reveal_draft(self) -> None:
        if self._is_interactive and not self._replaces:
            self._draft.revealed.set()

    def _agent_run(self, context: TurnContext) -> AgentRun:
        message = context.message
        if message.kind.asker_is_waiting:
            context.outbound.approve = self._approvals.may_send
        tool_context = replace(
            self._agent.context(message.text),
            asker=message.author,
            thread=message.thread,
            audience=Audience.PRIVATE if message.is_private_reply else Audience.THREAD,
            outbound=context.outbound,
        )
        approver = self._approvals if self._is_interactive else None
        # An answer that nobody asked for is posted only if it is verified, so none of its statements may be let off.
        agent = replace(self._agent, is_strict=True) if message.kind.is_unprompted else self._agent
        return AgentRun(agent, context.question, context.memory, tool_context, approver)

    def _steps(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step]:
        for policy in self._turn.policies:
            if steps := policy.steps(context, run):
                return steps
        return run.steps()

    async def _follow_steps(self, context: TurnContext, run: AgentRun) -> Answer | None:
        """Put each step in the draft, and return the answer. None if the model chooses to stay silent."""
        draft = self._draft
        draft.traced = context.traced and (not context.personal or context.message.is_private_reply)
        draft.source_numbers.update(source.number for past in context.memory for source in past.sources)
        draft.source_numbers.update(source.number for source in context.question.sources)
        step = None
        async with aclosing(self._steps(context, run)) as steps:
            async for step in steps:
                if isinstance(step, ToolCall) and step.tool == stay_silent.name and stay_silent in run.agent.tools:
                    return None
                if isinstance(step, TraceStep):
                    run.trace.append(step)
                if isinstance(step, Observation):  # not earlier, since the model may write a note and then stay silent
                    self._reveal_draft()
                draft.add(redact_step(step) if context.outbound.team else step)
        return step if isinstance(step, Answer) else None

    async def _conclude(self, context: TurnContext, answer: Answer) -> Outcome:
        turn, draft = self._turn, self._draft
        for policy in turn.policies:
            if instead := await policy.review(context, answer):
                return instead
        if turn.settings.log_text:
            log.info("Steps: %s Answer: %s", draft.trace, answer.text)
        await save_turn(turn, context, draft.trace, answer)
        for policy in turn.policies:
            await policy.on_stored(answer)
        private_trace = tuple(draft.trace) if context.traced and not draft.traced else ()
        awaits_check = answer.awaits_check and context.verifies
        reply = self._reply(context, answer, awaits_check=awaits_check)
        outcome = Outcome(reply, private_trace=private_trace, awaits_check=awaits_check)
        for policy in turn.policies:
            outcome = await policy.finish(context, outcome)
        return replace(outcome, reply=fit_for_chat(outcome.reply, turn.platform))

    def _reply(self, context: TurnContext, answer: Answer, *, awaits_check: bool) -> Reply:
        trace = tuple(self._draft.trace) if self._draft.traced else ()
        notes = (*dict.fromkeys(context.notes), *([UNSURE] if context.readers.unsure else []))
        parts = Reply(trace=trace, notes=notes, pictures=answer.pictures, files=answer.files)
        is_follow_up = has_no_sources(answer, context.question)  # it may be a courtesy, so its check is not announced
        reply = with_answer(self._agent, parts, answer, is_follow_up=is_follow_up)
        return replace(reply, notes=(NOT_YET, *reply.notes)) if awaits_check and not is_follow_up else reply

    async def _stopped(self) -> Outcome:
        await self._approvals.withdraw()
        progress = self._turn.progress
        has_newer_version, (posts, _) = await progress.has_newer_version(), progress.receipt(ANSWER)
        if not self._draft.revealed.is_set() or (has_newer_version and not posts):
            return SILENCE
        written = self._draft.text
        shown = f"{written}\n\n*Stopped.*".lstrip()
        if written and self._context and not has_newer_version:
            await self._lease.confirm()
            await save_stopped_turn(self._turn, self._context, shown)
        return Outcome(Reply(shown))

    async def _record_usage(self, *, failed: bool) -> None:
        known = {tool.name for tool in self._agent.tools}
        results = [step for step in self._draft.trace if isinstance(step, Observation) and step.tool in known]
        if self._turn.stayed_silent:
            results.append(Observation("", stay_silent.name, "", 0))
        name = self._context.message.author.name if self._context else ""
        await self._turn.usage.count(self._model_name, name, results, failed=failed)
