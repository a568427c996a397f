"""The part of `footnote doctor` that lists the people whom Footnote cannot match to a service's permissions."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from agent_core.access.document_permissions import PermissionTable, shown
from agent_core.access.people import People
from agent_core.conversation import Check, Platform, PlatformError
from agent_core.conversation.access import Reader
from agent_core.retrieval import Library, LibraryError
from agent_core.retrieval.listing import Listing
from agent_core.settings import Settings
from bots.cli.platforms import open_platforms, spaces_of, team_in

_MAP = "To match one, name them in FOOTNOTE_PEOPLE_FILE: see docs/connectors.md."
_NO_ADDRESSES = (
    "Slack gives no e-mail addresses, so its members match no document's permissions. Open your app at "
    "https://api.slack.com/apps, add users:read.email under OAuth & Permissions, and reinstall it."
)


async def check_people(settings: Settings) -> list[Check]:
    """Raises `SetupError` for a mistake in the people file."""
    with Library(settings) as library:
        people, listing = library.people(), Listing()
        with suppress(LibraryError):  # the library's own check reports this error
            listing = await library.listing()
    tables = [each for each in listing.permissions.values() if len(each.public) < len(each.permissions)]
    if not tables or not settings.platforms:
        return []
    try:
        async with open_platforms(settings) as platforms:
            members = await _members(platforms, settings)
    except PlatformError as error:
        return [Check("People", False, f"Slack's members could not be listed. {error}")]
    checks = _check_members(members, people, tables) if members else []
    if settings.discord_token and not (people.groups or any(map(str.isdigit, people.chat_ids))):
        checks.append(Check("People", False, f"Discord gives no addresses, so nobody there is matched yet. {_MAP}"))
    if unclaimed := _unclaimed([*members, *map(Reader, people.chat_ids)], people, tables):
        checks.append(Check("People", True, f"In the services, but matched to nobody: {', '.join(unclaimed)}.\n{_MAP}"))
    return checks


async def _members(platforms: Mapping[str, Platform], settings: Settings) -> list[Reader]:
    return [
        member
        for platform in platforms.values()
        for space in await spaces_of(platform, settings)
        for member in await team_in(platform, space).everyone()
    ]


def _check_members(members: Sequence[Reader], people: People, tables: Collection[PermissionTable]) -> list[Check]:
    named = frozenset[str]().union(*(table.principals for table in tables))
    unmatched = [each for each in members if named.isdisjoint(people.principals(each))]
    if not unmatched:
        return [Check("People", True, f"All {len(members):,} on Slack are matched")]
    listed = "; ".join(sorted(f"{each.name} ({each.id}, {each.email or 'no address'})" for each in unmatched))
    effect = "In a channel that they can read, only public documents of the services are used."
    checks = [Check("People", True, f"On Slack, but in no document's permissions: {listed}.\n{effect} {_MAP}")]
    return checks if any(each.email for each in members) else [Check("People", False, _NO_ADDRESSES), *checks]


def _unclaimed(readers: Sequence[Reader], people: People, tables: Collection[PermissionTable]) -> list[str]:
    """The addresses and accounts in the permissions that none of these people has."""
    claimed = frozenset[str]().union(*map(people.principals, readers))
    unclaimed = {each for table in tables for each in table.principals - table.with_groups(claimed)}
    return shown(each for each in unclaimed if not each.startswith(("group:", "domain:")))
