"""What the messages feature adds to Footnote."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from agent_core.access import AudienceGate
from agent_core.conversation.team import TeamPlatform, has_teams
from agent_core.features.messages.tools import MessageTools
from agent_core.runtime.context import TurnContext
from agent_core.runtime.feature import Feature
from agent_core.runtime.private_answers import private_offer
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.tools import Tool


class MessagesFeature(Feature):
    turn_tools = {
        "search_messages": "Ask what was said or decided in other channels.",
        "read_channel": "Say “catch me up” for a recap.",
        "read_message": "",
    }

    def turn_policy(self, turn: Turn) -> TurnPolicy:
        return MessagesPolicy(turn)


class MessagesPolicy(TurnPolicy):
    @cached_property
    def _platform(self) -> TeamPlatform | None:
        platform = self.turn.platform
        return platform if self.turn.settings.team_messages and has_teams(platform) else None

    async def is_available(self) -> bool:
        return self._platform is not None

    async def tools(self, context: TurnContext) -> Sequence[Tool]:
        if not self._platform:
            return []
        message, agent, gates = context.message, self.turn.agent, context.readers.gates
        team = self._platform.team(message)
        gate = (
            gates[0]
            if message.thread.space and gates
            else AudienceGate(team, message, private=message.is_private_reply)
        )
        return MessageTools(team, gate, message, agent.model, context.profile.timezone, agent.turn_seconds).tools()

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        """Offer a private answer if a channel was refused that the asker alone may read."""
        if context.may_offer_private_answer and (denied := context.readers.gates[0].denied_channels):
            asker = await self.turn.services.readers_of(context.message, private=True)
            for channel in denied:
                if any([await gate.admit(channel) for gate in asker.gates]):
                    return replace(outcome, offer=private_offer(context.message))
        return outcome
