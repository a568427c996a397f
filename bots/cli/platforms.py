"""Opens Slack and Discord for the commands that look something up there, without listening for messages."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from agent_core.conversation import Author, Message, Platform, ThreadId
from agent_core.conversation.team import Team, TeamPlatform
from agent_core.runtime.records import Records
from agent_core.runtime.records.home_servers import HomeServers
from agent_core.settings import Settings
from agent_core.store import open_storage
from bots.cli.serve import platform_named


@asynccontextmanager
async def open_platforms(settings: Settings) -> AsyncIterator[dict[str, Platform]]:
    """Those that are set up, by name."""
    async with AsyncExitStack() as stack:
        yield {name: await stack.enter_async_context(platform_named(name, settings)) for name in settings.platforms}


def platform_of(id: str) -> str:
    """The name of the platform whose ids look like this one."""
    return "discord" if id.isdigit() else "slack"


async def spaces_of(platform: Platform, settings: Settings, channels: Iterable[str] = ()) -> list[str]:
    """Slack's one workspace, or Discord's home servers. If there are none yet, the servers that hold `channels`."""
    assert isinstance(platform, TeamPlatform)
    if not platform.open_to_strangers:
        return [await platform.space_of("")]
    async with open_storage(settings) as (store, _):
        homes = await HomeServers(Records(store, settings.retention), settings).ids(wait=False)
    return sorted(homes or {await platform.space_of(channel) for channel in channels} - {""})


def team_in(platform: Platform, space: str) -> Team:
    assert isinstance(platform, TeamPlatform)
    return platform.team(Message("", ThreadId(platform.name, space, ""), Author(""), "", 0))
