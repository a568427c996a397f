"""What is particular to a turn that a schedule began."""

import logging
import time
from collections.abc import Sequence

from agent_core.access.permissions import may_post_in
from agent_core.conversation import Audience, Message, PlatformError, Reply
from agent_core.conversation.platform import ReplyHistory
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.origins import record_uses
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import EVERYONE, update_thread
from agent_core.runtime.services import Services
from agent_core.text.markdown import literal

log = logging.getLogger(__name__)

LATE = 600  # seconds


async def barred(services: Services, message: Message) -> Outcome | None:
    """Its owner must still be allowed to post where it goes."""
    if not message.to_channel:
        return None
    team = services.team_of(message)
    return None if team and await may_post_in(team, message.author.id, message.thread) else unposted(message)


def unposted(message: Message) -> Outcome:
    text = (
        f"I did not post “{literal(message.text)}”, as I could not make sure that you and I may both post in its "
        "channel. `briefings` lists what you have set."
    )
    return Outcome(Reply(text, failed=True), Audience.DIRECT)


def reminding(message: Message) -> Outcome | None:
    if not message.reminder:
        return None
    sender = f" from {literal(message.author.name)}" * bool(message.to_channel and message.author.name)
    notes = ("This is late, as I was not running when it was due.",) * (time.time() > message.sent_at + LATE)
    return Outcome(Reply(f"Reminder{sender}: {literal(message.text) or 'the time that you set has come'}", notes=notes))


async def open_to_replies(services: Services, message: Message, posts: Sequence[str]) -> None:
    """Let whoever replies to a briefing go on from it, as from any answer."""
    records, platform = services.records, services.platform_of(message.thread)
    remembered = await records.of(MEMORY, message.thread.key).get(message.turn)
    if not (remembered and isinstance(platform, ReplyHistory)):
        return
    try:
        threads = await platform.threads_under(message, posts)
    except PlatformError as error:
        log.warning("Replies to a briefing will not go on from it: %s", error)
        return
    await record_uses(records, message.turn, [thread.key for thread in threads], remembered.origins)
    for thread in threads:
        await records.of(MEMORY, thread.key).put({message.turn: remembered})
        await update_thread(records, thread, last_answer=message.turn)
        if message.to_channel:
            await update_thread(
                records,
                thread,
                follows=EVERYONE,
                since=min(message.sent_at, remembered.kept_at),
                starter=message.author.id,
                company=True,
            )
