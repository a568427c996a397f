"""Answering a question: recall, run the agent while drafts show, and keep what came of it."""

import asyncio
import logging
import time
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from agent_core.agent import Agent, Material, PastTurn, Question
from agent_core.agent.question import today
from agent_core.assistant import listening
from agent_core.assistant.approvals import Approvals
from agent_core.assistant.commands import Outcome
from agent_core.assistant.delivery import Screen, audience_of, discreetly
from agent_core.assistant.drafts import Draft, Drafting
from agent_core.assistant.erasure import was_erased_since
from agent_core.assistant.lease import Lease
from agent_core.assistant.limits import spend_tokens
from agent_core.assistant.memory import condense, recall, remember
from agent_core.assistant.progress import Progress
from agent_core.assistant.reading import Reading
from agent_core.assistant.threads import ThreadState, expect_complaint, note, own_thread, remembering_threads, state_of
from agent_core.conversation import Answer, Audience, Button, Observation, Reply, TraceStep, Usage
from agent_core.learning.answers import KeptAnswer, Tally, find_answer, keep_answer, keep_tally
from agent_core.learning.profile import Profile, profile_of
from agent_core.models import ModelError

log = logging.getLogger(__name__)


class Answering:
    def __init__(self, agent: Agent, progress: Progress, screen: Screen, answered: asyncio.Event) -> None:
        self._agent = agent
        self._progress = progress
        self._screen = screen
        self._answered = answered
        self._services = progress.services
        self._message = progress.message
        self._draft = Draft(self._message.turn, self._services.settings.redact)
        self._notes: list[str] = []
        self._usage = Usage()
        self._model = agent.model.name
        self._started = time.monotonic()
        self.learning: asyncio.Task[None] | None = None

    async def run(self, lease: Lease) -> Outcome:
        services, message = self._services, self._message
        display = self._screen.display(audience_of(message))
        async with Drafting(display, self._draft, services.platform_of(message.thread).draft_seconds):
            try:
                async with lease.stoppable():
                    outcome = await self._answer()
                if lease.stopped:
                    outcome = Outcome(Reply(f"{self._draft.text}\n\n*Stopped.*".lstrip()))
            except ModelError as error:
                log.error("%s %s", error, error.fix)
                outcome = Outcome(Reply(str(error), failed=True))
            await self._count(failed=outcome.reply.failed)
        return outcome

    async def _answer(self) -> Outcome:
        services, agent, draft = self._services, self._agent, self._draft
        message = self._message = await services.platform_of(self._message.thread).describe(self._message)
        state, profile, remembered = await asyncio.gather(
            state_of(services, message.thread),
            profile_of(services.store, message, services.settings.timezone),
            recall(services, message, agent.model.budget.memory_chars),
        )
        await self._listen(state, profile)
        question = await self._question(state, profile, max((kept.sent_at for kept in remembered), default=0))
        memory = [kept.turn for kept in remembered]
        traced = next(wish for wish in (message.trace, state.trace, services.settings.trace) if wish is not None)
        draft.traced = traced and (
            not profile.personal or discreetly(message, Audience.PRIVATE) is audience_of(message)
        )
        draft.source_numbers.update(source.number for turn in memory for source in turn.sources)

        context = replace(agent.context(message.text), preferences=profile.preferences)
        gate = Approvals(self._progress, self._screen)
        async with aclosing(
            agent.run(question, memory=memory, context=context, gate=gate, on_usage=self._add)
        ) as steps:
            async for step in steps:
                draft.add(step)
                self._log(step)
        assert isinstance(step, Answer)
        answer, self._model = replace(step, text=services.settings.redact(step.text)), step.model

        if not await was_erased_since(services, message):
            turn = condense(question, draft.trace, answer.text, agent.model.budget.memory_chars)
            await self._keep(turn, answer, profile)
            if context.reported:
                await listening.keep_advice(services, message, context.reported[0])
        return Outcome(self._reply(answer), private_trace=tuple(draft.trace) if traced and not draft.traced else ())

    async def _listen(self, state: ThreadState, profile: Profile) -> None:
        """The message may also be feedback on the answer before."""
        services, message = self._services, self._message
        if noted := await listening.learn_comfort(services, message, profile):
            self._notes.append(noted)
            return
        complaint = state.complaints.get(message.author.id)
        own = state if own_thread(message) == message.thread else await state_of(services, own_thread(message))
        about = complaint or (own.last_answer if own.last_answer != message.turn else "")
        if listening.needs_judging(message, after_answer=bool(about), complaining=bool(complaint)):
            learning = listening.learn_from(services, self._agent.model, message, about, self._answered)
            self.learning = services.background.start(learning)

    async def _question(self, state: ThreadState, profile: Profile, last_heard: float) -> Question:
        services, message = self._services, self._message
        reading = Reading(services, message, self._agent.model.budget.file_chars)
        called_in = message.mentioned and not (message.opens_thread or message.direct)
        await reading.gather(max(last_heard, state.reset_at) if called_in else None)
        self._notes += reading.notes
        if (turn := state.complaints.get(message.author.id)) and (kept := await find_answer(services.store, turn)):
            label = "The asker has just rated this answer as bad, and was asked what was wrong"
            reading.material.append(Material(label, f"Q: {kept.message.text[:500]}\nA: {kept.answer.text[:1000]}"))
        return Question(
            text=f"Brief me on this: {message.text}" if message.scheduled else message.text or "What is this about?",
            asker=message.author.name,
            date=today(datetime.now(ZoneInfo(profile.timezone))),
            material=tuple(reading.material),
            pictures=tuple(reading.pictures),
            lessons=tuple(lesson.text for lesson in profile.shared_lessons + profile.lessons),
        )

    async def _keep(self, turn: PastTurn, answer: Answer, profile: Profile) -> None:
        services, message = self._services, self._message
        asked = replace(message, route="", quoted="", attachments=())
        kept = KeptAnswer(asked, replace(answer, pictures=()), tuple(self._draft.trace), time.time(), profile.personal)
        await self._progress.confirm()
        await asyncio.gather(
            remember(services, message, turn),
            keep_answer(services.store, kept, services.settings.retention),
            *(note(services, thread, last_answer=message.turn) for thread in remembering_threads(message)),
            *([expect_complaint(services, message.thread, message.author.id, None)] if turn.question.material else []),
        )

    def _reply(self, answer: Answer) -> Reply:
        turn, notes = self._message.turn, self._notes
        if answer.unverified:
            notes = [f"Not found in the sources: {'; '.join(answer.unverified)}", *notes]
        if self._message.scheduled:
            notes = [*notes, f"Your briefing on “{self._message.text}”"]
        return Reply(
            answer.text,
            trace=tuple(self._draft.trace) if self._draft.traced else (),
            sources=tuple(replace(source, text="") for source in answer.sources),
            cited=answer.cited,
            notes=tuple(notes),
            pictures=answer.pictures,
            buttons=(Button("good", "👍", turn), Button("bad", "👎", turn)),
            usage=answer.usage,
        )

    def _add(self, usage: Usage) -> None:
        self._usage += usage

    def _log(self, step: object) -> None:
        if self._services.settings.log_text and isinstance(step, TraceStep | Answer):
            log.info("%s", step)

    async def _count(self, *, failed: bool) -> None:
        services, message, known = self._services, self._message, {tool.name for tool in self._agent.tools}
        results = [step for step in self._draft.trace if isinstance(step, Observation) and step.tool in known]
        for result in results:
            services.metrics.tool_calls.labels(result.tool, "failed" if result.failed else "ok").inc()
        tools = tuple(sorted({result.tool for result in results}))
        seconds = round(time.monotonic() - self._started, 3)
        tally = Tally(message.person, self._model, tools, seconds, self._usage.tokens, failed)
        await asyncio.gather(
            keep_tally(services.store, message, tally, services.settings.retention),
            spend_tokens(services, message, self._usage.tokens),
        )
