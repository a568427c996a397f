"""Writes one admin's digest: the week's questions and cost, and then each feature's section."""

import logging
import time

from agent_core.conversation import Message, PlatformError
from agent_core.offload import threaded
from agent_core.retrieval import LibraryError
from agent_core.runtime.admins import in_each_space
from agent_core.runtime.records.answers import last_dates
from agent_core.runtime.records.totals import Totals
from agent_core.runtime.services import Services
from agent_core.runtime.statistics.report import cost_of
from agent_core.runtime.statistics.tally import Stats, summarise
from agent_core.text.plurals import counted

log = logging.getLogger(__name__)

DAYS = 7
INCOMPLETE = "A part of this digest is missing, since I could not look it up."

_summarise = threaded(1)(summarise)


async def week_of(services: Services, admin: Message, *, with_today: bool) -> Stats:
    """The sums of seven UTC days. A weekly digest leaves today to the next one, so that every question counts once."""
    scopes = {each.thread.scope for each in (admin, *await in_each_space(services, admin))}
    if services.is_open_to_strangers(admin.thread):
        scopes.add(f"{admin.thread.platform}:")  # its direct messages belong to no server
    dates = last_dates(DAYS) if with_today else last_dates(DAYS + 1)[1:]
    totals = [(day, await Totals(services.records, day, scope).read()) for day in dates for scope in scopes]
    return await _summarise(totals, DAYS + 1)


async def is_silent(services: Services, week: Stats) -> bool:
    """Whether nobody asked anything, and no sync is failing."""
    try:
        listing = await services.library.listing()
    except LibraryError:
        return False
    return not (week.questions or any(each.is_failing(time.time()) for each in listing.collections))


async def digest_for(services: Services, admin: Message, week: Stats) -> str:
    parts = ["**Footnote's week**", _usage(week)]
    for feature in services.features:
        try:
            parts.append(await feature.digest_section(admin, DAYS))
        except (LibraryError, PlatformError) as error:
            log.warning("A section of a digest is left out. %s", error)
            parts.append(INCOMPLETE)
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


def _usage(week: Stats) -> str:
    cost = f"**Cost: {cost_of(week)}.**"
    if not week.questions:
        return f"Nobody asked a question. {cost}"
    lines = [f"**{counted(week.questions, 'question')}**, {1 - week.failed / week.questions:.0%} answered."]
    if week.good_share is not None:
        lines.append(f"{week.good_share:.0%} of {counted(week.up + week.down, 'rating')} said that an answer was good.")
    if week.down:
        lines.append("`feedback` lists the others.")
    return " ".join([*lines, cost])
