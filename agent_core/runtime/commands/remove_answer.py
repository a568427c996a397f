"""Removing an answer from the chat and from memory, by a command or by a reaction."""

import logging
from dataclasses import replace

from agent_core.access.permissions import may_moderate
from agent_core.conversation import Audience, Message, Platform, PlatformError, Reaction
from agent_core.conversation.events import bare_emoji
from agent_core.conversation.platform import ReplyHistory
from agent_core.conversation.team import team_of
from agent_core.runtime.command_parser import say
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import POSTED_REPLIES, POSTS, find_answer, find_posted_reply
from agent_core.runtime.records.erasure import erase_turn
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.settings import Settings

log = logging.getLogger(__name__)

_BINS = ("🗑", "wastebasket")


async def remove(turn: Turn, argument: str) -> Outcome:
    records, message = turn.records, turn.message
    last = (await thread_state(records, message.own_thread)).last_answer
    chosen = await turn.progress.choose_once("removal", last)
    if not chosen or not (stored := await find_answer(records, chosen)):
        return say("There is no last answer here. To remove an earlier one, react to it with 🗑️.", Audience.ASIDE)
    if not await _may_remove(turn.settings, turn.platform, stored.message, message):
        return say("Only whoever asked, an admin or a moderator can remove an answer.", Audience.ASIDE)
    if await delete_answer(records, turn.platform, stored.message):
        return say("I have removed that answer, and forgotten it.", Audience.ASIDE)
    return say("I have forgotten that answer, but could not delete its post.", Audience.ASIDE)


async def remove_by_reaction(services: Services, reaction: Reaction) -> None:
    if not (reaction.added and reaction.author and bare_emoji(reaction.emoji) in _BINS):
        return
    turn = await services.records.of(POSTS, reaction.platform, reaction.post).get("turn")
    if not turn or not (asked := await _question_of(services.records, turn)):
        return
    platform, by = services.platform_of(asked.thread), replace(asked, author=reaction.author)

    async def removing() -> None:
        if await _may_remove(services.settings, platform, asked, by):
            await delete_answer(services.records, platform, asked)

    services.background.start(removing())


async def delete_answer(records: Records, platform: Platform, asked: Message) -> bool:
    """Erase a turn and delete its posts. False if the posts could not be deleted."""
    await erase_turn(records, asked)
    if (
        asked.private
        or not (shown := await find_posted_reply(records, asked.turn))
        or not isinstance(platform, ReplyHistory)
    ):
        return False
    try:
        if asked.kind.is_scheduled:
            await erase_turn(records, asked, also=await platform.threads_under(asked, shown.posts))
        await platform.remove(asked, shown.posts)
    except PlatformError as error:
        log.warning("An answer could not be deleted: %s", error)
        return False
    await records.of(POSTED_REPLIES, asked.turn).delete()
    return True


async def _question_of(records: Records, turn: str) -> Message | None:
    """Return the message that a turn replied to.

    A reminder and the answer to a deleted question have no `StoredAnswer`, so theirs comes from the
    `PostedReply`.
    """
    if stored := await find_answer(records, turn):
        return stored.message
    return shown.asked if (shown := await find_posted_reply(records, turn)) else None


async def _may_remove(settings: Settings, platform: Platform, asked: Message, by: Message) -> bool:
    return by.author.id == asked.author.id or await may_moderate(settings, team_of(platform, by), by)
