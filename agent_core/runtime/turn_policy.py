"""The hooks through which a feature changes how a turn goes."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent_core.agent import Agent, Approver, PastTurn, Question
from agent_core.conversation import Answer, Source, Step, TraceStep
from agent_core.runtime.records.progress import Outcome
from agent_core.tools import Context, Tool

if TYPE_CHECKING:
    from agent_core.runtime.context import TurnContext
    from agent_core.runtime.turn import Turn


@dataclass(frozen=True, slots=True)
class AgentRun:
    """The agent and the arguments with which a turn is about to run it."""

    agent: Agent
    question: Question
    memory: Sequence[PastTurn]
    tool_context: Context
    approver: Approver | None
    trace: list[TraceStep] = field(default_factory=list)  # the turn's steps so far, with nothing redacted

    def steps(self) -> AsyncGenerator[Step]:
        """Run the agent. Its answer is not verified yet."""
        return self.agent.run(
            self.question, memory=self.memory, context=self.tool_context, approver=self.approver, verify=False
        )

    async def check(self, answer: Answer) -> Answer:
        """Verify the answer, and revise it once if a claim fails."""
        return await self.agent.check(answer, self.question, self.memory, self.trace, self.tool_context)


class TurnPolicy:
    """One feature's part in one turn. The hooks are in the order in which a turn reaches them.

    Each hook is called on every feature's policy in turn. Where it may return an outcome or steps, the first is used.
    """

    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    async def intercept(self) -> Outcome | None:
        """Reply without the model. This comes after commands and the allow-lists, and before the daily caps."""
        return None

    def around_answer(self) -> AbstractAsyncContextManager[object] | None:
        """Held while the answer is made. Drafts can show, and `stop` works, while it is being entered."""
        return None

    async def prepare(self, context: TurnContext) -> None:
        """Add material or notes to the context, or change its options."""

    async def tools(self, context: TurnContext) -> Sequence[Tool]:
        """Tools for this turn. One with the name of a built-in tool takes its place."""
        return ()

    async def is_available(self) -> bool:
        """Whether `help` should mention the feature's `turn_tools` here."""
        return True

    async def on_addressed(self, context: TurnContext) -> None:
        """The message is meant for Footnote. If it was only overheard, that is known once the agent has answered."""

    def steps(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step] | None:
        """Something to run in place of `run.steps()`. Its last step must be an `Answer`, or it stays silent."""
        return None

    async def review(self, context: TurnContext, answer: Answer) -> Outcome | None:
        """Something to show in place of the answer, which is then not stored."""
        return None

    def origins(self, context: TurnContext, sources: Sequence[Source]) -> Collection[str]:
        """Names for what the turn read that its sources do not name, so that a deletion can reach the stored turn."""
        return ()

    async def on_stored(self, answer: Answer) -> None:
        """The answer has been stored. If it is checked after it is shown, this is called again with its verdicts."""

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        """The answer is stored. Change what is shown, for example by adding a note or a button."""
        return outcome

    async def on_failure(self) -> Outcome | None:
        """Something to show in place of the apology."""
        return None

    async def after_delivery(self, outcome: Outcome, *, shown: bool) -> None:
        """The reply has been posted, or could not be. This is called again when a check has amended it."""
