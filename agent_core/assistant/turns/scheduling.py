"""The model's part in schedules."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field, fields
from typing import Any

from agent_core.agent import Agent, Question
from agent_core.assistant.commands.research import topic_of
from agent_core.assistant.services import Services
from agent_core.assistant.turns.preparation import Preparation
from agent_core.conversation import Answer, Step
from agent_core.tools import Context

NOTHING_SET = "No reminder or briefing was set, changed or cancelled. Say “help” to see how."
_PROMISE = re.compile(
    r"\bI(?:['’]ll| will) (?:remind|ping|notify|nudge|brief) (?:you|everyone|the)\b"
    r"|\bI(?:['’]ve| have)? (?:set|scheduled|cancell?ed|moved|changed|updated)\b[^.]{0,60}\b(?:reminder|briefing)"
    r"|\b(?:reminder|briefing) (?:is |has been )?(?:now )?(?:set|scheduled|cancell?ed|moved|changed|updated)\b",
    re.I,
)


async def with_scheduling(agent: Agent, services: Services, prepared: Preparation) -> Agent:
    """The agent for this turn. Call it last, once the agent has all its tools."""
    if prepared.message.scheduled or prepared.message.support or topic_of(prepared.message):
        return agent
    return SchedulingAgent(**{each.name: getattr(agent, each.name) for each in fields(Agent)}, ordinary=agent)


@dataclass(frozen=True)
class SchedulingAgent(Agent):
    """Answers as `ordinary` does, and corrects an answer that claims to have set or cancelled something."""

    ordinary: Agent = field(kw_only=True)

    async def run(
        self, question: str | Question, *, context: Context | None = None, **more: Any
    ) -> AsyncGenerator[Step]:
        context = context or self.context()
        async with aclosing(self.ordinary.run(question, context=context, **more)) as steps:
            async for step in steps:
                if isinstance(step, Answer) and _PROMISE.search(step.text):
                    context.notes.append(NOTHING_SET)
                yield step
