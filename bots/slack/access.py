"""Answers the core's questions about permissions in a Slack workspace, from its lists of channels and members."""

import asyncio
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_core.conversation import Message, PlatformError, ThreadId, Unreachable
from agent_core.conversation.access import STRANGER, Grant, Reader, TeamChannel, TeamMember
from agent_core.conversation.team import normalise_name
from bots.slack.api import Api, Identity, Payload, SlackRefusal, next_cursor
from bots.slack.manifest import LISTING_SCOPES

MOST_PAGES = 20  # of any list, at 999 entries each
FEW_MEMBERS = 20  # up to this many people are looked up one by one, instead of in the whole workspace's list
_SLACKBOT = "USLACKBOT"  # Slack does not mark it as a bot
_USER_FIELDS = (  # the pages of the workspace's list of people are cached, so only these fields are kept
    *("id", "team_id", "enterprise_user", "name", "real_name", "deleted", "is_bot", "is_admin", "is_owner"),
    *("is_restricted", "is_ultra_restricted", "is_stranger", "is_email_confirmed"),
)


@dataclass(frozen=True, slots=True)
class SlackChannel(TeamChannel):
    shared: bool = False  # with another workspace, or about to be


@dataclass(frozen=True, slots=True)
class SlackMember(TeamMember):
    admin: bool = False  # an admin or owner of the workspace


class SlackAccess:
    """Slack's `Access`. Every full member can read a public channel; anyone else must be on its list of members."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._replies: dict[str, Payload | None] = {}

    async def channel(self, id: str) -> SlackChannel | None:
        if id.startswith("D"):
            return SlackChannel(id, entry="direct")
        found = await self._get("conversations.info", channel=id) if id.startswith(("C", "G")) else None
        return _channel(found["channel"], await self._api.identity()) if found else None

    async def channel_at(self, place: ThreadId) -> SlackChannel | None:
        return await self.channel(place.channel)

    async def channels_named(self, name: str) -> list[TeamChannel]:
        """Looks first among the channels that Footnote is in, since that list is shorter and more likely to match."""
        me = await self._api.identity()
        for method, kinds in (("users.conversations", _kinds(me)), ("conversations.list", "public_channel")):
            async with aclosing(self._pages(method, "channels", types=kinds)) as pages:
                async for page in pages:
                    if named := [each for each in page if normalise_name(each.get("name", "")) == normalise_name(name)]:
                        return [_channel(each, me) for each in named]
        return []

    async def member(self, person: str) -> SlackMember | None:
        user = await self._active_user(person)
        return _to_member(user, await self._api.identity()) if user else None

    def proves_access(self, message: Message, channel: str) -> bool:
        """Someone who has just written in a channel can read it."""
        return channel == message.thread.channel and not message.kind.is_scheduled

    async def all_may_read(self, message: Message, grant: Grant, *, private: bool) -> bool:
        here = message.thread.channel
        if any(self.proves_access(message, id) for id in grant.ids):
            return True
        if not (asker := await self.member(message.author.id)):
            return False
        if not await self._covers_person(grant, asker, here if private else ""):
            return False
        return private or await self.covers_channel(grant, here)

    async def covers_channel(self, grant: Grant, channel: str) -> bool:
        if channel in grant.ids:
            return True
        here = await self.channel(channel)
        if not here or here.shared:  # another organisation can show it to people whom Footnote cannot list
            return False
        channels = {id: await self.channel(id) for id in sorted(grant.ids)}
        has_whole_team = grant.whole_team or any(each and each.entry == "open" for each in channels.values())
        if here.entry == "open" and not has_whole_team:  # every full member can read it, joined or not
            return False
        uncovered = await self._channel_members(here) - grant.ids
        if has_whole_team:
            uncovered = {person.id for person in await self._people(uncovered) if person.guest}
        for id, granted in channels.items():
            if not uncovered:
                break
            if not granted:
                uncovered -= await self._group_members(id)
            elif granted.entry != "direct":
                uncovered -= await self._channel_members(granted)
        return not (uncovered and await self._people(uncovered))

    async def reader(self, person: str) -> Reader | None:
        user = await self._active_user(person)
        return _to_reader(user, await self._api.identity()) if user else None

    async def readers_of(self, channel: str) -> list[Reader]:
        here, me = await self.channel(channel), await self._api.identity()
        if not here or here.shared:  # another organisation can show it to people whom Footnote cannot list
            return [STRANGER]
        members, users = await self._channel_members(here), list[Payload]()
        if here.entry == "open":  # every full member can read it, joined or not
            users = [user for user in await self._roster() if user["id"] in members or not is_outsider(user, me)]
        others, unknown = await self._users(members - {user["id"] for user in users})
        readers = [_to_reader(user, me) for user in (*users, *others) if _can_read(user) and user["id"] != me.user]
        return [*readers, STRANGER] if unknown else readers

    async def everyone(self) -> list[Reader]:
        me = await self._api.identity()
        return [_to_reader(user, me) for user in await self._roster() if _can_read(user) and user["id"] != me.user]

    async def is_visible_to_all(self, channel: TeamChannel) -> bool:
        return channel.entry == "open"

    async def may_post(self, person: str, channel: TeamChannel) -> bool:
        if not (member := await self.member(person)) or channel.entry == "direct":
            return False
        return (member.admin or not channel.read_only) and await self._is_in_channel(channel, person)

    async def is_moderator(self, person: str, channel: str = "") -> bool:
        """The workspace's admins and owners are the moderators of every channel."""
        member = await self.member(person)
        return member is not None and member.admin

    async def is_in_group(self, group: str, person: str) -> bool:
        return person in await self._group_members(group)

    async def people_in(self, id: str) -> list[str]:
        return sorted(await self._group_members(id)) if id.startswith("S") else [id]

    async def is_role(self, id: str) -> bool:
        """Slack has no roles, and a user group's id can be told from a person's by its first letter."""
        return False

    async def knows_id(self, id: str) -> bool:
        if id.startswith(("U", "W")):
            return bool(await self.member(id))
        return bool(await self.channel(id) or await self._group_members(id))

    async def _covers_person(self, grant: Grant, person: SlackMember, own_conversation: str) -> bool:
        """Whether the grant covers one person. A direct conversation counts only if it is `own_conversation`."""
        if person.id in grant.ids or (grant.whole_team and not person.guest):
            return True
        for id in sorted(grant.ids):
            if not (channel := await self.channel(id)):
                matches = await self.is_in_group(id, person.id)
            elif channel.entry == "direct":
                matches = id == own_conversation
            else:
                is_open_to_them = channel.entry == "open" and not person.guest
                matches = is_open_to_them or await self._is_in_channel(channel, person.id)
            if matches:
                return True
        return False

    async def _is_in_channel(self, channel: TeamChannel, person: str) -> bool:
        kinds = _kinds(await self._api.identity())
        async with aclosing(self._pages("users.conversations", "channels", user=person, types=kinds)) as pages:
            async for page in pages:
                if any(each["id"] == channel.id for each in page):
                    return True
        return False

    async def _group_members(self, group: str) -> set[str]:
        """Empty for an id that is not a user group's."""
        found = await self._get("usergroups.users.list", usergroup=group) if group.startswith("S") else None
        return set(found["users"]) if found else set()

    async def _channel_members(self, channel: TeamChannel) -> set[str]:
        me, pages = await self._api.identity(), self._pages("conversations.members", "members", channel=channel.id)
        return {person async for page in pages for person in page} - {me.user}

    async def _people(self, ids: Collection[str]) -> list[SlackMember]:
        """These users, without bots and closed accounts. Someone unknown counts as a guest."""
        me, (users, unknown) = await self._api.identity(), await self._users(ids)
        known = [_to_member(user, me) for user in users if _can_read(user)]
        return known + [SlackMember(person, guest=True) for person in sorted(unknown)]

    async def _active_user(self, person: str) -> Payload | None:
        found = await self._get("users.info", user=person)
        return found["user"] if found and not found["user"].get("deleted") else None

    async def _roster(self) -> list[Payload]:
        return [user async for page in self._pages("users.list", "members") for user in page]

    async def _users(self, ids: Collection[str]) -> tuple[list[Payload], set[str]]:
        """These users as Slack describes them, and the ids of those whom it does not know."""
        unseen, users = set(ids), list[Payload]()
        if len(unseen) > FEW_MEMBERS:
            async with aclosing(self._pages("users.list", "members")) as everyone:
                async for page in everyone:
                    users += [user for user in page if user["id"] in unseen]
                    unseen -= {user["id"] for user in page}
                    if len(unseen) <= FEW_MEMBERS // 4:
                        break
        if len(unseen) <= FEW_MEMBERS:  # if more are missing from the workspace's list, they are outsiders
            replies = await asyncio.gather(*(self._get("users.info", user=person) for person in sorted(unseen)))
            users += [reply["user"] for reply in replies if reply]
            unseen -= {user["id"] for user in users}
        return users, unseen

    async def _get(self, method: str, **arguments: str | int) -> Payload | None:
        """A call that is cached for this turn. None if Slack knows no such channel, person or group."""
        if (key := f"{method} {arguments}") not in self._replies:
            try:
                fetch = partial(self._fetch, method, arguments)
                self._replies[key] = await self._api.lookup_cache.get(key, self._api.rate_limits.of(method), fetch)
            except Unreachable:
                self._replies[key] = None
            except SlackRefusal as refusal:
                if refusal.code not in ("user_not_found", "no_such_subteam"):
                    raise
                self._replies[key] = None
        return self._replies[key]

    async def _fetch(self, method: str, arguments: Payload) -> Payload:
        reply = await self._api.call(method, arguments)
        if method != "users.list":
            return reply
        is_long = bool(arguments["cursor"] or next_cursor(reply))
        return reply | {"members": [_cached_fields(user) for user in reply["members"]], "is_long": is_long}

    async def _pages(self, method: str, field: str, **arguments: str) -> AsyncGenerator[list[Any]]:
        cursor = ""
        for _ in range(MOST_PAGES):
            if not (page := await self._get(method, **arguments, limit=999, cursor=cursor)):
                raise PlatformError(f"Slack has nothing to give for {method}.")
            yield page[field]
            if not (cursor := next_cursor(page)):
                return
        raise PlatformError(f"Slack's {method} runs to more than {MOST_PAGES} pages.")


def _kinds(me: Identity) -> str:
    """The kinds of channel that the app may list, apart from direct messages, which have no name."""
    listable = (kind for kind, scope in LISTING_SCOPES.items() if me.scopes is None or scope in me.scopes)
    return ",".join(kind for kind in listable if kind != "im")


def is_open(channel: Payload, me: Identity) -> bool:
    """Whether every full member may read a channel. A public channel of a sister workspace does not count."""
    ours = channel.get("context_team_id", me.team) == me.team or me.team in channel.get("shared_team_ids", ())
    return ours and channel.get("is_private") is False and not (channel.get("is_im") or channel.get("is_mpim"))


def _channel(channel: Payload, me: Identity) -> SlackChannel:
    sharing = ("is_shared", "is_ext_shared", "is_pending_ext_shared", "is_org_shared")
    restricted = (channel.get("properties") or {}).get("posting_restricted_to")
    return SlackChannel(
        channel["id"],
        "" if channel.get("is_mpim") else channel.get("name", ""),
        "direct" if channel.get("is_im") else "open" if is_open(channel, me) else "invited",
        # A public channel that is not this workspace's is open to the people of another.
        shared=any(map(channel.get, sharing)) or (channel.get("is_private") is False and not is_open(channel, me)),
        joined=channel.get("is_member", True),
        read_only=bool(restricted or channel.get("is_read_only") or channel.get("is_archived")),
    )


def is_outsider(user: Payload, me: Identity) -> bool:
    return _is_of_another_team(user, me) or bool(user.get("is_restricted") or user.get("is_ultra_restricted"))


def _is_of_another_team(user: Payload, me: Identity) -> bool:
    teams = (user.get("team_id"), *(user.get("enterprise_user") or {}).get("teams", ()))
    return me.team not in teams or bool(user.get("is_stranger"))


def _cached_fields(user: Payload) -> Payload:
    profile = {field: user.get("profile", {}).get(field) for field in ("display_name", "email")}
    return {field: user[field] for field in _USER_FIELDS if field in user} | {"profile": profile}


def _can_read(user: Payload) -> bool:
    return not (user.get("deleted") or user.get("is_bot") or user["id"] == _SLACKBOT)


def _to_reader(user: Payload, me: Identity) -> Reader:
    """Another organisation's admins can give their people any address, so those count for nothing."""
    profile = user.get("profile", {})
    is_trusted = not _is_of_another_team(user, me) and user.get("is_email_confirmed") is not False
    name = user.get("real_name") or profile.get("display_name") or user.get("name", "")
    return Reader(user["id"], name, (profile.get("email") or "") if is_trusted else "")


def _to_member(user: Payload, me: Identity) -> SlackMember:
    guest = is_outsider(user, me)
    return SlackMember(user["id"], guest, admin=not guest and bool(user.get("is_admin") or user.get("is_owner")))
