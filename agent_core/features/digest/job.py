"""The background job that puts each admin's digest in the inbox on Monday morning.

Nothing records that one was sent. Each week's has an id of its own and the inbox takes an id once, so any number of
workers may look for what is due.
"""

import asyncio
import logging
import time
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from agent_core.conversation import Author, Message, Platform, PlatformError, ThreadId, TurnKind
from agent_core.conversation.team import has_teams
from agent_core.runtime.admin_alerts import admins_on
from agent_core.runtime.admins import in_each_space
from agent_core.runtime.services import Services, is_allowed

log = logging.getLogger(__name__)

POLL_SECONDS = 300
HOURS = range(9, 18)
WEEKDAYS = range(3)  # Monday or, if no worker ran then, Tuesday or Wednesday


async def send_digests(services: Services) -> None:
    while services.settings.admins:
        await asyncio.sleep(POLL_SECONDS)
        await enqueue_due(services, time.time())


async def enqueue_due(services: Services, now: float) -> None:
    for platform in services.platforms.values():
        for admin in admins_on(platform, services):
            try:
                await _enqueue_if_due(services, platform, admin, now)
            except PlatformError as error:
                log.warning("The digest of the admin %s is put off. %s", admin, error)


async def _enqueue_if_due(services: Services, platform: Platform, admin: str, now: float) -> None:
    space = await platform.space_of("") if has_teams(platform) else ""
    thread = ThreadId(platform.name, space, f"digest-{admin}")
    message = Message("", thread, Author(admin), "", time.time(), direct=True, kind=TurnKind.DIGEST)
    local = datetime.fromtimestamp(now, await zone_of(services, message))
    if local.weekday() in WEEKDAYS and local.hour in HOURS and is_allowed(services.settings, message):
        await services.inbox.put(platform.lane, replace(message, id=f"{local:%G-W%V}"))


async def zone_of(services: Services, admin: Message) -> ZoneInfo:
    """Discord tells no time zone, so there it is the one that the admin has set, in a direct message or any server."""
    profiles = [await services.profile_of(each) for each in (admin, *await in_each_space(services, admin))]
    return ZoneInfo(next((each for each in profiles if "timezone" in each.chosen), profiles[0]).timezone)
