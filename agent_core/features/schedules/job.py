"""The background job that puts briefings and reminders in the inbox when they come due.

Nothing records that a briefing was sent. Each occurrence has an id of its own and the inbox takes an id once, so any
number of workers may look for what is due, as often as they like.
"""

import asyncio
import time

from agent_core.features.schedules.records import BRIEFINGS
from agent_core.runtime.records import HOUR
from agent_core.runtime.services import Services, is_allowed
from agent_core.store import Admission

LATEST = 6 * HOUR  # after downtime, one that repeats is skipped if it is later than this
POLL_SECONDS = 15


async def send_briefings(services: Services) -> None:
    """Put each briefing in the inbox when it comes due, for ever."""
    looked = 0.0
    while True:
        now = time.time()
        if await enqueue_due(services, max(looked, now - LATEST), now):
            looked = now - POLL_SECONDS  # the overlap covers one that was being stored meanwhile
        await asyncio.sleep(POLL_SECONDS)


async def enqueue_due(services: Services, after: float, now: float) -> bool:
    """Put what came due between `after` and `now` in the inbox. Returns False if the inbox had no room for one."""
    admissions, record = [], services.records.of(BRIEFINGS)
    for field, briefing in (await record.read()).items():
        if not (platform := services.platforms.get(briefing.platform)):
            continue
        once, message = briefing.schedule.once, briefing.message(after)
        is_over = bool(once <= now if once else now > briefing.created_at + record.lifetime)
        if message.sent_at <= now and (once or not is_over) and is_allowed(services.settings, message):
            admissions.append(await services.inbox.put(platform.lane, message))
            is_over &= admissions[-1] is not Admission.FULL
        if is_over:
            await record.remove(field)
        await asyncio.sleep(0)  # a long list must not hold up the turns
    return Admission.FULL not in admissions
