"""A turn in a support channel. Unless Footnote was mentioned, it posts a sure answer or none."""

from contextlib import suppress
from dataclasses import replace

from agent_core.access import channel_at
from agent_core.conversation import Answer, PlatformError, ToolCall
from agent_core.features.support.handover import NEED_A_PERSON, SOLVED, hand_over
from agent_core.features.support.records import save_question
from agent_core.features.support.reply_policy import is_from_team, seems_a_question
from agent_core.grounding.claims.statements import admits_ignorance
from agent_core.runtime.answer import Answering
from agent_core.runtime.context import Preparation
from agent_core.runtime.lease import Lease
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.records.threads import thread_state
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten
from agent_core.tools import Context

_MOST_NAMED = 3


class Supporting(Answering):
    async def run(self, lease: Lease) -> Outcome:
        message = self._message
        if message.support and await is_from_team(self._services, message, unsure=False):
            return SILENCE
        return await super().run(lease)

    async def failure(self, sentence: str, *, capped: bool = False) -> Outcome:
        if not self._message.support:
            return await super().failure(sentence, capped=capped)
        return (
            await self._give_up("I could not look this up just now.") if self._is_question and not capped else SILENCE
        )

    async def _concluded(self, prepared: Preparation, answer: Answer, context: Context, noted: str) -> Outcome:
        is_sure = bool(answer.cited and answer.sources) and not (answer.unverified or answer.unsupported)
        is_sure &= not admits_ignorance(answer.text)
        if self._message.support and not is_sure:
            return await self._give_up(self._sought()) if self._is_question else await self._keep_out()
        if self._is_question:
            await self._record(answered=is_sure)
        if not self._message.support:
            return await super()._concluded(prepared, answer, context, noted)
        if await self._has_stepped_back():
            return SILENCE
        outcome = await super()._concluded(prepared, answer, context, noted)
        return replace(outcome, reply=replace(outcome.reply, buttons=(*outcome.reply.buttons, SOLVED, NEED_A_PERSON)))

    @property
    def _is_question(self) -> bool:
        return seems_a_question(self._message) or any(isinstance(step, ToolCall) for step in self._draft.trace)

    async def _give_up(self, why: str) -> Outcome:
        services, message = self._services, self._message
        await self._record(answered=False)
        whom = "" if await self._has_stepped_back() else services.channel_of(message.thread).handover
        call = await hand_over(services.records, services.team_of(message), message, whom, f"Can you help? {why}")
        return Outcome(call) if call else await self._keep_out()

    def _sought(self) -> str:
        queries = [step.arguments.get("query") for step in self._draft.trace if isinstance(step, ToolCall)]
        named = [*dict.fromkeys(each for each in queries if isinstance(each, str) and each.strip("… "))]
        words = ", ".join(f"“{literal(shorten(each, 80))}”" for each in (named or [self._message.text])[:_MOST_NAMED])
        return f"I looked for {words}, and found no sure answer." if named else f"I have no source on {words}."

    async def _has_stepped_back(self) -> bool:
        """Someone from the team may have replied while the model worked."""
        state = await thread_state(self._services.records, self._message.thread)
        return not state.follows and state.called != self._message.turn

    async def _record(self, *, answered: bool) -> None:
        """A private thread's question stays out of the gaps."""
        message, url = self._message, ""
        if team := self._services.team_of(message):
            place = None if message.opens_thread else await channel_at(team, message.thread)
            if not message.opens_thread and (not place or (place.parent and place.entry != "open")):
                return
            with suppress(PlatformError):
                url = await team.link(message)
        await save_question(self._services.records, message, url, answered=answered)
