"""Direct messages to the admins, such as that the day's money is running out."""

import logging
import re
import time

from agent_core.conversation import Audience, Author, Message, Platform, PlatformBusy, PlatformError, Reply, ThreadId
from agent_core.runtime.records.idempotency import REFUSED
from agent_core.runtime.replies.delivery import NOTICE_SECONDS, deliver
from agent_core.runtime.replies.receipts import UnstoredReceipt
from agent_core.runtime.services import Services
from agent_core.runtime.statistics.costs import NANO, dollars, in_nano
from agent_core.runtime.statistics.tally import day_of
from agent_core.text.markdown import literal

log = logging.getLogger(__name__)

WARNING_SHARE = 0.8


def alert_admins(services: Services, spent: int) -> None:
    """Tell the admins when the day's spend passes `WARNING_SHARE` of the cap, and when it reaches the cap.

    Each admin gets each message once a day, from whichever worker first reaches them.
    """
    limit = in_nano(services.settings.daily_spend)
    if limit and spent >= round(WARNING_SHARE * limit):
        services.background.start(_alert(services, spent, limit))


async def _alert(services: Services, spent: int, limit: int) -> None:
    # The limit is part of the key, so both messages are sent again if the cap is raised.
    occasion = f"{day_of(time.time())} {limit} {'reached' if spent >= limit else 'near'}"
    told = services.records.of(REFUSED, f"admins:{occasion}")
    earlier = await told.read()
    if spent < limit and "log" not in earlier and await told.claim("log", ""):
        log.warning("%.0f%% of FOOTNOTE_DAILY_SPEND (%s) is spent.", 100 * spent // limit, dollars(limit / NANO))
    for platform in services.platforms.values():
        for admin in admins_on(platform, services):
            name = f"{platform.name}:{admin}"
            if name in earlier or not await told.claim(name, ""):
                continue
            try:
                await _send(platform, admin, occasion, Reply(_wording(services, spent, limit)))
            except PlatformError as error:
                log.warning("The admin %s could not be told of the day's spend: %s", admin, error)
                if isinstance(error, PlatformBusy):  # the next question tries again
                    await told.remove(name)


async def notify_admins(services: Services, occasion: str, reply: Reply) -> None:
    for platform in services.platforms.values():
        for admin in admins_on(platform, services):
            try:
                await _send(platform, admin, occasion, reply)
            except PlatformError as error:
                log.warning("The admin %s could not be sent a message: %s", admin, error)


def admins_on(platform: Platform, services: Services) -> list[str]:
    """Return the admins whose ids belong to this platform."""
    return [admin for admin in services.settings.admins if re.fullmatch(platform.person_ids, admin)]


def _wording(services: Services, spent: int, limit: int) -> str:
    cap = f"my daily cap of {dollars(limit / NANO)}"
    text = f"I have spent {dollars(spent / NANO)} today, " + (
        f"which reaches {cap}, so I take no more questions until midnight UTC."
        if spent >= limit
        else f"which passes {WARNING_SHARE:.0%} of {cap}. At the cap I stop answering until midnight UTC."
    )
    guessed = "".join(
        f" I know no price for {literal(price.model)}, so this may be far too high: set `{price.setting}`."
        for price in services.prices.unknown
    )
    return f"{text} `FOOTNOTE_DAILY_SPEND` sets the cap, and `stats` shows who spent it.{guessed}"


async def _send(platform: Platform, admin: str, occasion: str, reply: Reply) -> None:
    thread = ThreadId(platform.name, "", f"alert-{admin}")
    to = Message(occasion, thread, Author(admin), "", time.time(), direct=True)
    display = platform.show(to, Audience.DIRECT, UnstoredReceipt(to.key))
    try:
        await deliver(display, reply, NOTICE_SECONDS)
    finally:
        await display.close()
