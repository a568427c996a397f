"""Looks up ids and channels on Slack and Discord, for `footnote doctor` and `footnote library add`."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress

from agent_core.access import TEAM, Readers
from agent_core.conversation import Check, Platform, PlatformError
from agent_core.conversation.access import Grant
from agent_core.conversation.team import Team
from agent_core.retrieval import Library, LibraryError
from agent_core.retrieval.listing import Listing
from agent_core.runtime.records import Records
from agent_core.runtime.records.home_servers import HomeServers
from agent_core.runtime.records.library_collections import MissingCollections, about_missing
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import ChannelRules, read_channels
from agent_core.store import StoreError, open_storage
from bots.cli.platforms import open_platforms, platform_of, spaces_of, team_in

_UNSEEN = "Correct the id, or invite Footnote there if it is a private channel."
_MOST_PEOPLE = 50  # of the people file, that are looked up
_LOOKUP_SECONDS = 15


async def describe_ids(ids: Collection[str], settings: Settings) -> list[str]:
    """Say what each id of an audience names, so that a mistyped one is noticed. A failed look-up raises nothing."""
    described, failure = {}, ""
    if reachable := sorted(id for id in ids if platform_of(id) in settings.platforms):
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS), open_platforms(settings) as platforms:
                for id in reachable:
                    platform = platforms[platform_of(id)]
                    if spaces := await spaces_of(platform, settings, [id]):
                        described[id] = await _describe_id(id, [team_in(platform, space) for space in spaces])
        except (PlatformError, SetupError, StoreError, TimeoutError) as error:
            failure = f" {settings.redact(str(error))}".rstrip()
    lines = [*described.values()]
    if rest := ", ".join(sorted(id for id in ids if id not in described)):
        advice = "An id that does not exist matches nobody. `footnote doctor` looks each one up."
        lines.append(f"{rest} could not be looked up.{failure} {advice}")
    return lines


async def _describe_id(id: str, teams: list[Team]) -> str:
    for team in teams:
        if channel := await team.channel(id):
            return f"{id} is the channel #{channel.name}." if channel.name else f"{id} is a group message."
        if await team.knows_id(id):
            person = None if id.startswith("S") or await team.is_role(id) else await team.reader(id)
            return f"{id} is {person.name or 'a person'}." if person else f"{id} is a user group, role or server."
    return f"Footnote cannot see {id}, so it matches nobody for now. {_UNSEEN}"


async def check_audiences(settings: Settings) -> list[Check]:
    """Look up each id that an audience, a setting or an operator's file names, and describe the support channels."""
    channels, listing = read_channels(settings), Listing()
    with Library(settings) as library, suppress(LibraryError):  # the library's own check reports this error
        listing = await library.listing()
    checks = await _check_store(settings, listing)
    wanted = {id: f"the audience of {each.name}" for each in listing.collections for id in each.audience.ids}
    if people := listing.people:
        wanted |= dict.fromkeys([*people.groups, *people.chat_ids[:_MOST_PEOPLE]], "in the people file")
    if settings.platforms and not any(rules.support for rules in channels.values()):
        cause = "no section of its file has `support = true`" if settings.channels_file else "it is not set"
        checks.append(Check("Support", True, f"There is no support channel. See FOOTNOTE_CHANNELS_FILE: {cause}."))
    if not (channels or wanted or settings.admins) or not settings.platforms:
        return checks
    try:
        async with open_platforms(settings) as platforms:
            teams = await _teams(platforms, settings)
            for key, rules in channels.items():
                checks += await _check_channel(key, rules, teams, listing)
            for id, use in wanted.items():
                if not any([await team.knows_id(id) for _, team in teams]):
                    checks.append(Check("Ids", False, f"{id}, {use}, is unknown wherever Footnote answers. {_UNSEEN}"))
            checks += await _check_admins(settings.admins, teams)
    except PlatformError as error:
        return [*checks, Check("Ids", False, f"The ids of channels and audiences could not be looked up. {error}")]
    return checks if not all(check.ok for check in checks) else [*checks, Check("Ids", True, "Each one exists")]


async def _teams(platforms: Mapping[str, Platform], settings: Settings) -> list[tuple[str, Team]]:
    """Each workspace or home server, after its platform's name."""
    from bots.discord import Discord

    teams = []
    for name, platform in platforms.items():
        spaces = await spaces_of(platform, settings)
        if not spaces and isinstance(platform, Discord):  # the servers that it is in become home at its first start
            spaces = await platform.servers()
        teams += [(name, team_in(platform, space)) for space in spaces]
    return teams


async def _check_admins(admins: Collection[str], teams: list[tuple[str, Team]]) -> list[Check]:
    checks = []
    for id in admins:
        if not any([await team.member(id) for name, team in teams if name == platform_of(id)]):
            detail = f"{id}, in FOOTNOTE_ADMINS, is no person in a workspace or server that Footnote answers in."
            checks.append(Check("Ids", False, f"{detail} Correct the id."))
    return checks


async def _check_store(settings: Settings, listing: Listing) -> list[Check]:
    checks = []
    with suppress(SetupError, StoreError):  # the store's own check reports these errors
        async with open_storage(settings) as (store, _):
            records = Records(store, settings.retention)
            if missing := await MissingCollections(records).of(listing):
                checks.append(Check("Library", False, about_missing(missing)))
            servers = HomeServers(records, settings)
            homes = await servers.ids(wait=False)
            if settings.discord_token and (waiting := (await servers.names()).keys() - homes):
                fix = "Footnote does not answer there. `footnote servers` lists them."
                checks.append(Check("Home servers", bool(homes), f"Not approved: {len(waiting)}. {fix}"))
    return checks


async def _check_channel(key: str, rules: ChannelRules, teams: list[tuple[str, Team]], listing: Listing) -> list[Check]:
    """Check one section of the channels file. `teams` pairs each workspace or server with its platform's name."""
    for platform, team in teams:
        if not (channel := await team.channel(key)):
            continue
        if channel.parent:
            return [Check("Ids", False, f"[{key}] in the channels file is a thread. Give its channel's id.")]
        whom, checks = await _check_handover(key, rules.handover, [team])
        if not rules.support:
            return checks
        if not checks:
            kind = "a support channel in preview" if rules.support == "preview" else "a support channel"
            checks = [Check("Support", True, f"#{channel.name} ({key}) is {kind}, and calls {whom}.")]
        return [*checks, *await _check_support(platform, team, key, listing)]
    _, checks = await _check_handover(key, rules.handover, [team for _, team in teams])
    return [
        Check("Ids", False, f"[{key}] in the channels file is no channel that Footnote can see. {_UNSEEN}"),
        *checks,
    ]


async def _check_handover(key: str, id: str, teams: list[Team]) -> tuple[str, list[Check]]:
    """Whom a channel's `handover` calls, in words, or else a failed check."""
    from bots.discord.team import DiscordTeam

    if not id:
        return "nobody, since it has no `handover`", []
    fault = "is no person, user group or role that Footnote can call there. Correct the id."
    for team in teams:
        if not await team.knows_id(id) or await team.channel(id):
            continue
        if isinstance(team, DiscordTeam) and await team.is_role(id):
            return f"the role {await team.role_name(id)} ({id})", []
        if isinstance(team, DiscordTeam) and team.is_everyone(id):
            fault = "is the server's own id, which stands for @everyone. Give the id of a role or a person."
        elif id.startswith("S"):
            return f"the user group {id}", []
        elif person := await team.reader(id):
            return f"{person.name or 'a person'} ({id})", []
    return "", [Check("Ids", False, f"{id}, the handover of [{key}], {fault}")]


async def _check_support(platform: str, team: Team, channel: str, listing: Listing) -> list[Check]:
    """Warn if a support channel may show the team's collections to outsiders, or cannot use them at all."""
    listed = [each for each in listing.collections if listing.restrictions.allows(each.name, channel)]
    private = ", ".join(each.name for each in listed if TEAM in each.audience.entries)
    if platform == "discord" and private:
        advice = "If the server has outsiders, give each a role as its --audience, and make their own documents public."
        return [Check("Support", True, f"Any member of the server can ask about {private} in {channel}. {advice}")]
    if not private or await team.covers_channel(Grant(whole_team=True), channel):
        return []
    has_public = bool(await listing.scope(Readers(channel=channel)))
    fix = "For each that they may read, run `footnote library add NAME --audience public`."
    return [Check("Support", has_public, f"{channel} has guests or outsiders, so it cannot use {private}. {fix}")]
