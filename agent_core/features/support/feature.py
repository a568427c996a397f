"""What the support feature adds to Footnote."""

from agent_core.conversation import Message, TurnKind
from agent_core.conversation.events import PlaceDeleted
from agent_core.features.support.answer_or_hand_over import SupportChannelPolicy, SupportPostPolicy
from agent_core.features.support.commands import COMMANDS
from agent_core.features.support.records import ASKED, update_question
from agent_core.features.support.reply_policy import support_reply_policy
from agent_core.runtime.events import FeatureEvent, MessageRevised, QuestionDeleted
from agent_core.runtime.feature import Feature
from agent_core.runtime.records.threads import ThreadState, memory_threads
from agent_core.runtime.reply_policy import ReplyPolicy
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy


class SupportFeature(Feature):
    commands = COMMANDS
    kinds = (ASKED,)

    async def on_event(self, event: FeatureEvent) -> None:
        records = self.services.records
        match event:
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

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        message = turn.message
        if message.kind is TurnKind.SUPPORT_POST:
            return SupportPostPolicy(turn)
        is_open_question = message.kind is TurnKind.QUESTION and not message.is_private_reply
        if is_open_question and self.services.channel_of(message.thread).support:
            return SupportChannelPolicy(turn)
        return None
