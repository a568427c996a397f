"""The gateway connection, and the cache of servers and channels that it fills. Both are run by discord.py."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import discord
from discord.backoff import ExponentialBackoff
from yarl import URL

from agent_core.settings import Settings, SetupError
from bots.discord.application import BAD_TOKEN, Application
from bots.discord.events import Location
from bots.discord.manifest import INTENTS, Payload
from bots.discord.rest import Rest

log = logging.getLogger(__name__)

_REPORTED = (
    "MESSAGE_CREATE",
    "MESSAGE_UPDATE",
    "MESSAGE_DELETE",
    "MESSAGE_DELETE_BULK",
    "INTERACTION_CREATE",
    "MESSAGE_REACTION_ADD",
    "MESSAGE_REACTION_REMOVE",
    "MESSAGE_REACTION_REMOVE_ALL",
    "MESSAGE_REACTION_REMOVE_EMOJI",
)
_ALSO_PARSED = ("READY", "GUILD_CREATE", "THREAD_DELETE", "CHANNEL_DELETE")  # the library parses these too
_SPARE_SESSIONS = 20  # Discord resets the token of a bot that starts more sessions in a day than it is allowed
_AUTHENTICATION_FAILED = 4004


class Gateway:
    def __init__(self, settings: Settings, rest: Rest, application: Application) -> None:
        self._settings = settings
        self._rest = rest
        self._application = application
        self._client: discord.Client | None = None

    async def run(self, report: Callable[[str, Payload], None], connected: Callable[[], None]) -> None:
        """Report each event's name and payload until cancelled."""
        # Below these levels the library logs message text and tokens, and warns that it has no voice support.
        logging.getLogger("discord").setLevel(logging.WARNING)
        logging.getLogger("discord.client").setLevel(logging.ERROR)
        reads_messages = self._application.reads_messages
        backoff = ExponentialBackoff()
        while True:
            if not reads_messages:
                log.warning(self._application.without_content)
            try:
                await self._connect(reads_messages, report, connected)
            except discord.PrivilegedIntentsRequired:
                reads_messages = False
            except Exception as error:  # a failed first connection comes out of the library as an AttributeError
                if getattr(error, "status", 0) == 401 or getattr(error, "code", 0) == _AUTHENTICATION_FAILED:
                    raise SetupError(BAD_TOKEN) from None
                log.warning("Discord's gateway is out of reach (%s). Trying again.", type(error).__name__)
            await asyncio.sleep(backoff.delay())

    async def _connect(
        self, reads_messages: bool, report: Callable[[str, Payload], None], connected: Callable[[], None]
    ) -> None:
        offer = await self._rest.call("GET", "/gateway/bot")
        shards, allowance = offer["shards"], offer["session_start_limit"]
        sessions = allowance["remaining"] - _SPARE_SESSIONS
        if sessions < shards:
            wait = allowance["reset_after"] / 1000
            log.error(
                "Discord's daily allowance of connections is nearly spent, and passing it would reset the token."
                " Waiting %.0f minutes. Look for something that keeps restarting Footnote.",
                wait / 60,
            )
            await asyncio.sleep(wait)
            return

        async def before_identify_hook(shard_id: int | None, *, initial: bool = False) -> None:
            nonlocal sessions
            sessions -= 1
            if sessions < 0:
                spent.reschedule(0)
            await discord.Client.before_identify_hook(client, shard_id, initial=initial and sessions >= 0)

        async def on_connect() -> None:
            connected()

        client = self._client = self._new_client(offer["url"], shards, reads_messages)
        client.event(before_identify_hook)
        client.event(on_connect)
        # Taking payloads as they are parsed keeps their order, and spares building the library's objects.
        parsers = client._connection.parsers
        parsers.update({kind: partial(report, kind) for kind in _REPORTED})
        parsers.update({kind: partial(_both, partial(report, kind), parsers[kind]) for kind in _ALSO_PARSED})
        async with client, asyncio.timeout(None) as spent:
            await client.start(self._rest.token)

    def _new_client(self, gateway: str, shards: int, reads_messages: bool) -> discord.Client:
        # The library has no options for its addresses.
        discord.http.Route.BASE = self._settings.discord_url
        discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(self._settings.discord_gateway_url or gateway)
        intents = discord.Intents(sum(INTENTS.values()))
        intents.message_content = reads_messages
        if shards > 1:
            return discord.AutoShardedClient(intents=intents, max_messages=None, shard_count=shards)
        return discord.Client(intents=intents, max_messages=None)

    def _server(self, server: str) -> discord.Guild | None:
        return self._client.get_guild(int(server)) if self._client and server else None

    def place(self, server: str, channel: str) -> Location | None:
        """None for a channel that is not in the gateway's cache, such as an archived thread."""
        guild = self._server(server)
        if not guild or not (found := guild.get_channel_or_thread(int(channel))):
            return None
        facts = {
            "id": channel,
            "name": found.name,
            "type": found.type.value,
            "parent_id": getattr(found, "parent_id", None),
        }
        asks = isinstance(found, discord.TextChannel) and guild.me
        return Location.of(server, facts, found.permissions_for(guild.me).value if asks else None)

    def with_names(self, place: Location) -> Location:
        """Add Footnote's role, and a way to look up the names of roles and channels."""
        if not (guild := self._server(place.thread.space)):
            return place

        def name_of(target: str) -> str | None:
            if found := guild.get_role(int(target)):
                return found.name
            channel = guild.get_channel(int(target))
            return channel.name if channel and _is_known_by_name(channel) else None

        return replace(place, role=str(role.id) if (role := guild.self_role) else "", name_of=name_of)


def _both(first: Callable[[Payload], None], second: Callable[[Payload], None], payload: Payload) -> None:
    first(payload)
    second(payload)


def _is_known_by_name(channel: discord.abc.GuildChannel) -> bool:
    """Whether a channel's id may be replaced by its name.

    Not if the channel is hidden from some members, since anyone can type an id. Nor if another channel has that name.
    """
    hides = any(overwrite.view_channel is False for overwrite in channel.overwrites.values())
    namesakes = sum(other.name == channel.name for other in channel.guild.channels)
    return channel.permissions_for(channel.guild.default_role).view_channel and not hides and namesakes == 1
