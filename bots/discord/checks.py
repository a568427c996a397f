"""Help with setting up: the invite link, and the checks of `footnote doctor`."""

from collections.abc import AsyncIterator
from urllib.parse import urlencode

from agent_core.conversation import Check, PlatformError
from agent_core.settings import Settings, SetupError
from bots.discord.application import Application, log_in
from bots.discord.manifest import PERMISSIONS, SCOPES, SlashCommands, differs
from bots.discord.rest import Rest

_ADMINISTRATOR = 1 << 3
_UNREACHED = "Check this machine's connection and https://discordstatus.com, then try again."


async def invite_link(settings: Settings) -> str:
    """The link that adds Footnote to a server with the least permissions. Raises `SetupError`."""
    try:
        async with Rest(settings) as rest:
            return _link(await log_in(rest))
    except PlatformError as error:
        raise SetupError(f"{error}. {_UNREACHED}") from None


async def check(settings: Settings, slashes: SlashCommands) -> list[Check]:
    checks = []
    try:
        async with Rest(settings) as rest:
            async for found in _checks(rest, slashes):
                checks.append(found)
    except SetupError as error:
        checks.append(Check("Discord token", False, str(error)))
    except PlatformError as error:
        checks.append(Check("Discord", False, f"{error}. {_UNREACHED}"))
    return checks


def _link(application: Application) -> str:
    query = {"client_id": application.id, "scope": " ".join(SCOPES), "permissions": sum(PERMISSIONS.values())}
    return f"https://discord.com/oauth2/authorize?{urlencode(query)}"


async def _checks(rest: Rest, slashes: SlashCommands) -> AsyncIterator[Check]:
    application = await log_in(rest)
    yield Check("Discord token", True, f"Logged in as {application.name}")
    reads = application.reads_messages
    yield Check("Discord intents", reads, "Message Content is on" if reads else application.without_content)

    if application.has_endpoint:
        yield Check("Discord commands", False, application.with_endpoint)
    else:
        stale = differs(await rest.call("GET", f"/applications/{application.id}/commands"), slashes)
        yield Check("Discord commands", True, "`footnote run` will register them" if stale else "Registered")

    servers = await rest.call("GET", "/users/@me/guilds")
    lacks = []
    for server in servers:
        held = int(server["permissions"])
        if not held & _ADMINISTRATOR and (missing := [name for name, bit in PERMISSIONS.items() if not held & bit]):
            lacks.append(f"In {server['name']} it lacks {', '.join(missing)}.")
    if not servers:
        yield Check("Discord servers", False, f"It is in no server. Invite it: {_link(application)}")
    elif lacks:
        yield Check("Discord servers", False, f"{' '.join(lacks[:5])} Invite it again: {_link(application)}")
    else:
        yield Check("Discord servers", True, f"It has its permissions in each server checked ({len(servers)})")
