"""Puts a lasting note, a `Mark`, on an answer that is already posted.

The adapter reads the post back and edits it. So this works after the stored answer has been erased, and the post keeps
its text, sources, buttons, files and other marks. Showing a whole reply again, as an edited question does, drops them.
"""

import asyncio
import logging
from dataclasses import replace

from agent_core.conversation import Mark, PlatformBusy, PlatformError, Unreachable
from agent_core.conversation.platform import Marking
from agent_core.grounding.notes import CHECKED, CORRECTED
from agent_core.runtime.records.answers import MARKING, POSTED_REPLIES, PostedReply, find_posted_reply
from agent_core.runtime.services import Services

log = logging.getLogger(__name__)

_VOUCHING_NOTES = (CHECKED, CORRECTED)  # a mark casts doubt on its answer, so it takes these away
_ATTEMPT_SECONDS = 12  # less than the lifetime of `MARKING`, so that no write starts once another worker may hold it


async def mark_answer(services: Services, turn: str, mark: Mark, *, patience: float = 60) -> bool:
    """Mark the posted answer of a turn, and return whether it now shows the mark. Nobody is pinged.

    A mark replaces one with the same label, so marking twice changes nothing. Everyone who can read the answer can read
    the mark. It returns False if the answer was ephemeral, has been deleted, or its asker has been erased. It raises
    `PlatformBusy` if the platform is still busy after `patience` seconds.
    """
    clock = asyncio.get_running_loop().time
    give_up, pause = clock() + patience, 0.25
    while True:
        try:
            return await _attempt(services, turn, mark)
        except PlatformBusy as busy:
            if clock() + (wait := busy.retry_after or pause) > give_up:
                raise
            await asyncio.sleep(wait)
            pause = min(2 * pause, 5)
        except PlatformError as error:
            level = logging.INFO if isinstance(error, Unreachable) else logging.WARNING
            log.log(level, "An answer could not be marked: %s", error)
            return False


async def _attempt(services: Services, turn: str, mark: Mark) -> bool:
    """One worker at a time reads and edits a post, or one's mark would overwrite the other's."""
    lock = services.records.of(MARKING, turn)
    if not await lock.claim("held", ""):
        raise PlatformBusy("Another mark is being put on this answer.")
    try:
        async with asyncio.timeout(_ATTEMPT_SECONDS):
            shown = await find_posted_reply(services.records, turn)
            return shown is not None and await _put(services, turn, shown, mark)
    except TimeoutError:
        raise PlatformBusy("The platform took too long over a mark.") from None
    finally:
        await lock.delete()


async def _put(services: Services, turn: str, shown: PostedReply, mark: Mark) -> bool:
    platform = services.platforms.get(shown.asked.thread.platform)
    if not isinstance(platform, Marking):
        return False
    mark = replace(mark, text=services.settings.redact(mark.text), removes=_VOUCHING_NOTES)
    posts = tuple(await platform.mark(shown.asked, shown.posts, mark))
    if posts != shown.posts and await find_posted_reply(services.records, turn) == shown:
        # The mark needed a post of its own, which `remove answer` must delete too.
        await services.records.of(POSTED_REPLIES, turn).put({"reply": replace(shown, posts=posts)})
    return True
