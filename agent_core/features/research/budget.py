"""The time, steps and tokens that the lead and all its sub-agents share."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import ParamSpec, TypeVar

from agent_core.agent import Agent
from agent_core.agent.prompt import LAST_ANSWER
from agent_core.conversation import AnswerText, Retraction, Usage
from agent_core.models import Completion, Model, ModelError, Request, ToolSpec, UserEntry

# Shares of each limit. What the sub-agents leave is for the report and its check.
LOOKING = 0.6  # after this share, nothing more is looked up
ANSWERING = 0.75  # after this share, a sub-agent that has not answered is cut off
WHOLE = 1.0
TURNS_OF_TIME = 5

P = ParamSpec("P")
T = TypeVar("T")


class LimitReached(ModelError):
    """Research has used up its time, its steps or its tokens."""


class ResearchBudget:
    def __init__(self, agent: Agent, on_usage: Callable[[Usage], None], metered: Callable[[], Sequence[int]]) -> None:
        self._metered = metered
        self._settings = settings = agent.settings
        self._seconds = settings.research_seconds or TURNS_OF_TIME * agent.model.profile.turn_seconds
        self._on_usage = on_usage
        self._clock = asyncio.get_running_loop().time
        self._started = self._uncounted_until = self._clock()
        self.steps = 0
        self.usage = Usage()
        self.reached = ""  # the first limit that cut something short

    def count(self, usage: Usage) -> None:
        self.usage += usage
        self._on_usage(usage)

    def deadline(self, share: float) -> float:
        return self._started + share * self._seconds

    def seconds_left(self, share: float) -> float:
        return self.deadline(share) - self._clock()

    def is_spent(self, share: float) -> bool:
        """Whether this share of any limit is used up.

        If so, the asker will be told that the limit was reached, so call it only when a True result makes you give
        something up.
        """
        steps, tokens = self._settings.research_steps, self._settings.research_tokens
        calls = self._metered()
        if self.seconds_left(share) <= 0:
            self.time_out()
        elif max(self.steps, len(calls)) >= share * steps:
            self.reached = self.reached or f"{steps:,} steps"
        elif max(self.usage.tokens, sum(calls)) >= share * tokens:
            self.reached = self.reached or f"{tokens:,} tokens"
        else:
            return False
        return True

    def time_out(self) -> None:
        self.reached = self.reached or f"{self._seconds:,g} seconds"

    @property
    def refusal(self) -> LimitReached:
        fix = "Raise FOOTNOTE_RESEARCH_SECONDS, FOOTNOTE_RESEARCH_STEPS or FOOTNOTE_RESEARCH_TOKENS."
        return LimitReached(f"The research ran into its limit of {self.reached}.", fix)

    def not_counting(self, deciding: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
        """Wrap a wait for a person's approval, so that it uses up none of the time. Overlapping waits count once."""

        async def uncounted(*arguments: P.args, **named: P.kwargs) -> T:
            asked = self._clock()
            try:
                return await deciding(*arguments, **named)
            finally:
                self._started += self._clock() - max(asked, self._uncounted_until)
                self._uncounted_until = self._clock()

        return uncounted


class BudgetedModel:
    """A `Model` that is told to answer once the `LOOKING` share of the budget is spent, and is cut off at `share`."""

    def __init__(self, model: Model, budget: ResearchBudget, share: float) -> None:
        self.name, self.profile = model.name, model.profile
        self.latest: tuple[Request, Completion] | None = None
        self._model, self._budget, self._share = model, budget, share

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        self._model.warm_up(system, tools)

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        budget = self._budget
        if self._share < WHOLE and budget.is_spent(self._share):  # the lead may always write what it has
            raise budget.refusal
        request = replace(request, deadline=min(request.deadline, deadline := budget.deadline(self._share)))
        if request.tools and budget.is_spent(LOOKING) and request.may_call:
            request = replace(request, entries=[*request.entries, UserEntry(LAST_ANSWER)], may_call=False)
        budget.steps += 1
        async with aclosing(self._model.stream(request)) as pieces:
            while piece := await self._next(pieces, deadline):
                if isinstance(piece, Completion):
                    self.latest = request, piece
                    budget.count(piece.usage)
                    if piece.entry.calls and not request.may_call and budget.reached:
                        raise budget.refusal
                yield piece

    async def _next(
        self, pieces: AsyncGenerator[AnswerText | Retraction | Completion], deadline: float
    ) -> AnswerText | Retraction | Completion | None:
        try:
            async with asyncio.timeout_at(deadline):
                return await anext(pieces, None)
        except TimeoutError:
            self._budget.time_out()
            raise self._budget.refusal from None
