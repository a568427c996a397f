"""What the answers feature adds to Footnote."""

import time
from collections.abc import Sequence
from functools import cached_property, partial

from agent_core.conversation import Message, ThreadId, TurnKind
from agent_core.conversation.events import PlaceDeleted
from agent_core.features.answers.audience import AudienceCheck, Status
from agent_core.features.answers.commands import COMMANDS
from agent_core.features.answers.corrections import take_back
from agent_core.features.answers.edits import follow_revision
from agent_core.features.answers.records import KINDS
from agent_core.features.answers.reviews import ReviewPolicy, embed_and_review_forever
from agent_core.features.answers.search import TeamAnswers
from agent_core.features.answers.wording import in_brief
from agent_core.retrieval.supplements import Supplement
from agent_core.runtime.commands.remove_answer import delete_answer
from agent_core.runtime.events import FeatureEvent, MessageRevised, QuestionDeleted
from agent_core.runtime.feature import Feature, Job
from agent_core.runtime.records import DAY
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.text.plurals import counted

_MOST_IN_DIGEST = 5


class AnswersFeature(Feature):
    commands = COMMANDS
    kinds = KINDS

    @cached_property
    def _answers(self) -> TeamAnswers:
        return TeamAnswers(self.services)

    def supplements(self) -> Sequence[Supplement]:
        return [self._answers]

    def jobs(self) -> Sequence[Job]:
        return [Job(partial(embed_and_review_forever, self.services))]

    async def on_event(self, event: FeatureEvent) -> None:
        match event:
            # A correction that is deleted while its turn runs is saved after the first of these events.
            case MessageRevised(message) | QuestionDeleted(message):
                await self._follow(message)
            case PlaceDeleted(place):
                await self._forget_all_in(place)

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        return ReviewPolicy(turn) if turn.message.kind is TurnKind.REVIEW else None

    async def digest_section(self, admin: Message, days: int) -> str:
        answers = [each for each in (await self._answers.store.all()).values() if not each.owner]
        since = time.time() - days * DAY
        groups = {
            "correction": [each for each in answers if each.is_accepted and each.corrects and each.at > since],
            "waiting suggestion": [each for each in answers if not each.is_accepted],
        }
        check = AudienceCheck(self.services, await self.services.readers_of(admin, private=True), at_home=True)
        parts = []
        for noun, group in groups.items():
            if shown := await check.first(group, len(group), Status.PAUSED):
                parts += [f"**{counted(len(shown), noun)}**", "\n".join(map(in_brief, shown[:_MOST_IN_DIGEST]))]
        return "\n\n".join(parts)

    async def _follow(self, message: Message) -> None:
        services = self.services
        for answer in await follow_revision(services, message):
            services.background.start(take_back(services, answer))
            if message.deleted and answer.corrects:
                services.background.start(self._delete_reply(message))

    async def _delete_reply(self, message: Message) -> None:
        """Footnote's reply to a correction says that it is saved, and may repeat it."""
        await delete_answer(self.services.records, self.services.platform_of(message.thread), message)

    async def _forget_all_in(self, place: ThreadId) -> None:
        for answer in (await self._answers.store.all()).values():
            thread = answer.thread
            if (thread.scope, thread.channel) == (place.scope, place.channel) and place.thread in ("", thread.thread):
                await self._answers.store.forget(answer)
