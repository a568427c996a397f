"""Checks an answer that is already on screen, and stores the result. After a crash it starts from the stored turn."""

import logging
from dataclasses import dataclass, replace

from agent_core.agent.evidence import has_no_sources
from agent_core.conversation import Answer, Observation, TurnLost
from agent_core.grounding.claims import unchecked
from agent_core.grounding.notes import NOT_YET, UNCHECKED
from agent_core.runtime.context import TurnContext, build_context
from agent_core.runtime.lease import Lease
from agent_core.runtime.memory import amend_turn
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.revisions import find_intact_answer
from agent_core.runtime.replies.answers import with_answer
from agent_core.runtime.team_sources import redact_answer
from agent_core.runtime.toolset import agent_for
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import AgentRun

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ShownAnswer:
    context: TurnContext
    run: AgentRun
    answer: Answer


async def check_shown(turn: Turn, lease: Lease, outcome: Outcome, shown: ShownAnswer | None) -> Outcome:
    """Return the outcome as the check leaves it. `shown` is None if an earlier attempt at the turn wrote the answer."""
    try:
        if shown := shown or await _restored(turn):
            return await _check(turn, lease, outcome, shown)
    except TurnLost:
        raise
    except Exception:
        log.exception("A check failed. This is a fault in Footnote: please report it with this traceback.")
    return left_unchecked(outcome)


def left_unchecked(outcome: Outcome) -> Outcome:
    notes = tuple(UNCHECKED if note == NOT_YET else note for note in outcome.reply.notes)
    return Outcome(replace(outcome.reply, notes=notes, amends=True), outcome.audience)


async def _check(turn: Turn, lease: Lease, outcome: Outcome, shown: ShownAnswer) -> Outcome:
    answer = shown.answer
    async with lease.stoppable():
        answer = await shown.run.check(answer)
    answer = unchecked(answer) if answer.awaits_check else answer  # someone stopped it
    answer = redact_answer(answer) if shown.context.outbound.team else answer
    await lease.confirm()
    await turn.usage.update()
    await amend_turn(turn, shown.context, answer)
    for policy in turn.policies:
        await policy.on_stored(answer)
    reply = with_answer(turn.agent, outcome.reply, answer, is_follow_up=has_no_sources(answer, shown.run.question))
    return Outcome(replace(reply, amends=True), outcome.audience)


async def _restored(turn: Turn) -> ShownAnswer | None:
    if not (stored := await find_intact_answer(turn.records, turn.message.turn)):
        return None
    context = await build_context(turn)
    agent = await agent_for(turn, context)
    results = [step for step in stored.trace if isinstance(step, Observation)]
    context.outbound.team = any(source.team for result in results for source in result.sources)
    await turn.usage.carry_over()
    await turn.usage.count(stored.answer.model, context.message.author.name, results, failed=False)
    run = AgentRun(agent, context.question, context.memory, agent.context(), None, [*stored.trace])
    return ShownAnswer(context, run, stored.answer)
