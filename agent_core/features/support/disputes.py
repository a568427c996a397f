"""Marks an answer in a support channel as disputed, when someone from the team rates it as bad."""

from contextlib import suppress
from dataclasses import replace

from agent_core.conversation import Audience, Author, Mark, PlatformBusy, Reply, TurnKind
from agent_core.features.support.reply_policy import is_from_team
from agent_core.features.support.stored_replies import take_up_again
from agent_core.runtime.records.answers import StoredAnswer, find_posted_reply
from agent_core.runtime.records.disputes import record_dispute
from agent_core.runtime.records.progress import ANSWER, SILENCE, Outcome
from agent_core.runtime.records.threads import update_thread
from agent_core.runtime.replies.delivery import ANSWER_SECONDS
from agent_core.runtime.replies.marks import mark_answer
from agent_core.runtime.services import Services
from agent_core.runtime.turn_policy import TurnPolicy

DISPUTED = Mark("Disputed", "by the team.")
NOTICE = "The team has disputed my answer above, so please do not rely on it."


async def dispute(services: Services, stored: StoredAnswer, by: Author) -> None:
    asked = stored.message
    if asked.is_private_reply or stored.answer.withheld or not services.channel_of(asked.thread).support:
        return
    if await is_from_team(services, replace(asked, author=by), unsure=False):
        await record_dispute(services.records, stored)
        await take_up_again(services, stored, TurnKind.DISPUTE)


class DisputePolicy(TurnPolicy):
    """The answer is marked, and a reply tells the asker, whom an edit would not notify."""

    async def intercept(self) -> Outcome:
        turn, message = self.turn, self.turn.message
        await update_thread(turn.records, message.thread, follows="", since=message.edited_at)
        with suppress(PlatformBusy):
            await mark_answer(turn.services, message.turn, DISPUTED, patience=ANSWER_SECONDS)
        if posted := await find_posted_reply(turn.records, message.turn):
            # The mark may have needed a post of its own. This turn's list of posts replaces the stored one at its end.
            await turn.progress.save_receipt(ANSWER, posted.posts, posted.state)
        return SILENCE

    async def after_delivery(self, outcome: Outcome, *, shown: bool) -> None:
        if shown:
            await self.turn.delivery.show(Reply(NOTICE), Audience.THREAD, f"disputed {self.turn.message.edited_at}")
