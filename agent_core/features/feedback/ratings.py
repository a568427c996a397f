"""Storing a rating, whether it came by button, reaction or words, and offering another try after a bad one."""

import logging
import time
from dataclasses import replace

from agent_core.conversation import Action, Button, Message, Reaction, Reply
from agent_core.conversation.events import bare_emoji
from agent_core.features.feedback.emoji import emoji_is_good
from agent_core.runtime.command_parser import ButtonResult
from agent_core.runtime.events import AnswerRated
from agent_core.runtime.records.answers import POSTS, StoredAnswer, find_answer
from agent_core.runtime.records.idempotency import is_first
from agent_core.runtime.records.kinds import RETENTION, Kind, Records
from agent_core.runtime.records.origins import uses_of
from agent_core.runtime.records.ratings import count_ratings, gather_stats, ratings_record
from agent_core.runtime.records.threads import expect_complaint, memory_threads
from agent_core.runtime.replies.delivery import post_notice_in_background
from agent_core.runtime.services import TERMINAL, Services, is_allowed
from agent_core.runtime.statistics.ratings import Rating

log = logging.getLogger(__name__)

RATED = Kind("rated:{}", int, RETENTION, "How many ratings a workspace or server has given", None)
REPORT_EVERY = 5
RETRY = "Try again."
OFFER = "Sorry about that. Tell me here what was wrong, and I will try again."
BARE_OFFER = "Sorry about that. Shall I try again?"  # where there is no thread in which to tell Footnote more


async def rate(services: Services, stored: StoredAnswer, by: Message, via: str, *, good: bool) -> Reply | None:
    """Store a rating, and return what there is to say to the person who gave it."""
    in_words = via == "words"
    rating = Rating(stored.message.turn, by.author.id, via, good, time.time(), by.text if in_words else "")
    lines, buttons = [], []
    record = ratings_record(services.records, stored)
    earlier = await record.read(f"{rating.turn} {rating.author} ")
    await record.put({rating.field: rating})
    await count_ratings(services.records, stored)
    services.telemetry.rated(stored.message, good=good)
    if not in_words:
        await services.emit(AnswerRated(stored, by.author, good))
    if not earlier:
        services.metrics.ratings.labels("good" if good else "bad").inc()
        if (share := await _running_share(services, stored)) and by.thread.platform == TERMINAL:
            lines.append(share)
    # A rating in words already says what was wrong, and is answered like any message, so it needs no offer.
    if not good and not in_words and await is_first(services.records, rating.turn, f"offered {rating.author}"):
        for thread in memory_threads(stored.message):
            await expect_complaint(services.records, thread, by.author.id, stored.message.turn)
        lines.append(BARE_OFFER if stored.message.private or stored.message.kind.is_scheduled else OFFER)
        buttons.append(Button("retry", "Try again", stored.message.turn))
    return Reply("\n\n".join(lines), buttons=tuple(buttons)) if lines else None


async def press(services: Services, action: Action) -> ButtonResult:
    """Handle a press of 👍, 👎 or "Try again"."""
    records, origin = services.records, action.origin
    if not (stored := await find_answer(records, action.value)):
        return Reply("I no longer have that answer.")
    if action.name != "retry":
        return await rate(services, stored, origin, "button", good=action.name == "good")
    if not await is_first(records, stored.message.turn, f"retried {origin.author.id}"):
        return None
    again = replace(origin, text=RETRY, mentioned=False, private=stored.message.private)
    await expect_complaint(records, again.own_thread, origin.author.id, action.value)
    return replace(again, sent_at=time.time())


async def rate_by_reaction(services: Services, reaction: Reaction) -> None:
    good, author = emoji_is_good(reaction.emoji) if reaction.emoji else None, reaction.author
    if (good is None and reaction.emoji) or (author and author.is_bot):
        return
    turn = await services.records.of(POSTS, reaction.platform, reaction.post).get("turn")
    if not turn or not (stored := await find_answer(services.records, turn)):
        return
    if reaction.added and author and good is not None:
        by = replace(stored.message, author=author)
        via = f"{reaction.post} {reaction.emoji}"
        if is_allowed(services.settings, by):
            post_notice_in_background(
                services, by, await rate(services, stored, by, via, good=good), f"offer {author.id}"
            )
    elif not reaction.added:
        record = ratings_record(services.records, stored)
        await record.remove(*(name for name, rating in (await record.read(turn)).items() if _removes(reaction, rating)))
        await count_ratings(services.records, stored)


def rating_origin(message: Message) -> str:
    """Return the origin that links a rating in words to the rated answer, so that an edit can find the rating."""
    return f"{message.key}/rating"


async def update_comment(records: Records, message: Message, stored: StoredAnswer | None) -> None:
    """When a message that rated an answer is edited or deleted, the rating stays and its comment follows."""
    for turn in await uses_of(records, rating_origin(message)) if stored else ():
        if stored and (rated := await find_answer(records, turn)):
            ratings = ratings_record(records, rated)
            for name, rating in (await ratings.read(f"{turn} {stored.message.author.id} ")).items():
                if rating.comment and rating.comment == stored.message.text:
                    await ratings.put({name: replace(rating, comment=message.text)})


def _removes(reaction: Reaction, rating: Rating) -> bool:
    post, _, emoji = rating.via.partition(" ")
    return (
        post == reaction.post
        and (not reaction.emoji or bare_emoji(emoji) == bare_emoji(reaction.emoji))
        and (not reaction.author or reaction.author.id == rating.author)
    )


async def _running_share(services: Services, stored: StoredAnswer) -> str:
    settings, scope = services.settings, stored.message.thread.scope
    if await services.records.of(RATED, scope).add("count", 1) % REPORT_EVERY:
        return ""
    found = await gather_stats(services.records, settings.retention_days, scope)
    if found.good_share is None:
        return ""
    share = f"{found.good_share:.0%} of {found.up + found.down} ratings are positive"
    log.info("%s in %s.", share, scope.rstrip(":"))
    return f"{share}."
