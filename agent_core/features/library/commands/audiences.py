"""Turns the audience that an admin typed into ids. In a message, a channel comes by its name more often than its id."""

import logging
import re
from collections.abc import Sequence

from agent_core.access import ACL, PUBLIC, SOURCE, TEAM, AudienceGate
from agent_core.conversation import Message, PlatformError
from agent_core.conversation.access import Grant
from agent_core.conversation.team import Team
from agent_core.retrieval import LibraryError
from agent_core.runtime.admins import in_each_space
from agent_core.runtime.services import Services
from agent_core.settings.field_types import FINDING_IDS

log = logging.getLogger(__name__)

MOST_ENTRIES = 10
_FILLER = ("and", "the", "only", "just", "whole")
_EVERYONE = ("everyone", "everybody", "all")  # the narrower of the two things that these may mean

_Space = tuple[Team, AudienceGate]


async def audience_named(services: Services, admin: Message, typed: str) -> tuple[ACL | None, bool]:
    """The audience, if one was typed, and whether all in it are full members. Raises `LibraryError`."""
    if not typed:
        return None, False
    words = [word for word in re.findall(r"[^\s,;]+", typed) if word.lower() not in _FILLER]
    if len(words) > MOST_ENTRIES:
        raise LibraryError(f"From chat, an audience may have {MOST_ENTRIES} entries. Use a user group or a role.")
    spaces = [
        (team, AudienceGate(team, each, private=True))
        for each in await in_each_space(services, admin)
        if (team := services.team_of(each))
    ]
    try:
        audience = ACL.parse(" ".join([await _entry(word, admin, spaces) for word in words]))
        in_team = [any([await _is_in_team(team, id) for team, _ in spaces]) for id in audience.ids]
    except ValueError as error:
        raise LibraryError(f"That is no audience: {error}.") from None
    except PlatformError as error:
        log.warning("An audience could not be looked up. %s", error)
        raise LibraryError("I could not look that audience up, so please try again.") from None
    return audience, all(in_team) and not audience.is_public


async def _entry(word: str, admin: Message, spaces: Sequence[_Space]) -> str:
    if word.lower() in (PUBLIC, TEAM, SOURCE):
        return word
    if word.lower() in _EVERYONE:
        return TEAM
    if word.lower() == "me":
        return admin.author.id
    try:
        [id] = ACL.parse(word.lstrip("#@")).ids
    except ValueError:
        return await _channel_named(word, spaces)
    if not any([await team.knows_id(id) for team, _ in spaces]):
        raise LibraryError(f"I know no channel, group, role or person with the id {id}.")
    return id


async def _channel_named(word: str, spaces: Sequence[_Space]) -> str:
    """A channel that the admin may not read looks like one that does not exist."""
    if not word.startswith("#"):  # a person can take the name of a role, so no such name is trusted
        raise LibraryError(
            f"I cannot be sure who {word} is. Give team, public, me, a #channel, or the id of a group, role or person. "
            f"For ids, {FINDING_IDS}."
        )
    found = [each for team, gate in spaces for each in await team.channels_named(word[1:]) if await gate.admit(each.id)]
    match [each for each in found if each.name == word[1:]] or found:
        case [only]:
            return only.id
        case []:
            raise LibraryError(f"I know no channel {word} that you and I can both see.")
        case _:
            raise LibraryError(f"Several channels are named {word}, so give the id of the one that you mean.")


async def _is_in_team(team: Team, id: str) -> bool:
    if await team.channel(id):
        return await team.covers_channel(Grant(whole_team=True), id)
    if await team.is_role(id):
        return True
    members = [await team.member(person) for person in (await team.people_in(id))[: MOST_ENTRIES + 1]]
    return 0 < len(members) <= MOST_ENTRIES and not any(member is None or member.guest for member in members)
