"""Keeping strangers out, on a platform where anyone can add Footnote to a server or write to it."""

import logging
import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from agent_core.conversation import Button, Message, PlatformError, Reply
from agent_core.conversation.retry import with_retries
from agent_core.runtime.admin_alerts import notify_admins
from agent_core.runtime.limits import Refusal, is_open_to_all
from agent_core.runtime.records.idempotency import REFUSED
from agent_core.runtime.services import Services
from agent_core.runtime.statistics.tally import day_of
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

log = logging.getLogger(__name__)

MOST_ALERTS = 5  # a day, since a stranger can cause one with each server that they make
PAUSES = (0.5, 2, 5, 15)  # between tries at looking someone up
NOT_APPROVED = "Sorry, I do not answer in this server until one of my admins approves it."
NOT_A_MEMBER = "Sorry, I answer direct messages only from members of my team's servers."
UNCHECKED = "Sorry, I could not check that you are in one of my team's servers, so please try again."


async def note_start(services: Services, servers: Collection[str]) -> None:
    is_first = await services.home_servers.note_start(servers)
    if homes := await services.home_servers.ids():
        level = logging.WARNING if is_first and len(homes) > 1 else logging.INFO
        log.log(level, "The home servers are %s. `footnote servers` lists and changes them.", ", ".join(sorted(homes)))


async def note_joined(services: Services, server: str, name: str) -> None:
    """Ask the admins about a server that is new and is not home."""
    is_new = await services.home_servers.note_joined(server, name := shorten(name, 100))
    if not is_new or server in await services.home_servers.ids() or services.settings.allowed_servers:
        return
    log.warning("Footnote was added to the server %s. To answer there: footnote servers approve %s", server, server)
    text = (
        f"I was added to the Discord server “{literal(name)}” ({server}), and will not answer there until you approve. "
        f"Its members would then count as the team. To approve, press the button or say `approve server {server}`."
    )
    today = services.records.of(REFUSED, f"servers:{day_of(time.time())}")
    if len(await today.read()) < MOST_ALERTS and await today.claim(server, ""):
        request = Reply(text, buttons=(Button("server", "Approve", server),))
        services.background.start(notify_admins(services, f"server {server}", request))


async def is_in_home(services: Services, message: Message) -> bool:
    """Whether a message is from one of the team's own servers.

    It is also true for a direct message that belongs to no server, whose sender is checked when its turn runs.
    """
    return not message.thread.space or message.thread.space in await services.homes_of(message.thread)


async def stranger_refusal(services: Services, message: Message) -> Refusal | None:
    """Return a refusal if the message is from a stranger, unless it is a command that anyone may give."""
    if not services.is_open_to_strangers(message.thread) or is_open_to_all(services, message):
        return None
    return await _refusal_if_stranger(services, message)


async def is_from_stranger(services: Services, message: Message) -> bool:
    """Whether a message is from an unapproved server, or is a DM from someone who is not known to be in a home one."""
    return services.is_open_to_strangers(message.thread) and bool(await _refusal_if_stranger(services, message))


async def _refusal_if_stranger(services: Services, message: Message) -> Refusal | None:
    thread, author, settings = message.thread, message.author.id, services.settings
    occasion = f"{thread.space or author} {day_of(time.time())}"
    if thread.space:
        cause = f"The server {thread.space} is not approved. To answer there: footnote servers approve {thread.space}"
        return None if await is_in_home(services, message) else Refusal("stranger", NOT_APPROVED, occasion, cause)
    if author in settings.admins or author in settings.allowed_people or not message.kind.uses_model:
        return None
    refusal = Refusal("stranger", NOT_A_MEMBER, occasion)
    for home in sorted(await services.homes_of(thread)):
        try:
            team = services.team_of(replace(message, thread=replace(thread, space=home)))
            if team and (member := await with_retries(partial(team.member, author), PAUSES)) and not member.guest:
                return None
        except PlatformError as error:
            log.warning("Whether someone is in the server %s could not be checked. %s", home, error)
            refusal = Refusal("unchecked", UNCHECKED, message.turn)
    return refusal
