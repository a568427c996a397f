"""Answers the core's questions about permissions in one Discord server, from its roles, channels and members."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, Literal

from agent_core.conversation import Message, PlatformError, ThreadId
from agent_core.conversation.access import STRANGER, Grant, Reader, TeamChannel
from agent_core.conversation.team import normalise_name
from bots.discord.application import Application
from bots.discord.events import is_guest
from bots.discord.manifest import Payload
from bots.discord.permissions import (
    ANYONE,
    DiscordChannel,
    DiscordMember,
    Overwrite,
    Overwrites,
    Permission,
    Roles,
    SourceReaders,
    as_discord,
    can_read,
    can_see,
    might_leak_to,
    parse_permissions,
    permissions_of,
    would_leak_to,
)
from bots.discord.rest import DiscordRefusal, Rest

PUBLIC_THREADS, PRIVATE_THREAD, FORUMS = (10, 11), 12, (15, 16)  # kinds of channel
_TEXT, _VOICE = (0, 5), (2, 13)
_OBFUSCATED = 1 << 17  # the channel is hidden from Footnote, and its overwrites are made up
_MOST_NAME_MATCHES = 10
_MOST_MEMBER_LOOK_UPS = 25  # for one source and destination; a check that needs more says no


class DiscordAccess:
    """Discord's `Access`.

    It asks the REST API instead of the gateway's cache. A worker has no gateway, and a lost event would leave the cache
    out of date. Discord lists a server's members only for a privileged intent, which Footnote does not ask for.
    """

    def __init__(self, rest: Rest, server: str, application: Callable[[], Awaitable[Application]]) -> None:
        self._rest = rest
        self._server = server
        self._application = application
        self._replies: dict[str, Any] = {}

    async def channel(self, id: str) -> DiscordChannel | None:
        found = await self._payload(id)
        if not found or found.get("guild_id") != self._server or found.get("flags", 0) & _OBFUSCATED:
            return None
        kind, name = found["type"], found.get("name") or ""
        if kind in (*PUBLIC_THREADS, PRIVATE_THREAD):
            parent, locked = await self.channel(found["parent_id"]), found.get("thread_metadata", {}).get("locked")
            entry: Literal["open", "invited"] = "invited" if kind == PRIVATE_THREAD else "open"
            return parent and DiscordChannel(id, name, entry, read_only=bool(locked), parent=parent)
        if kind not in (*_TEXT, *_VOICE, *FORUMS) or "permission_overwrites" not in found:
            return None
        return DiscordChannel(
            id,
            name,
            "open",
            read_only=kind in FORUMS,
            overwrites=await self._overwrites(found["permission_overwrites"]),
            voice=kind in _VOICE,
            age_restricted=bool(found.get("nsfw")),
        )

    async def channel_at(self, place: ThreadId) -> DiscordChannel | None:
        return await self.channel(place.thread or place.channel)

    async def channels_named(self, name: str) -> list[TeamChannel]:
        def named(listed: list[Payload]) -> list[str]:
            return [each["id"] for each in listed if normalise_name(each.get("name") or "") == normalise_name(name)]

        channels = await self._get(f"/guilds/{self._server}/channels") or []
        ids = named(channels) + named(await self._active_threads())
        return [channel for id in ids[:_MOST_NAME_MATCHES] if (channel := await self.channel(id))]

    async def member(self, person: str) -> DiscordMember | None:
        if not (found := await self._get(f"/guilds/{self._server}/members/{person}", absent=(404,))):
            return None
        until = found.get("communication_disabled_until")
        timed_out = bool(until) and datetime.fromisoformat(until) > datetime.now(UTC)
        user = found.get("user", {})
        name = found.get("nick") or user.get("global_name") or user.get("username", "")
        return DiscordMember(person, is_guest(found), frozenset(found["roles"]), timed_out, name, bool(user.get("bot")))

    def proves_access(self, message: Message, channel: str) -> bool:
        """Never: a member can write in a channel without the permission to read its history."""
        return False

    async def all_may_read(self, message: Message, grant: Grant, *, private: bool) -> bool:
        thread = message.thread
        if not (private or thread.thread or thread.channel in grant.ids):
            here = await self.channel(thread.channel)
            if not here or here.voice:  # a guest invite lets non-members into a voice channel, and nothing lists them
                return False
        is_for_members = grant.whole_team or thread.space in grant.ids
        if is_for_members and not (private or message.kind.is_scheduled or message.author.guest):
            return True  # only members can see a server's channels, and the event shows that the asker is one
        if not (asker := await self.member(message.author.id)):
            return False
        if asker.guest:
            return asker.id in grant.ids and private
        return is_for_members or await self._ids_cover_readers(grant.ids, asker, thread, private)

    async def covers_channel(self, grant: Grant, channel: str) -> bool:
        if not (here := await self.channel(channel)) or here.voice or channel in grant.ids:
            return channel in grant.ids
        if grant.whole_team or self._server in grant.ids:
            return True
        granted = [await self.channel(id) for id in sorted(grant.ids)]
        usable = [each.parent or each for each in granted if each and each.entry == "open" and not each.age_restricted]
        return await self._any_covers(grant.ids, usable, here)

    async def reader(self, person: str) -> Reader | None:
        member = await self.member(person)
        return self._to_reader(member) if member else None

    async def readers_of(self, channel: str) -> list[Reader]:
        """Members cannot be listed, so each role that opens the channel stands for all who hold it.

        One role is enough to see a channel, and more roles only add to what someone may read.
        """
        here = await self.channel(channel)
        if not here or here.voice:  # a guest invite lets non-members into a voice channel, and nothing lists them
            return [STRANGER]
        here, roles = here.parent or here, await self._roles()
        members = [
            DiscordMember("", roles=frozenset([role["id"]]), name=f"anyone with the role {role['name']} ({role['id']})")
            for role in (await self._guild())["roles"]
            if role["id"] != self._server and not (role.get("tags") or {}).get("bot_id")
        ]
        if can_see(anyone := DiscordMember("", name="any member of the server"), roles, here):
            members = [anyone]
        named = [id for id, each in here.overwrites.people.items() if each.allow & Permission.VIEW_CHANNEL]
        for number, person in enumerate(sorted(named)):
            member = await self.member(person) if number < _MOST_MEMBER_LOOK_UPS else DiscordMember(person)
            members += [member] if member and not member.bot else []
        return [self._to_reader(member) for member in members if can_see(member, roles, here)]

    async def everyone(self) -> list[Reader]:
        """Listing them would need the privileged Server Members intent."""
        return []

    async def is_visible_to_all(self, channel: TeamChannel) -> bool:
        if channel.entry != "open":
            return False
        held = permissions_of(DiscordMember(""), await self._roles(), as_discord(channel.parent or channel))
        return bool(held & Permission.VIEW_CHANNEL)

    async def may_post(self, person: str, channel: TeamChannel) -> bool:
        if not (member := await self.member(person)) or member.timed_out:
            return False
        held = permissions_of(member, await self._roles(), as_discord(channel.parent or channel))
        send = Permission.SEND_MESSAGES_IN_THREADS if channel.parent else Permission.SEND_MESSAGES
        needed = Permission.VIEW_CHANNEL | send
        if held & needed != needed or channel.read_only:
            return False
        return await self._may_enter(person, held, channel)

    async def is_moderator(self, person: str, channel: str = "") -> bool:
        """A moderator is someone who has the Manage Messages permission."""
        if not (member := await self.member(person)):
            return False
        roles = await self._roles()
        place = await self.channel(channel) if channel else None
        if channel and not place:
            return False
        return bool(permissions_of(member, roles, place and (place.parent or place)) & Permission.MANAGE_MESSAGES)

    async def is_in_group(self, group: str, person: str) -> bool:
        member = await self.member(person)
        return member is not None and group in member.roles

    async def people_in(self, id: str) -> list[str]:
        """Listing those who hold a role would need the privileged Server Members intent."""
        return [] if await self.is_role(id) else [id]

    async def is_role(self, id: str) -> bool:
        return id in (await self._roles()).permissions

    async def role_name(self, id: str) -> str:
        """Empty if the server has no such role."""
        return next((role["name"] for role in (await self._guild())["roles"] if role["id"] == id), "")

    def is_everyone(self, id: str) -> bool:
        """The role @everyone has the server's id."""
        return id == self._server

    async def knows_id(self, id: str) -> bool:
        is_role = await self.is_role(id) or self.is_everyone(id)
        return id.isdigit() and bool(is_role or await self.channel(id) or await self.member(id))

    def _to_reader(self, member: DiscordMember) -> Reader:
        """Every member holds the role @everyone, which has the server's id."""
        return Reader(member.id, member.name, roles=frozenset() if member.guest else member.roles | {self._server})

    async def _ids_cover_readers(
        self, ids: frozenset[str], asker: DiscordMember, thread: ThreadId, private: bool
    ) -> bool:
        """Whether these people, roles and channels cover the asker and, unless `private`, all who can see `thread`."""
        roles = await self._roles()
        channels = [await self.channel(id) for id in sorted(ids - roles.permissions.keys())]
        readable = [each for each in channels if each and await self._may_use(asker, roles, each, thread)]
        if not (readable or asker.roles & ids or asker.id in ids):
            return False
        if private:
            return True
        if not (destination := await self.channel(thread.channel)):
            return False
        if destination.voice and destination not in readable:
            return False
        # A private thread's members cannot be listed, so it counts only for an answer that is posted in that thread.
        usable = [each.parent or each for each in readable if each.entry == "open" or each.id == thread.thread]
        return await self._any_covers(ids, usable, destination)

    async def _any_covers(
        self, ids: frozenset[str], channels: list[DiscordChannel], destination: DiscordChannel
    ) -> bool:
        """Whether these people and roles, with the readers of one of these channels, cover `destination`."""
        roles = await self._roles()
        for source in [SourceReaders(ids, each) for each in channels] or [SourceReaders(ids, None)]:
            if await self._leaks_to_nobody(roles, source, destination):
                return True
        return False

    async def _may_use(self, asker: DiscordMember, roles: Roles, channel: DiscordChannel, asked_in: ThreadId) -> bool:
        """Whether the asker may read a channel or thread from the place where they asked."""
        home = channel.parent or channel
        if not can_read(asker, roles, home):
            return False
        if home.age_restricted and home.id != asked_in.channel:  # Discord does not tell anyone's age
            return False
        return await self._may_enter(asker.id, permissions_of(asker, roles, home), channel)

    async def _may_enter(self, person: str, held: int, channel: TeamChannel) -> bool:
        """False only for a private thread that the person is not in and, with the permissions `held`, cannot manage."""
        if channel.entry == "open" or held & Permission.MANAGE_THREADS:
            return True
        return bool(await self._get(f"/channels/{channel.id}/thread-members/{person}"))

    async def _leaks_to_nobody(self, roles: Roles, source: SourceReaders, destination: DiscordChannel) -> bool:
        """Whether everyone who can see `destination` may read `source`. It looks up only people whose roles matter."""
        people = await might_leak_to(roles, source, destination)
        if ANYONE in people or len(people) > _MOST_MEMBER_LOOK_UPS:
            return False
        for person in people:
            if (member := await self.member(person)) and would_leak_to(member, roles, source, destination):
                return False
        return True

    async def _roles(self) -> Roles:
        server, own = await self._guild(), await self._own_role()
        by_id = {role["id"]: parse_permissions(role["permissions"]) for role in server["roles"] if role["id"] != own}
        return Roles(by_id.pop(self._server), by_id, server["owner_id"])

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
                each["id"]: Overwrite(parse_permissions(each["allow"]), parse_permissions(each["deny"]))
                for each in listed
                if each["type"] == kind and each["id"] not in own
            }
            for kind in (0, 1)  # an overwrite for a role, and one for a person
        )
        return Overwrites(roles.pop(self._server, Overwrite()), roles, people)

    async def _payload(self, id: str) -> Payload | None:
        found: Payload | None = await self._get(f"/channels/{id}") if id.isascii() and id.isdigit() else None
        return found

    async def _active_threads(self) -> list[Payload]:
        return list((await self._get(f"/guilds/{self._server}/threads/active") or {}).get("threads", ()))

    async def _get(self, path: str, absent: tuple[int, ...] = (400, 403, 404)) -> Any:
        """A GET that is cached for this turn. None if Discord refuses with one of the HTTP statuses in `absent`."""
        if path not in self._replies:
            try:
                self._replies[path] = await self._rest.call("GET", path)
            except DiscordRefusal as refusal:
                if refusal.status not in absent:
                    raise
                self._replies[path] = None
        return self._replies[path]
