"""The model's part in schedules: it reads the requests that the grammar could not.

The call that has the scheduling tools is given the asker's own messages and nothing else, and the agent that reads
pages, files and colleagues' remarks never has those tools. So nobody else's text can set or cancel a schedule. Code
checks what the model proposes and writes the reply, so the model cannot claim what was not done.

Patterns pick the messages that go to that call. The ordinary agent can hand over one that they miss, with a tool that
takes no arguments. Since a page may have prompted that, what it sets waits for the asker's yes.
"""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from agent_core.agent import PastTurn
from agent_core.conversation import Answer, Audience, Observation, Reply, Step, ToolCall, Usage
from agent_core.conversation.refusals import RequestRefused
from agent_core.features.schedules import clarification
from agent_core.features.schedules.clarification import NOT_YET, EarlierTurn
from agent_core.features.schedules.parser import ScheduleRequest, Unplaced, Unsupported
from agent_core.features.schedules.parser.proposals import NOT_UNDERSTOOD, matches_words, to_request
from agent_core.features.schedules.parser.requests import names_a_time_for_me
from agent_core.features.schedules.records import Briefing
from agent_core.features.schedules.scheduler import Scheduler, list_briefings
from agent_core.features.schedules.tools import (
    PROMPT,
    SCHEDULE_TOOLS,
    ScheduleTools,
    examples_for,
    manage_schedules,
    with_calendar,
)
from agent_core.models import Call, Completion, ModelEntry, ModelError, Request, UserEntry
from agent_core.runtime.context import TurnContext
from agent_core.runtime.records.idempotency import ONCE
from agent_core.runtime.replies.delivery import post_notice
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import AgentRun
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten
from agent_core.tools import Context, Tool, ToolResult

log = logging.getLogger(__name__)

NOTHING_SET = "No reminder or briefing was set, changed or cancelled. Say “help” to see how."
CONFIRM = "Say `yes`, or give the day and the hour."
SENT_APART = "Your list is private, so I am sending it to you alone."
MOST_CALLS = 8
_PROMISE = re.compile(
    r"\bI(?:['’]ll| will) (?:remind|ping|notify|nudge|brief) (?:you|everyone|the)\b"
    r"|\bI(?:['’]ve| have)? (?:set|scheduled|cancell?ed|moved|changed|updated)\b[^.]{0,60}\b(?:reminder|briefing)"
    r"|\byou(?:['’]ll| will) be (?:reminded|briefed|notified|pinged)\b"
    r"|\b(?:reminder|briefing) (?:is |has been )?(?:now )?(?:set|scheduled|cancell?ed|moved|changed|updated)\b",
    re.I,
)
_YES = r"(?:yes|yeah|yep|y|ok|okay|sure|right|correct|that['’]?s right|ja|oui|s[ií])(?:,? (?:please|thanks))?[.! ]*"
_CANCELS = (
    r"\b(?:cancel|stop|delete|remove|drop|scrap|clear|kill|end|quit|off|rid|forget|never ?mind|unsubscribe"
    r"|no (?:more|longer|need)|don['’]?t|do not)\b"
)
_ALL = r"\b(?:all|every|everything|both|reminders|briefings)\b"
_REFERS_BACK = r"\b(?:that|this|it|same|these|those)\b"


class SchedulingAgent:
    """Handles one turn's request about schedules, and passes anything else to the ordinary agent."""

    def __init__(self, turn: Turn, context: TurnContext) -> None:
        self._turn, self._turn_context = turn, context
        self._agent, self._services = turn.agent, turn.services
        self._message, self._timezone = context.message, context.profile.timezone
        self._scheduler = Scheduler(turn.services, context.message)
        # The earlier turns of a request, if this message may answer a question about it.
        self._earlier: Sequence[EarlierTurn] = ()
        self._referred_to: list[str] = []  # the asker's earlier questions, if the message refers to one
        self._is_suspected = False
        self._is_handed_over = False
        self._reply = ""  # the reply about schedules, if any. Code writes it, never the model.
        self._needs_answer = False
        self._usage, self._model = Usage(), turn.agent.model.name

    async def steps(self, run: AgentRun) -> AsyncGenerator[Step]:
        context = run.tool_context
        for step in await self._handle_request(context):
            yield step
        if self._is_finished:
            return
        tools = [*run.agent.tools, manage_schedules] if self._may_be_handed_over else run.agent.tools
        ordinary = replace(run, agent=replace(run.agent, tools=tools), memory=[*map(_without_scheduling, run.memory)])
        try:
            async with aclosing(ordinary.steps()) as steps:
                async for each in steps:
                    if isinstance(each, Answer) and self._reply and each.awaits_check and self._turn_context.verifies:
                        each = await ordinary.check(each)  # now, or a revision could reword what was set
                    yield await self._conclude(each, context) if isinstance(each, Answer) else each
                    is_handover = isinstance(each, Observation) and each.tool == manage_schedules.name
                    if is_handover and self._may_be_handed_over:
                        for step in await self._handle_request(context, is_handed_over=True):
                            yield step
                        if self._is_finished:
                            return
        except ModelError as error:
            if not self._reply:
                raise
            log.error("%s %s", error, error.fix)
            yield await self._conclude(Answer(str(error), model=self._model), context)  # what was set must be told

    @property
    def _is_finished(self) -> bool:
        """Whether `_reply` is the whole answer."""
        return bool(self._reply) and not self._needs_answer

    @property
    def _may_be_handed_over(self) -> bool:
        """Whether the ordinary agent gets `manage_schedules`.

        A small model does not, since it would call it for any message that names a time.
        """
        message = self._message
        if self._is_suspected or self._turn_context.overheard or self._agent.model.profile.needs_guidance:
            return False
        names = ("set_schedule", manage_schedules.name)
        return all(self._services.offers(name, message.thread) for name in names) and names_a_time_for_me(message.text)

    async def _handle_request(self, context: Context, *, is_handed_over: bool = False) -> list[Step]:
        """The turn's steps with its answer, or none if the ordinary agent must answer. Raises `ModelError`."""
        self._is_handed_over = is_handed_over
        if any(past.answer.startswith(NOT_YET) for past in self._turn_context.memory):
            unfinished = await clarification.open_request(self._services.records, self._message)
            self._earlier = clarification.answered(unfinished, self._message)
        if not (doubt := self._doubt()):
            return []
        self._is_suspected = True
        if self._turn_context.overheard and not (self._earlier or self._turn.command):
            return []  # it may be meant for a colleague
        tools, confirmed = ScheduleTools(), self._confirmed_calls()
        offered = {each.name: each for each in tools.tools() if self._services.offers(each.name, None)}
        await self._recall()
        calls = confirmed or (await self._ask_model([*offered.values()]) if offered.keys() & {*SCHEDULE_TOOLS} else [])
        steps: list[ToolCall] = []
        results: list[Observation] = []
        for call in calls[:MOST_CALLS]:
            known = None if call.fault else offered.get(call.tool)
            result = await known.run(call.arguments, context) if known else ToolResult("Not run.", failed=True)
            steps.append(ToolCall(call.id, call.tool, call.arguments, known.status(call.arguments) if known else ""))
            results.append(Observation(call.id, call.tool, result.text, failed=result.failed))
        is_garbled = len(calls) > MOST_CALLS or any(each.failed and each.tool in SCHEDULE_TOOLS for each in results)
        self._needs_answer = tools.wants_answer and not doubt.certain
        self._reply = await self._apply_proposals(tools, doubt, is_garbled=is_garbled, is_confirmed=bool(confirmed))
        return (
            [*steps, *results, Answer(self._reply, usage=self._usage, model=self._model)] if self._is_finished else []
        )

    async def _conclude(self, answer: Answer, context: Context) -> Answer:
        """The ordinary answer, with what the asker must know about schedules."""
        if self._reply:
            return replace(answer, text=f"{answer.text}\n\n{self._reply}", usage=answer.usage + self._usage)
        if self._is_suspected or self._message.edited_at:
            await self._scheduler.withdraw()
            await clarification.forget_question(self._services.records, self._message)
        if self._is_suspected or _PROMISE.search(answer.text):
            context.notes.append(NOTHING_SET)
        return replace(answer, usage=answer.usage + self._usage)

    def _doubt(self) -> Unplaced | None:
        """Why the grammar left the message to the model. None if it is not about schedules."""
        try:
            request = clarification.read(self._earlier, self._message, self._timezone)
        except Unplaced as doubt:
            return Unplaced(str(doubt), certain=doubt.certain and not self._earlier)
        except RequestRefused as question:
            return Unplaced(str(question))
        return Unplaced(NOT_UNDERSTOOD) if request or self._is_handed_over or self._was_handed_over() else None

    def _was_handed_over(self) -> bool:
        """Whether the earlier request that this message continues came through `manage_schedules`."""
        return any(each.call.tool == manage_schedules.name for asked in self._earlier for each in asked.past.exchanges)

    def _confirmed_calls(self) -> list[Call]:
        """Return the calls that were proposed in the previous turn, if the asker has just said yes to them."""
        if not (self._earlier and re.fullmatch(_YES, self._message.text.strip(), re.I)):
            return []
        past = self._earlier[-1].past
        calls = [
            each.call for each in past.exchanges if each.call.tool in SCHEDULE_TOOLS and not each.observation.failed
        ]
        return [Call(call.id, call.tool, call.arguments) for call in calls] if past.answer.endswith(CONFIRM) else []

    async def _recall(self) -> None:
        """Load the asker's last two questions if the request refers back, as "send me that every day at 8" does."""
        first = clarification.words_of(self._earlier, self._message)[0]
        if self._turn_context.memory and re.search(_REFERS_BACK, first.text, re.I):
            own = await clarification.own_turns(self._services.records, self._message)
            self._referred_to = [shorten(each.said.text, 300) for each in own if each.said.at < first.at][-2:]

    async def _ask_model(self, tools: Sequence[Tool]) -> list[Call]:
        examples = examples_for(tools) if self._agent.model.profile.needs_guidance else []
        entries = [*examples]
        for each in self._earlier:
            entries += [UserEntry(each.said.text), ModelEntry(each.past.answer)]
        last = clarification.words_of((), self._message)[0]
        entries.append(UserEntry(with_calendar(last, self._timezone, self._referred_to)))
        deadline = asyncio.get_running_loop().time() + self._agent.turn_seconds
        request = Request(PROMPT, entries, deadline, [each.spec for each in tools], examples=len(examples))
        try:
            async with asyncio.timeout_at(deadline), aclosing(self._agent.model.stream(request)) as pieces:
                [completion] = [piece async for piece in pieces if isinstance(piece, Completion)]
        except TimeoutError:
            fix = "Raise FOOTNOTE_TURN_SECONDS, or use a faster model."
            raise ModelError("The model took too long, so I have set nothing. Please try again.", fix) from None
        self._usage, self._model = completion.usage, completion.model
        return list(completion.entry.calls)

    async def _apply_proposals(
        self, tools: ScheduleTools, doubt: Unplaced, *, is_garbled: bool, is_confirmed: bool
    ) -> str:
        """Do what the model asked for, if it is sound, and say what came of it."""
        if is_garbled or tools.question:
            return await self._ask(str(doubt) if is_garbled else literal(shorten(tools.question, 300)))
        if not (tools.proposals or tools.cancellations or tools.wants_list):
            return await self._ask(str(doubt)) if doubt.certain else ""
        said = clarification.words_of(self._earlier, self._message)[: -1 if is_confirmed else None]
        try:
            requests = [to_request(each, said, self._timezone, self._referred_to) for each in tools.proposals]
        except Unsupported as refusal:
            await self._scheduler.withdraw()
            return str(refusal)
        except RequestRefused as question:
            return await self._ask(str(question))
        # The small model misreads too many of the wordings that reach it to be taken at its word.
        is_doubted = self._agent.model.profile.needs_guidance or self._is_handed_over
        if requests and not is_confirmed and (is_doubted or not matches_words(requests, said, self._timezone)):
            return await self._ask(f"Do you mean {' and '.join(map(_describe_request, requests))}? {CONFIRM}")
        return await self._carry_out(requests, tools)

    async def _carry_out(self, requests: Sequence[ScheduleRequest], tools: ScheduleTools) -> str:
        try:
            done = await self._scheduler.set(requests, [each.turn for each in self._earlier])
        except RequestRefused as refusal:
            await self._scheduler.withdraw()
            return str(refusal)
        if not (tools.cancellations or tools.wants_list):
            return done
        found = await self._scheduler.manageable()
        if tools.cancellations:
            chosen = await self._to_cancel(tools.cancellations, found)
            private = await self._scheduler.cancel(chosen, found)
            public = f"I have cancelled {len(chosen)} of yours. " if chosen else "I cancelled nothing. "
        else:
            private, public = list_briefings(found, self._message.author.id), ""
        if self._message.is_private_reply:
            return f"{done}\n\n{private}".strip()
        await post_notice(self._services, self._message, Reply(private), Audience.PRIVATE, "schedules")
        return f"{done}\n\n{public}{SENT_APART}".strip()

    async def _to_cancel(self, cancellations: Sequence[tuple[str, bool]], found: Sequence[Briefing]) -> list[str]:
        """Choose the schedules to cancel: only those that the asker's own words name.

        A retry keeps the first choice.
        """
        words = " ".join(each.text for each in clarification.words_of(self._earlier, self._message))
        older = [each for each in found if not each.was_asked_in(self._message.turn)]
        chosen: list[str] = []
        for about, every in cancellations if re.search(_CANCELS, words, re.I) else ():
            fitting = self._scheduler.named_in(words, about, older)
            if len(fitting) == 1 or (every and re.search(_ALL, words, re.I)):
                chosen += [each.field for each in fitting]
        marks, name = self._services.records.of(ONCE, self._message.turn), f"cancelled {self._message.edited_at}"
        await marks.claim(name, "\n".join(dict.fromkeys(chosen)))
        return (await marks.get(name) or "").splitlines()

    async def _ask(self, question: str) -> str:
        services, self._needs_answer = self._services, False
        await self._scheduler.withdraw()
        return await clarification.ask_back(
            services.records, services.settings, self._message, question, further=bool(self._earlier)
        )


def _describe_request(request: ScheduleRequest) -> str:
    place = "" if not request.channel else f" in {request.channel}" if request.channel.startswith("#") else " here"
    topic = f" “{request.topic}”" if request.topic else ""
    return literal(f"{'a reminder' if request.reminder else 'a briefing on'}{topic}{place} {request.schedule}")


def _without_scheduling(past: PastTurn) -> PastTurn:
    """Remove scheduling calls from a past turn, or the ordinary agent would imitate calls to tools that it lacks."""
    hidden = (*SCHEDULE_TOOLS, "ask_back", manage_schedules.name)
    return replace(past, exchanges=tuple(each for each in past.exchanges if each.call.tool not in hidden))
