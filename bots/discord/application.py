"""Logs in to Discord, and describes the application that the token belongs to."""

from dataclasses import dataclass

from agent_core.settings import SetupError
from bots.discord.rest import DiscordRefusal, Rest

PORTAL = "https://discord.com/developers/applications"
BAD_TOKEN = f"Discord refused DISCORD_TOKEN. At {PORTAL}, open your application, press Bot > Reset Token, and use that."

_MESSAGE_CONTENT = 1 << 18 | 1 << 19


@dataclass(frozen=True, slots=True)
class Application:
    id: str
    bot: str  # its user's id
    name: str
    reads_messages: bool
    has_endpoint: bool

    @property
    def without_content(self) -> str:
        return (
            "The Message Content intent is off, so Footnote reads only mentions, commands and direct messages: it"
            " cannot see plain follow-ups in its threads, or what was said before it was called."
            f" Switch it on at {PORTAL}/{self.id}/bot (a Footnote that is already running then needs a restart)."
        )

    @property
    def with_endpoint(self) -> str:
        return (
            "An Interactions Endpoint URL is set, so slash commands and buttons never reach Footnote."
            f" Clear it at {PORTAL}/{self.id}/information"
        )


async def log_in(rest: Rest) -> Application:
    """Check the token, and look up its application. Raises `SetupError` or `PlatformBusy`."""
    if not rest.token:
        raise SetupError(f"DISCORD_TOKEN is not set. Copy it from your application's Bot page at {PORTAL}")
    if not (rest.token.isascii() and rest.token.isprintable()):
        raise SetupError(BAD_TOKEN)
    try:
        user = await rest.call("GET", "/users/@me")
        found = await rest.call("GET", "/oauth2/applications/@me")
    except DiscordRefusal as refusal:
        elsewhere = f"{refusal}. Check that FOOTNOTE_DISCORD_URL is unset, or ends in /api/v10."
        raise SetupError(BAD_TOKEN if refusal.status == 401 else elsewhere) from None
    reads = bool(found.get("flags", 0) & _MESSAGE_CONTENT)
    return Application(found["id"], user["id"], user["username"], reads, bool(found.get("interactions_endpoint_url")))
