"""Checks Slack's tokens and scopes, at the start and for `footnote doctor`. Each failure says how to fix it."""

from agent_core.conversation import Check, PlatformBusy
from agent_core.settings import Settings, SetupError
from bots.slack.api import Api, Identity, SlackRefusal
from bots.slack.manifest import PATH, SCOPES, TEAM_SCOPES

_APP = "Open your app at https://api.slack.com/apps"
_BOT_TOKEN_FIX = f"{_APP}, then OAuth & Permissions, and set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…)."
_APP_TOKEN_FIX = (
    f"{_APP}, then Basic Information, App-Level Tokens. Generate a token with the connections:write scope, "
    "and set SLACK_APP_TOKEN to it (xapp-…)."
)


async def identify(api: Api) -> Identity:
    if not api.client.token:
        raise SetupError(f"SLACK_BOT_TOKEN is not set. {_BOT_TOKEN_FIX}")
    try:
        return await api.identity()
    except SlackRefusal as error:
        raise SetupError(f"Slack refused SLACK_BOT_TOKEN ({error.code}). {_BOT_TOKEN_FIX}") from None


async def socket_address(api: Api, settings: Settings) -> str:
    if not settings.slack_app_token:
        raise SetupError(f"SLACK_APP_TOKEN is not set. {_APP_TOKEN_FIX} For HTTP, set SLACK_SIGNING_SECRET instead.")
    try:
        opened = await api.call("apps.connections.open", {"token": settings.slack_app_token.get_secret_value()})
    except SlackRefusal as error:
        raise SetupError(f"Slack refused SLACK_APP_TOKEN ({error.code}). {_APP_TOKEN_FIX}") from None
    return str(opened["url"])


def uses_http(settings: Settings) -> bool:
    return bool(settings.slack_signing_secret and not settings.slack_app_token)


async def run_checks(api: Api, settings: Settings) -> list[Check]:
    checks = []
    try:
        me = await identify(api)
        checks += [Check("Slack bot token", True, me.label), *_scopes(me, settings)]
    except (SetupError, PlatformBusy) as error:
        checks.append(_failure("Slack bot token", error))
    if uses_http(settings):
        advice = f"Slack must reach {PATH} on port {settings.port}; only its requests can prove the signing secret"
        return [*checks, Check("Slack over HTTP", True, advice)]
    try:
        await socket_address(api, settings)
    except (SetupError, PlatformBusy) as error:
        return [*checks, _failure("Slack app token", error)]
    return [*checks, Check("Slack app token", True, "it can open a Socket Mode connection")]


def _scopes(me: Identity, settings: Settings) -> list[Check]:
    if me.scopes is None:
        return []
    wanted = SCOPES | TEAM_SCOPES
    if not settings.team_messages:  # the library still needs to know who is in a channel
        del wanted["search:read.public"]
    missing = ", ".join(f"{scope} (to {purpose})" for scope, purpose in wanted.items() if scope not in me.scopes)
    fix = f"Missing: {missing}. {_APP}, then OAuth & Permissions. Add them as Bot Token Scopes, and reinstall the app."
    if missing and me.scopes >= SCOPES.keys():
        return [
            Check("Slack scopes", True, f"All works but some use of team messages and documents. {fix} Then restart.")
        ]
    return [Check("Slack scopes", not missing, fix if missing else f"all {len(wanted)} are granted")]


def _failure(name: str, error: SetupError | PlatformBusy) -> Check:
    advice = " Check the network and FOOTNOTE_SLACK_URL, then try again." if isinstance(error, PlatformBusy) else ""
    return Check(name, False, f"{error}{advice}")
