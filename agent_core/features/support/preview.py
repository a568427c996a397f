"""`support = "preview"`: what Footnote would post goes privately to the team, who may post it with a button.

A draft is the turn's stored answer, so that edits, deletions and `forget me` reach it like any other.
"""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

from agent_core.access import channel_at
from agent_core.access.permissions import may_post
from agent_core.agent import PastTurn, Question
from agent_core.conversation import Action, Audience, Button, Message, PlatformError, Reply, TraceStep, TurnKind
from agent_core.features.support.handover import with_ping
from agent_core.features.support.reply_policy import is_from_team
from agent_core.features.support.stored_replies import as_reply, take_up_again
from agent_core.runtime.context import TurnContext
from agent_core.runtime.memory import condense, remember_answer
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.records.revisions import find_intact_answer
from agent_core.runtime.records.threads import update_thread
from agent_core.runtime.replies.delivery import post_notice
from agent_core.runtime.replies.explanation import explanation
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.runtime.visibility import may_see_trace
from agent_core.store import Admission
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

log = logging.getLogger(__name__)

MOST_REVIEWERS = 20  # a larger group is called in the thread instead
NOT_POSTED = "(This reply was not posted.)"
WAITING = "There is something for the team to see about this post."
NOT_THE_TEAM = "Only someone from the team can do that."
GONE = "That draft is out of date, since its question or one of its sources has changed or gone."
_POSTING = {
    Admission.STORED: "I am posting it.",
    Admission.REPEATED: "That draft has been posted already.",
    Admission.FULL: "Too many messages are waiting, so please try again in a few minutes.",
}


def keep_draft_private(context: TurnContext) -> None:
    """The thread's memory gets the draft only when it is posted."""

    def without_answer(question: Question, trace: Sequence[TraceStep], answer: str, budget: int) -> PastTurn:
        return replace(condense(question, trace, answer, budget), answer=NOT_POSTED)

    context.condense, context.feedback_noted = without_answer, True


async def send_to_team(turn: Turn, last_answer: str) -> Outcome:
    """Send the turn's stored answer to each of the team. If none is reached, call them to a button that shows it."""
    services, message = turn.services, turn.message
    await update_thread(turn.records, message.thread, last_answer=last_answer)  # or `why` would show the draft
    if not (stored := await find_answer(turn.records, message.turn)):
        return SILENCE
    draft, send = await _as_draft(services, stored), turn.delivery.send_directly
    sending = [send(draft, person, f"draft {person} {message.edited_at}") for person in await _reviewers(turn)]
    if not any(await asyncio.gather(*sending)):
        await turn.delivery.show(await with_ping(services, message, call_to(stored)), Audience.THREAD, "call")
    return SILENCE


def call_to(stored: StoredAnswer) -> Reply:
    return Reply(WAITING, buttons=(Button("draft", "See it", _draft_id(stored)),))


async def _reviewers(turn: Turn) -> list[str]:
    """Those of the channel's `handover` who may post in the thread, and so may read all that the draft holds."""
    team, thread = turn.team, turn.message.thread
    try:
        people = await team.people_in(turn.services.channel_of(thread).handover) if team else []
    except PlatformError as error:
        log.warning("The team could not be listed, so a draft is offered in its thread. %s", error)
        return []
    if not team or len(people) > MOST_REVIEWERS:
        return []
    place = await channel_at(team, thread)
    if not place and thread.thread == turn.message.id:  # the thread is started only by the first reply
        place = await channel_at(team, replace(thread, thread=""))
    return [person for person in people if place and await may_post(team, person, place)]


async def _as_draft(services: Services, stored: StoredAnswer) -> Reply:
    answer, where = stored.answer, "a support post"
    if team := services.team_of(stored.message):
        with suppress(PlatformError):
            where = f"[{where}]({await team.link(stored.message)})"
    sources = tuple(replace(source, text="") for source in answer.sources)
    if answer.withheld:
        return Reply(f"**I would hand over {where}.**\n\n{answer.text}", sources=sources)
    parts = [f"**Draft for {where}:** {literal(shorten(stored.message.text, 300))}", answer.text]
    parts += ["**How it was checked**", await explanation(answer)] if answer.claims else []
    return Reply("\n\n".join(parts), sources=sources, buttons=(Button("post", "Post", _draft_id(stored)),))


def _draft_id(stored: StoredAnswer) -> str:
    """It changes when the question is edited, so that the old draft's button no longer works."""
    return f"{stored.message.turn} {stored.at} {crc32(stored.message.text.encode(errors='replace'))}"


async def press(services: Services, action: Action) -> Reply | None:
    """Handle "Post" and "See it"."""
    stored = await find_intact_answer(services.records, action.value.partition(" ")[0])
    if not stored or _draft_id(stored) != action.value or not await _may_be_shown(services, stored):
        return Reply(GONE)
    if not await is_from_team(services, replace(stored.message, author=action.origin.author), unsure=False):
        return Reply(NOT_THE_TEAM)
    if action.name == "post":
        return Reply(_POSTING[await take_up_again(services, stored, TurnKind.APPROVED_DRAFT)])
    services.background.start(_show_draft(services, stored, action.origin))
    return None


async def _show_draft(services: Services, stored: StoredAnswer, to: Message) -> None:
    await post_notice(services, to, await _as_draft(services, stored), Audience.PRIVATE)


async def _may_be_shown(services: Services, stored: StoredAnswer) -> bool:
    readers = await services.readers_of(stored.message)
    return await may_see_trace(services.library, readers, stored)


class ApprovedDraftPolicy(TurnPolicy):
    async def intercept(self) -> Outcome:
        turn, message = self.turn, self.turn.message
        stored = await find_intact_answer(turn.records, message.turn)
        if not stored or stored.at != message.edited_at:
            return SILENCE
        await remember_answer(turn, stored.answer.text)
        await update_thread(turn.records, message.thread, last_answer=message.turn)
        return Outcome(as_reply(turn, stored.answer))
