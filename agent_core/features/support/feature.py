"""What the support feature adds to Footnote."""

from collections.abc import Mapping
from dataclasses import replace

from agent_core.conversation import Audience, Message, TurnKind
from agent_core.conversation.events import PlaceDeleted
from agent_core.features.support.commands import COMMANDS
from agent_core.features.support.desk import DeskPolicy, hand_over_dropped
from agent_core.features.support.digest import support_section
from agent_core.features.support.disputes import DisputePolicy, dispute
from agent_core.features.support.mentions import CheckFirstPolicy, MentionPolicy
from agent_core.features.support.preview import ApprovedDraftPolicy
from agent_core.features.support.records import ASKED, update_question
from agent_core.features.support.reply_policy import continues_post, is_from_team, support_reply_policy
from agent_core.features.support.tools import ask_for_details, hand_over
from agent_core.runtime.events import AnswerRated, FeatureEvent, MessageDropped, MessageRevised, QuestionDeleted
from agent_core.runtime.feature import Feature
from agent_core.runtime.records.disputes import DISPUTES
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import ThreadState, memory_threads
from agent_core.runtime.reply_policy import ReplyPolicy
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy

_POLICIES: Mapping[TurnKind, type[TurnPolicy]] = {
    TurnKind.SUPPORT_POST: DeskPolicy,
    TurnKind.APPROVED_DRAFT: ApprovedDraftPolicy,
    TurnKind.DISPUTE: DisputePolicy,
}


class SupportFeature(Feature):
    commands = COMMANDS
    kinds = (ASKED, DISPUTES)
    turn_tools = {ask_for_details.name: "", hand_over.name: ""}

    async def on_event(self, event: FeatureEvent) -> None:
        records = self.services.records
        match event:
            case AnswerRated(stored, by, good=False):
                await dispute(self.services, stored, by)
            case MessageDropped(message):
                self.services.background.start(hand_over_dropped(self.services, message))
            case MessageRevised(message):
                await update_question(records, message)
            case QuestionDeleted(message):
                for thread in memory_threads(message):
                    await records.of(ASKED, thread.key).remove(message.turn)
            case PlaceDeleted(place):
                for record in await records.all(ASKED, place.key):
                    await record.delete()

    async def reply_policy(self, message: Message, state: ThreadState) -> ReplyPolicy | None:
        return await support_reply_policy(self.services, message, state)

    async def classify(self, message: Message) -> Message:
        is_for_desk = message.kind is TurnKind.QUESTION and await continues_post(self.services, message)
        return replace(message, kind=TurnKind.SUPPORT_POST) if is_for_desk else message

    async def explain(self, message: Message, outcome: Outcome) -> Outcome:
        """A trace holds the model's unverified thoughts and raw results, so only the staff see it, and privately."""
        if not (outcome.reply.trace and self.services.channel_of(message.thread).support):
            return outcome
        if await is_from_team(self.services, message, unsure=False):
            return replace(outcome, audience=Audience.PRIVATE)
        return replace(outcome, reply=replace(outcome.reply, trace=()))

    async def digest_section(self, admin: Message, days: int) -> str:
        return await support_section(self.services, admin, days)

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        message = turn.message
        if policy := _POLICIES.get(message.kind):
            return policy(turn)
        if message.is_private_reply or not self.services.channel_of(message.thread).support:
            return None
        return MentionPolicy(turn) if message.kind is TurnKind.QUESTION else CheckFirstPolicy(turn)
