"""The ReAct loop: think, act, observe, and go round again until there is an answer."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Self

from agent_core.agent.correction import Correction, cite_answer
from agent_core.agent.evidence import Evidence
from agent_core.agent.output_limit import within_limit
from agent_core.agent.prompt import system_prompt
from agent_core.agent.question import PastTurn, Question, pair_steps
from agent_core.agent.tool_calls import Approver, ToolCalls
from agent_core.agent.transcript import Transcript
from agent_core.conversation import Answer, AnswerText, Retraction, Step, Thought, TraceStep, Usage
from agent_core.models import Completion, ContextOverflow, Model, ModelEntry, ModelError, Request, open_model
from agent_core.models.protocol import too_slow
from agent_core.models.token_estimates import input_tokens_at, tokens_in
from agent_core.offload import threaded
from agent_core.settings import Settings, load_settings
from agent_core.tools import Cache, Context, Http, OutboundGuard, Tool, open_tools
from agent_core.tools.reading import Reading

UNFINISHED = "I reached my limit of steps or time before I had an answer. A narrower question may get further."
CUT_SHORT = "\n\n(The model's length limit cut this answer short.)"

# Gathering and checking evidence take longer as the text grows. Above this size they run in a thread.
SHORT_CHARS = 2_000
_evidence = threaded(8)(Evidence)


@dataclass(frozen=True)
class Agent:
    """A model with tools. It keeps nothing between runs, so any number of them can share it."""

    model: Model
    tools: Sequence[Tool]
    settings: Settings
    http: Http
    cache: Cache
    instructions: str = ""
    situation: str = ""  # tells the model which platform it is on, and which commands people have there
    is_strict: bool = False  # even a follow-up needs a source for every statement, on whatever subject

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings | None = None, tools: Sequence[Tool] | None = None) -> AsyncIterator[Self]:
        """By default, the settings come from the environment and the tools from the settings."""
        settings = settings or load_settings()
        async with AsyncExitStack() as stack:
            if tools is None:
                tools = await stack.enter_async_context(cls._open_default_tools(settings))
            model = await stack.enter_async_context(open_model(settings))
            http = await stack.enter_async_context(Http(settings))
            yield cls(model, tools, settings, http, Cache(), settings.instructions)

    @staticmethod
    def _open_default_tools(settings: Settings) -> AbstractAsyncContextManager[list[Tool]]:
        """This layer knows no feature. The public `agent_core.Agent` adds their tools."""
        return open_tools(settings)

    async def run(
        self,
        question: str | Question,
        *,
        memory: Sequence[PastTurn] = (),
        context: Context | None = None,
        approver: Approver | None = None,
        on_usage: Callable[[Usage], None] = lambda usage: None,
        evidence: Evidence | None = None,
        verify: bool = True,
    ) -> AsyncGenerator[Step]:
        """Yield each step as it happens, and an `Answer` last. Raises `ModelError`.

        A caller that afterwards needs everything that was read passes its own `evidence`. One that shows the answer
        before it is verified passes `verify=False`, and calls `check` later.
        """
        question = Question(question) if isinstance(question, str) else question
        context = context or self.context(question.text)
        transcript = Transcript(question, memory, self.model.profile)
        size = sum(map(len, [self.instructions, *question.texts])) + sum(turn.size for turn in memory)
        given = question, memory, context.known_urls, self.instructions
        evidence = evidence or (Evidence(*given) if size < SHORT_CHARS else await _evidence(*given))
        calls = ToolCalls(self.tools, context, evidence, approver, self.turn_seconds)
        calls.note_prompt(question, memory)
        usage, trace = Usage(), list[TraceStep]()

        for step in range(self.settings.max_steps + 1):
            last = step == self.settings.max_steps or calls.exhausted
            async with aclosing(self._think(transcript, calls.deadline, context.notes, last=last)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        completion = piece
                    else:
                        yield piece
            entry, usage = completion.entry, usage + completion.usage
            on_usage(completion.usage)
            if completion.reasoning:
                yield Thought(completion.reasoning)
            if last or not entry.calls:
                break
            if entry.text:  # what streamed as an answer was a note before a call
                yield Retraction()
            if entry.text.strip():
                yield Thought(entry.text.strip())
            for call in entry.calls:
                yield calls.announce(call)
            observations = await calls.run(entry.calls)
            trace += [*map(calls.announce, entry.calls), *observations]
            for observation in observations:
                yield observation
            transcript.add(entry, observations)

        context.notes.extend([*sorted(transcript.left_out), *evidence.left_out])
        text = _answer_text(completion)
        is_quick = not evidence.researched and size + len(text) < SHORT_CHARS and "\\" not in text  # formulas are slow
        answer = evidence.cite(text) if is_quick else await cite_answer(evidence, text)
        # A weak verifier cannot tell another subject from an unsupported claim, so it would spoil right follow-ups.
        can_be_judged = self.model.profile.verifies_reliably or not evidence.is_follow_up(answer)
        awaits_check = answer.awaits_check and can_be_judged and text != UNFINISHED
        answer = replace(answer, usage=usage, model=completion.model, awaits_check=awaits_check)
        is_due = verify and self.settings.verify and awaits_check
        yield await self.check(answer, question, memory, trace, context, on_usage) if is_due else answer

    async def check(
        self,
        answer: Answer,
        question: Question,
        memory: Sequence[PastTurn],
        trace: Sequence[TraceStep],
        context: Context,
        on_usage: Callable[[Usage], None] = lambda usage: None,
    ) -> Answer:
        """Verify the answer of a run that has ended, even in another process, and revise it once if a claim fails."""
        evidence = await _evidence(question, memory, context.known_urls, self.instructions)
        evidence.restore(exchanges := pair_steps(trace))
        transcript = Transcript(question, memory, self.model.profile)
        for exchange in exchanges:
            transcript.add_exchange(exchange)
        return await self.correct(answer, evidence, await _conversation(self, transcript, answer.text), on_usage)

    async def correct(
        self, answer: Answer, evidence: Evidence, conversation: Request | None, on_usage: Callable[[Usage], None]
    ) -> Answer:
        """Like `check`, for a caller that has its own evidence and conversation. See `Correction.check`."""
        is_follow_up = evidence.is_follow_up(answer) and not self.is_strict
        correction = Correction(self.model, self.settings, evidence, self.turn_seconds, is_follow_up=is_follow_up)
        checked = await correction.check(answer, conversation)
        on_usage(correction.usage)
        return replace(checked, usage=answer.usage + correction.usage)

    def context(self, question: str = "") -> Context:
        profile = self.model.profile
        return Context(
            self.settings,
            self.http,
            self.cache,
            question,
            profile.result_chars,
            outbound=OutboundGuard(public=[question]),
            reading=Reading.for_model(profile),
            needs_guidance=profile.needs_guidance,
        )

    def warm_up(self) -> None:
        self.model.warm_up(self.system, [tool.spec for tool in self.tools])

    @property
    def turn_seconds(self) -> float:
        return self.settings.turn_seconds or self.model.profile.turn_seconds

    @property
    def system(self) -> str:
        return system_prompt(self.model.profile, self.instructions, self.situation)

    async def _think(
        self, transcript: Transcript, deadline: float, notes: list[str], *, last: bool
    ) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        """One reply from the model. It may run past the deadline by half a turn, so that an answer can be finished."""
        limit = max(deadline, asyncio.get_running_loop().time()) + max(self.turn_seconds / 2, 5)
        specs = [tool.spec for tool in self.tools]
        while True:
            request = Request(self.system, transcript.entries(last=last), limit, specs, may_call=not last)
            try:
                async with aclosing(within_limit(self.model, request, notes)) as stream:
                    while True:
                        async with asyncio.timeout_at(limit):  # never around a `yield`, where it would hit the caller
                            piece = await anext(stream, None)
                        if piece is None:
                            return
                        yield piece
            except ContextOverflow:
                if not transcript.shrink():
                    raise
            except TimeoutError:
                raise too_slow() from None


@threaded(8)
def _conversation(agent: Agent, transcript: Transcript, answer: str) -> Request:
    """The request that gave an answer, with the answer added. It leaves room to ask for a revision."""
    specs, room = [tool.spec for tool in agent.tools], agent.model.profile.window.input_tokens - 2 * tokens_in(answer)
    while True:
        request = Request(agent.system, [*transcript.entries(last=False), ModelEntry(answer)], 0, specs)
        if input_tokens_at(agent.model.name, request) <= room or not transcript.shrink():
            return request


def _answer_text(completion: Completion) -> str:
    if completion.entry.calls:  # it was told to stop calling tools, and did not
        return UNFINISHED
    if not (text := completion.entry.text.strip()):
        fix = "If this recurs, run `footnote doctor` or try another model."
        raise ModelError("The model gave an empty answer, so please try again.", fix)
    return text + CUT_SHORT if completion.cut_short else text
