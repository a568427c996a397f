"""Decides whether a support post gets the answer, a handover to a person, or nothing.

The handover is the only ping that Footnote sends.
"""

from contextlib import suppress

from agent_core.access import channel_at
from agent_core.access.permissions import is_role
from agent_core.conversation import Answer, Button, Ping, PlatformError, Reply, ToolCall
from agent_core.features.support.records import CALLED, called_by, save_question
from agent_core.features.support.reply_policy import is_from_team
from agent_core.grounding.claims.statements import admits_ignorance
from agent_core.runtime.context import TurnContext
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.records.threads import thread_state, update_thread
from agent_core.runtime.reply_policy import seems_a_question
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

SOLVED = Button("solved", "Solved", "solved")
NEED_A_PERSON = Button("person", "I need a person", "person")
_MOST_NAMED = 3


class SupportChannelPolicy(TurnPolicy):
    """For a question that mentions Footnote. It is answered as anywhere, and counts towards the gaps."""

    async def review(self, context: TurnContext, answer: Answer) -> Outcome | None:
        if self._is_question:
            await self._record_question(answered=_is_sure(answer))
        return None

    @property
    def _is_question(self) -> bool:
        """Whether the message is a question, judging by its wording or by the model having called a tool for it."""
        return seems_a_question(self.turn.message) or any(isinstance(step, ToolCall) for step in self.turn.draft.trace)

    async def _record_question(self, *, answered: bool) -> None:
        """Store the question for the report on gaps, unless it was asked in a private thread."""
        message, url = self.turn.message, ""
        if team := self.turn.team:
            place = None if message.opens_thread else await channel_at(team, message.thread)
            if not message.opens_thread and (not place or (place.parent and place.entry != "open")):
                return
            with suppress(PlatformError):
                url = await team.link(message)
        await save_question(self.turn.records, message, url, answered=answered)


class SupportPostPolicy(SupportChannelPolicy):
    """For a post that does not mention Footnote. It gets a sure answer, a handover to a person, or nothing."""

    async def intercept(self) -> Outcome | None:
        return SILENCE if await is_from_team(self.turn.services, self.turn.message, unsure=False) else None

    async def prepare(self, context: TurnContext) -> None:
        # A small model mistakes these questions for talk between people, so it may not stay silent.
        if self.turn.agent.model.profile.needs_guidance and seems_a_question(context.message):
            context.may_stay_silent = False

    async def review(self, context: TurnContext, answer: Answer) -> Outcome | None:
        if not _is_sure(answer):
            return await self._give_up(self._what_was_sought()) if self._is_question else await self.turn.stay_silent()
        await super().review(context, answer)
        return SILENCE if await self._team_has_replied() else None

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        return outcome.with_buttons(SOLVED, NEED_A_PERSON)

    async def on_failure(self, *, capped: bool) -> Outcome:
        if self._is_question and not capped:
            return await self._give_up("I could not look this up just now.")
        return SILENCE

    async def _give_up(self, why: str) -> Outcome:
        await self._record_question(answered=False)
        call = None if await self._team_has_replied() else await hand_over(self.turn, f"Can you help? {why}")
        return Outcome(call) if call else await self.turn.stay_silent()

    def _what_was_sought(self) -> str:
        queries = [step.arguments.get("query") for step in self.turn.draft.trace if isinstance(step, ToolCall)]
        named = [*dict.fromkeys(each for each in queries if isinstance(each, str) and each.strip("… "))]
        shown = (named or [self.turn.message.text])[:_MOST_NAMED]
        words = ", ".join(f"“{literal(shorten(each, 80))}”" for each in shown)
        return f"I looked for {words}, and found no sure answer." if named else f"I have no source on {words}."

    async def _team_has_replied(self) -> bool:
        """Whether someone from the team has replied in the thread, as they may have while the model worked."""
        state = await thread_state(self.turn.records, self.turn.message.thread)
        return not state.follows and called_by(state) != self.turn.message.turn


async def hand_over(turn: Turn, text: str) -> Reply | None:
    """Return a reply that pings the channel's `handover`, and stop following the thread until a mention.

    Returns None if the channel names nobody, or if another turn has called them already.
    """
    message = turn.message
    whom = turn.services.channel_of(message.thread).handover
    if not whom or called_by(await thread_state(turn.records, message.thread)) not in ("", message.turn):
        return None
    ping = Ping(whom, role=await is_role(turn.team, whom))
    await update_thread(turn.records, message.thread, {CALLED: message.turn}, follows="", since=message.sent_at)
    return Reply(text, buttons=(SOLVED,), ping=ping)


def _is_sure(answer: Answer) -> bool:
    """Whether it cites a source, passed the checks, and does not say that it found nothing."""
    is_doubted = answer.unverified or answer.unsupported or admits_ignorance(answer.text)
    return bool(answer.cited and answer.sources) and not is_doubted
