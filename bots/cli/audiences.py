"""The audience checks that need Slack or Discord: `footnote library search --as`, and part of `footnote doctor`."""

import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from agent_core.access import ACL, TEAM, Readers
from agent_core.conversation import Author, Check, Message, Platform, PlatformError, ThreadId
from agent_core.conversation.access import Grant
from agent_core.conversation.team import Team, TeamPlatform
from agent_core.features.library.consistency import MissingCollections, about_missing
from agent_core.retrieval import Library, LibraryError, Scope
from agent_core.retrieval.listing import Listing
from agent_core.runtime.records import Records
from agent_core.runtime.records.home_servers import HomeServers
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import ChannelRules, read_channels
from agent_core.settings.field_types import FINDING_IDS
from agent_core.store import StoreError, open_storage
from bots.cli.serve import platform_named

_UNSEEN = "Correct the id, or invite Footnote there if it is a private channel."


async def scope_of(typed: str, listing: Listing, settings: Settings) -> Scope:
    """All that the person with this id can search, in private or in any channel that they can read."""
    if not (found := re.fullmatch(r"(?:<@!?)?([UW][A-Z0-9]{2,}|\d{15,20})(?:(?:\|.*)?>)?", typed.strip().upper())):
        raise SetupError(f"--as takes a person's id on Slack or Discord. {FINDING_IDS}.")
    person, name = found[1], "discord" if found[1].isdigit() else "slack"
    async with _platforms(settings) as platforms:
        if not (platform := platforms.get(name)):
            raise SetupError(f"{person} is an id on {name.title()}, which is not set up. `footnote init` adds it.")
        spaces = await _spaces(platform, settings)
        if not any([await _team(platform, space).member(person) for space in spaces]):
            raise SetupError(f"{name.title()} knows no member with the id {person} where Footnote answers.")
        asked = Message("", ThreadId(name, "", ""), Author(person), "", 0)
        readers = Readers.of(platform, asked, spaces, private=True)
        scopes = [await listing.scope(readers)]
        for channel in sorted(frozenset[str]().union(*listing.restrictions.only_in.values())):
            if await readers.may_read(ACL.of(channel)):
                scopes.append(await listing.scope(replace(readers, channel=channel)))
    if readers.unsure:
        raise SetupError(f"{name.title()} did not say what {person} may read. Run `footnote doctor`.")
    names = sorted({name for scope in scopes for name in scope.collections})
    hidden = {pair for scope in scopes for pair in scope.hidden if not any(each.covers(*pair) for each in scopes)}
    return Scope(tuple(names), tuple(sorted(hidden)))


async def check_audiences(settings: Settings) -> list[Check]:
    """Look up each id of the channels file and of each audience, and see that support channels can answer."""
    channels, listing = read_channels(settings), Listing()
    with Library(settings) as library, suppress(LibraryError):  # the library's own check reports this error
        listing = await library.listing()
    checks = await _check_store(settings, listing)
    wanted = {id: f"the audience of {each.name}" for each in listing.collections for id in each.audience.ids}
    wanted |= {rules.handover: f"the handover of [{key}]" for key, rules in channels.items() if rules.handover}
    if not (channels or wanted) or not (settings.uses_slack or settings.discord_token):
        return checks
    try:
        async with _platforms(settings) as platforms:
            named = [*channels, *wanted]
            teams = [
                (name, _team(platform, space))
                for name, platform in platforms.items()
                for space in await _spaces(platform, settings, named)
            ]
            for key, rules in channels.items():
                checks += await _check_channel(key, rules, teams, listing)
            for id, use in wanted.items():
                if id.isdigit() and "discord" in platforms and not any(name == "discord" for name, _ in teams):
                    checks.append(Check("Ids", True, f"{id}, {use}, can be looked up only after the first start."))
                elif not any([await team.knows_id(id) for _, team in teams]):
                    checks.append(Check("Ids", False, f"{id}, {use}, is unknown wherever Footnote answers. {_UNSEEN}"))
    except PlatformError as error:
        return [*checks, Check("Ids", False, f"The ids of channels and audiences could not be looked up. {error}")]
    return checks if not all(check.ok for check in checks) else [*checks, Check("Ids", True, "Each one exists")]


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
        if (channel := await team.channel(key)) and channel.parent:
            return [Check("Ids", False, f"[{key}] in the channels file is a thread. Give its channel's id.")]
        if channel:
            return await _check_support(platform, team, key, listing) if rules.support else []
    return [Check("Ids", False, f"[{key}] in the channels file is no channel that Footnote can see. {_UNSEEN}")]


async def _check_support(platform: str, team: Team, channel: str, listing: Listing) -> list[Check]:
    """Warn if a support channel may show the team's collections to outsiders, or cannot use them at all."""
    listed = [each for each in listing.collections if listing.restrictions.allows(each.name, channel)]
    private = ", ".join(each.name for each in listed if TEAM in each.audience.entries)
    if platform == "discord" and private:
        advice = "If the server has outsiders, give each a role as its --audience, and make their own documents public."
        return [Check("Support", True, f"Any member of the server can ask about {private} in {channel}. {advice}")]
    if not private or await _has_only_full_members(team, channel):
        return []
    has_public = bool(await listing.scope(Readers(channel=channel)))
    fix = "For each that they may read, run `footnote library add NAME --audience public`."
    return [Check("Support", has_public, f"{channel} has guests or outsiders, so it cannot use {private}. {fix}")]


async def _has_only_full_members(team: Team, channel: str) -> bool:
    from bots.slack.access import SlackAccess  # imported here because it loads Slack's SDK

    assert isinstance(team, SlackAccess)
    return await team.covers_channel(Grant(whole_team=True), channel)


@asynccontextmanager
async def _platforms(settings: Settings) -> AsyncIterator[dict[str, Platform]]:
    tokens = {"slack": settings.uses_slack, "discord": settings.discord_token}
    async with AsyncExitStack() as stack:
        yield {name: await stack.enter_async_context(platform_named(name, settings)) for name in tokens if tokens[name]}


async def _spaces(platform: Platform, settings: Settings, channels: Iterable[str] = ()) -> list[str]:
    """Slack's one workspace, or Discord's home servers. If there are none yet, the servers that hold `channels`."""
    assert isinstance(platform, TeamPlatform)
    if not getattr(platform, "open_to_strangers", False):
        return [await platform.space_of("")]
    async with open_storage(settings) as (store, _):
        homes = await HomeServers(Records(store, settings.retention), settings).ids(wait=False)
    return sorted(homes or {await platform.space_of(channel) for channel in channels} - {""})


def _team(platform: Platform, space: str) -> Team:
    assert isinstance(platform, TeamPlatform)
    return platform.team(Message("", ThreadId(platform.name, space, ""), Author(""), "", 0))
