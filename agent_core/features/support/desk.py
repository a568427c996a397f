"""Decides whether a support post gets a verified answer, a request for details, a handover to a person, or nothing."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from agent_core.conversation import Answer, Audience, Message, Observation, Step, ToolCall, TraceStep
from agent_core.features.support import handover, preview
from agent_core.features.support.handover import (
    NEED_A_PERSON,
    SOLVED,
    hand_over_unread,
    leave_to_team,
    summary,
    with_ping,
)
from agent_core.features.support.records import called_by, note_request, record_question, requests_for_details
from agent_core.features.support.reply_policy import is_from_team, is_pleasantry
from agent_core.features.support.tools import INSTRUCTIONS, ask_for_details, hand_over
from agent_core.grounding.claims import admits_ignorance
from agent_core.models import ModelError
from agent_core.runtime.context import TurnContext
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.replies.delivery import post_notice
from agent_core.runtime.reply_policy import seems_a_question, stay_silent
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import AgentRun, TurnPolicy
from agent_core.runtime.usage import CapReached
from agent_core.text.markdown import literal
from agent_core.tools import Tool

log = logging.getLogger(__name__)

MOST_REQUESTS = 2  # for details, in one thread
_PLAIN_WORDS = 12


def is_sure(answer: Answer) -> bool:
    """Whether every claim passed the check, one rests on more than an attached file, and it admits to no gap."""
    verdicts = {claim.verdict for claim in answer.claims} - {"no_claim"}
    has_source = any(not quotation.author for quotation in answer.quotations)  # anyone can attach a "policy"
    return verdicts == {"supported"} and has_source and not answer.withheld and not admits_ignorance(answer.text)


class DeskPolicy(TurnPolicy):
    """For a new post that does not mention Footnote, and for what its author says next in the thread."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._services, self._message = turn.services, turn.message
        self._rules = turn.services.channel_of(turn.message.thread)
        self._requests: Sequence[str] = ()  # the earlier turns that asked for details
        self._needs_no_reply = False
        self._answer = Answer("")

    async def intercept(self) -> Outcome | None:
        state = await thread_state(self.turn.records, self._message.thread)
        self._requests = [turn for turn in requests_for_details(state) if turn != self._message.turn]
        self._needs_no_reply = is_pleasantry(self._message) and state.last_answer not in self._requests
        if await is_from_team(self._services, self._message, unsure=False):
            self._log_silence("its author is on the channel's staff (an admin, a moderator or its `handover`)")
            return SILENCE
        return None

    async def prepare(self, context: TurnContext) -> None:
        context.overheard = context.traced = False  # a trace holds the model's unverified thoughts
        context.feedback_noted |= self._message.opens_thread
        if self._rules.support == "preview":
            preview.keep_draft_private(context)

    def steps(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step]:
        return self._steps(self._equipped(run))

    def _equipped(self, run: AgentRun) -> AgentRun:
        """The model is told of no commands, and may keep out only if the wording too suggests that nothing is asked."""
        tools: list[Tool] = [hand_over]
        tools += [ask_for_details] if len(self._requests) < MOST_REQUESTS else []
        tools += [] if seems_a_question(self._message) or self._message.mentioned or self._requests else [stay_silent]
        # A channel's list of tools limits what may be looked up, and these look nothing up.
        offered = [*run.agent.tools, *(tool for tool in tools if self._services.offers(tool.name, None))]
        instructions = f"{run.agent.instructions}\n\n{INSTRUCTIONS}".strip()
        return replace(run, agent=replace(run.agent, tools=offered, instructions=instructions, situation=""))

    async def _steps(self, run: AgentRun) -> AsyncGenerator[Step]:
        if self._needs_no_reply:
            self._log_silence("it is only a greeting, thanks or emoji")
            return
        draft, reason = Answer("", model=run.agent.model.name), handover.ONLY_QUOTES
        if run.agent.model.profile.verifies_reliably:
            reason = handover.NO_ANSWER
            try:
                async with aclosing(_until_decided(run, self._asked(run))) as steps:
                    async for step in steps:
                        if isinstance(step, Answer):
                            draft = step
                        else:
                            yield step
            except ModelError as error:
                log.log(logging.DEBUG if isinstance(error, CapReached) else logging.ERROR, "%s %s", error, error.fix)
                reason, self.turn.has_failed = handover.UNAVAILABLE, True
        async for step in self._ending(run, draft, reason):
            yield step

    def _asked(self, run: AgentRun) -> str:
        """The question. Once details have been asked for, a message such as "Windows" means little without the post."""
        earlier = [past.question.text for past in run.memory] if self._requests else []
        return "\n".join([*earlier, run.question.text])

    async def _ending(self, run: AgentRun, draft: Answer, reason: str) -> AsyncGenerator[Step]:
        """The draft if it is sure, or else what the model chose, or else a handover for `reason`."""
        decision = _decision(run.trace)
        if is_sure(draft):
            yield replace(draft, corrected=False)  # nobody saw the first version
        elif decision and decision.tool == ask_for_details.name and await _only_asks(run, decision.text):
            yield replace(draft, text=literal(decision.text))
        elif decision and decision.tool == stay_silent.name:
            self._log_silence("the model found no question in it")
        else:
            async for step in handover.search_library(run, self._asked(run)):
                yield step
            reason = handover.NEEDS_A_PERSON if decision and decision.tool == hand_over.name else reason
            opening = handover.CALL + reason if self._rules.handover else reason
            found = await summary(self._services, self._message, opening, self.turn.draft.trace)
            yield replace(found, claims=draft.claims, usage=draft.usage, model=draft.model)

    async def review(self, context: TurnContext, answer: Answer) -> Outcome | None:
        self._answer = answer
        await record_question(self._services, self._message, answered=is_sure(answer))
        if await self._team_has_replied():
            self._log_silence("the thread has been left to the staff")
            return SILENCE
        # With nobody to call, a handover is worth posting only for its quotations, or to end a conversation.
        quotes = answer.sources and not self.turn.agent.model.profile.verifies_reliably
        if answer.withheld and not (self._rules.handover or quotes or context.memory):
            self._log_silence("there is no verified answer, and no `handover` to call")
            return await self.turn.stay_silent()
        return None

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        if self._answer.withheld:
            await leave_to_team(self._services, self._message)
        elif not self._answer.claims:
            await note_request(self.turn.records, self._message)
        if self._rules.support == "preview":
            return await preview.send_to_team(self.turn, context.previous_answer)
        if is_sure(self._answer):
            return outcome.with_buttons(SOLVED, NEED_A_PERSON)
        if self._answer.withheld:
            call = await with_ping(self._services, self._message, replace(outcome.reply, buttons=(SOLVED,)))
            return replace(outcome, reply=call)
        return replace(outcome, reply=replace(outcome.reply, buttons=(NEED_A_PERSON,)))

    async def on_failure(self) -> Outcome:
        self.turn.has_failed = True
        if self._needs_no_reply or await self._team_has_replied():
            return SILENCE
        if not (call := await hand_over_unread(self._services, self._message)):
            return await self.turn.stay_silent()
        if self._rules.support == "preview":
            return await preview.send_to_team(self.turn, "")
        return Outcome(await with_ping(self._services, self._message, call))

    def _log_silence(self, reason: str) -> None:
        log.info("A post in the support channel %s gets no reply, because %s.", self._message.thread.channel, reason)

    async def _team_has_replied(self) -> bool:
        """Whether someone from the team has replied in the thread, as they may have while the model worked."""
        state = await thread_state(self.turn.records, self._message.thread)
        return not state.follows and called_by(state) != self._message.turn


async def _until_decided(run: AgentRun, asked: str) -> AsyncGenerator[Step]:
    """The run's steps. They end with its checked answer, or early if the model chooses not to give one.

    The verifier is told that the question was `asked`.
    """
    whole = replace(run, question=replace(run.question, text=asked))
    async with aclosing(run.steps()) as steps:
        async for step in steps:
            yield await whole.check(step) if isinstance(step, Answer) and step.awaits_check else step
            if isinstance(step, Observation) and _decision(run.trace):
                return


async def _only_asks(run: AgentRun, request: str) -> bool:
    """Whether a request for details states nothing unverified. A long one, or one with a figure, is checked."""
    if len(request.split()) <= _PLAIN_WORDS and not any(character.isdigit() for character in request):
        return True
    checked = await run.check(Answer(request))
    return not checked.corrected and all(claim.passed for claim in checked.claims)


def _decision(trace: Sequence[TraceStep]) -> Observation | None:
    """The result of a call that ends the turn, once all the calls of its step have theirs. A handover wins."""
    results = [step for step in trace if isinstance(step, Observation)]
    if len(results) < sum(isinstance(step, ToolCall) for step in trace):
        return None
    endings = (hand_over.name, ask_for_details.name, stay_silent.name)
    return next((each for name in endings for each in results if each.tool == name and not each.failed), None)


async def hand_over_dropped(services: Services, message: Message) -> None:
    """Hand over a post that will have no turn."""
    if is_pleasantry(message) or await is_from_team(services, message, unsure=False):
        return
    if call := await hand_over_unread(services, message):
        stored = await find_answer(services.records, message.turn)
        if stored and services.channel_of(message.thread).support == "preview":
            call = preview.call_to(stored)
        await post_notice(services, message, await with_ping(services, message, call), Audience.THREAD)
