"""Turns in a support channel that someone asked for. Those who read them trust them as they do the desk's answers."""

from collections.abc import AsyncGenerator
from dataclasses import replace

from agent_core.conversation import Answer, Reply, Step, ToolCall
from agent_core.features.support import handover
from agent_core.features.support.desk import is_sure
from agent_core.features.support.records import record_question
from agent_core.runtime.context import TurnContext
from agent_core.runtime.memory import save_turn
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.replies.answers import with_answer
from agent_core.runtime.replies.drafts import DraftProgress
from agent_core.runtime.reply_policy import seems_a_question
from agent_core.runtime.turn_policy import AgentRun, TurnPolicy

NO_SOURCE = "This rests on no source, so it is not checked."
ONLY_REMARKS = "This rests only on what people said in this thread, and not on the team's documents."


class CheckFirstPolicy(TurnPolicy):
    """For a report or a briefing: it is verified before it is shown, even with FOOTNOTE_VERIFY off."""

    async def prepare(self, context: TurnContext) -> None:
        context.verifies = context.checks_first = True


class MentionPolicy(CheckFirstPolicy):
    """An answer that fails its check is withheld. Nobody is called, since the asker is there to press the button."""

    async def prepare(self, context: TurnContext) -> None:
        await super().prepare(context)
        context.traced = False  # a trace holds the model's unverified thoughts, and `why` still shows it to the staff
        self.turn.draft.show_progress(DraftProgress("", "Looking it up", ""))

    def steps(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step] | None:
        return None if run.agent.model.profile.verifies_reliably else self._quote(context, run)

    async def _quote(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step]:
        if context.overheard and not seems_a_question(context.message):
            return
        async for step in handover.search_library(run, run.question.text):
            yield step
        found = await handover.summary(self.turn.services, self.turn.message, handover.ONLY_QUOTES, run.trace)
        yield replace(found, model=run.agent.model.name)

    async def review(self, context: TurnContext, answer: Answer) -> Outcome | None:
        turn, trace = self.turn, self.turn.draft.trace
        if seems_a_question(turn.message) or any(isinstance(step, ToolCall) for step in trace):
            await record_question(turn.services, turn.message, answered=is_sure(answer))
            grounds = answer.sources or answer.quotations  # a follow-up may rest on earlier sources without citing them
            if not answer.withheld and all(source.is_remark for source in grounds):
                context.notes.append(ONLY_REMARKS if grounds else NO_SOURCE)
        if not all(claim.passed for claim in answer.claims):
            found = await handover.summary(turn.services, turn.message, handover.NO_ANSWER, trace)
            answer = replace(found, claims=answer.claims, usage=answer.usage, model=answer.model)
        if not answer.withheld:
            return None
        await save_turn(turn, context, trace, answer)
        return Outcome(with_answer(turn.agent, Reply(buttons=(handover.NEED_A_PERSON,)), answer))
