"""Who may read what in a server."""

from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime
from typing import Any, Literal

from agent_core.conversation import PlatformError
from agent_core.conversation.access import Overwrite, Overwrites, Right, Roles, TeamChannel, TeamMember
from agent_core.conversation.team import folded
from bots.discord.application import Application
from bots.discord.events import is_guest
from bots.discord.manifest import Payload
from bots.discord.rest import DiscordRefusal, Rest

PUBLIC_THREADS, PRIVATE_THREAD, FORUMS = (10, 11), 12, (15, 16)  # kinds of channel
_TEXT, _VOICE = (0, 5), (2, 13)
_OBFUSCATED = 1 << 17  # the channel is hidden from Footnote, and its overwrites are made up
_MOST_NAMESAKES = 10
_NO_LISTS = "Discord lists members only for a privileged intent, which Footnote does not ask for."
_BITS = {
    Right.ADMINISTER: 1 << 3,
    Right.VIEW: 1 << 10,
    Right.POST: 1 << 11,
    Right.MODERATE: 1 << 13,
    Right.HISTORY: 1 << 16,
    Right.CONNECT: 1 << 20,
    Right.MANAGE_THREADS: 1 << 34,
    Right.POST_IN_THREADS: 1 << 38,
}


class DiscordAccess:
    """It asks the REST API, which a worker can do too, and which no lost gateway event can leave stale."""

    has_roles = True

    def __init__(self, rest: Rest, server: str, application: Callable[[], Awaitable[Application]]) -> None:
        self._rest = rest
        self._server = server
        self._application = application
        self._replies: dict[str, Any] = {}

    async def channel(self, id: str) -> TeamChannel | None:
        found = await self._payload(id)
        if not found or found.get("guild_id") != self._server or found.get("flags", 0) & _OBFUSCATED:
            return None
        kind, name = found["type"], found.get("name") or ""
        if kind in (*PUBLIC_THREADS, PRIVATE_THREAD):
            parent, locked = await self.channel(found["parent_id"]), found.get("thread_metadata", {}).get("locked")
            entry: Literal["open", "invited"] = "invited" if kind == PRIVATE_THREAD else "open"
            return parent and TeamChannel(id, name, entry, read_only=bool(locked), parent=parent)
        if kind not in (*_TEXT, *_VOICE, *FORUMS) or "permission_overwrites" not in found:
            return None
        return TeamChannel(
            id,
            name,
            "open",
            read_only=kind in FORUMS,
            overwrites=await self._overwrites(found["permission_overwrites"]),
            voice=kind in _VOICE,
            age_restricted=bool(found.get("nsfw")),
        )

    async def channels_named(self, name: str) -> list[TeamChannel]:
        def named(listed: list[Payload]) -> list[str]:
            return [each["id"] for each in listed if folded(each.get("name") or "") == folded(name)]

        channels = await self._get(f"/guilds/{self._server}/channels") or []
        ids = named(channels) + named(await self._active_threads())
        return [channel for id in ids[:_MOST_NAMESAKES] if (channel := await self.channel(id))]

    async def member(self, person: str) -> TeamMember | None:
        if not (found := await self._get(f"/guilds/{self._server}/members/{person}", absent=(404,))):
            return None
        until = found.get("communication_disabled_until")
        muted = bool(until) and datetime.fromisoformat(until) > datetime.now(UTC)
        return TeamMember(person, is_guest(found), roles=frozenset(found["roles"]), muted=muted)

    async def is_in(self, channel: TeamChannel, person: str) -> bool:
        return bool(await self._get(f"/channels/{channel.id}/thread-members/{person}"))

    async def is_in_group(self, group: str, person: str) -> bool:
        member = await self.member(person)
        return member is not None and group in member.roles

    async def members_of(self, channel: TeamChannel) -> set[str]:
        raise PlatformError(_NO_LISTS)

    async def members_of_group(self, group: str) -> set[str]:
        raise PlatformError(_NO_LISTS)

    async def people(self, ids: Collection[str]) -> list[TeamMember]:
        raise PlatformError(_NO_LISTS)

    async def roles(self) -> Roles:
        server, own = await self._guild(), await self._own_role()
        rights = {role["id"]: _rights(role["permissions"]) for role in server["roles"] if role["id"] != own}
        return Roles(rights.pop(self._server), rights, server["owner_id"], self._server)

    async def _guild(self) -> Payload:
        if not self._server or not (server := await self._get(f"/guilds/{self._server}")):
            raise PlatformError("Footnote is not in that server.")
        return dict(server)

    async def _own_role(self) -> str:
        me, roles = (await self._application()).bot, (await self._guild())["roles"]
        return next((role["id"] for role in roles if (role.get("tags") or {}).get("bot_id") == me), "")

    async def _overwrites(self, listed: list[Payload]) -> Overwrites:
        own = ((await self._application()).bot, await self._own_role())
        roles, people = (
            {
                each["id"]: Overwrite(_rights(each["allow"]), _rights(each["deny"]))
                for each in listed
                if each["type"] == kind and each["id"] not in own
            }
            for kind in (0, 1)
        )
        return Overwrites(roles.pop(self._server, Overwrite()), roles, people)

    async def _payload(self, id: str) -> Payload | None:
        found: Payload | None = await self._get(f"/channels/{id}") if id.isascii() and id.isdigit() else None
        return found

    async def _active_threads(self) -> list[Payload]:
        return list((await self._get(f"/guilds/{self._server}/threads/active") or {}).get("threads", ()))

    async def _get(self, path: str, absent: tuple[int, ...] = (400, 403, 404)) -> Any:
        """None if Discord refuses with one of the statuses that mean `absent`."""
        if path not in self._replies:
            try:
                self._replies[path] = await self._rest.call("GET", path)
            except DiscordRefusal as refusal:
                if refusal.status not in absent:
                    raise
                self._replies[path] = None
        return self._replies[path]


def _rights(permissions: str) -> int:
    return sum(int(right) for right, bit in _BITS.items() if int(permissions) & bit)
