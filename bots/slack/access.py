"""Who may read what in a workspace."""

import asyncio
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from functools import partial
from typing import Any

from agent_core.conversation import PlatformError, Unreachable
from agent_core.conversation.access import TeamChannel, TeamMember
from agent_core.conversation.team import folded
from bots.slack.api import Api, Identity, Payload, SlackRefusal, next_cursor

MOST_PAGES = 20  # of any list, at 999 entries each
FEW_MEMBERS = 20  # these are looked up one by one, which spares reading the whole workspace's list
_KINDS = {"public_channel": "channels:read", "private_channel": "groups:read", "mpim": "mpim:read"}
_NEEDED = (  # of each person in the workspace's list, whose pages are kept for a while
    *("id", "team_id", "enterprise_user", "name", "real_name", "deleted", "is_bot", "is_admin", "is_owner"),
    *("is_restricted", "is_ultra_restricted", "is_stranger"),
)


class SlackAccess:
    has_roles = False

    def __init__(self, api: Api) -> None:
        self._api = api
        self._replies: dict[str, Payload | None] = {}

    async def channel(self, id: str) -> TeamChannel | None:
        if id.startswith("D"):
            return TeamChannel(id, entry="direct")
        found = await self._get("conversations.info", channel=id) if id.startswith(("C", "G")) else None
        return _channel(found["channel"], await self._api.identity()) if found else None

    async def channels_named(self, name: str) -> list[TeamChannel]:
        """Footnote's own channels are the shorter list, and the likelier."""
        me = await self._api.identity()
        for method, kinds in (("users.conversations", _kinds(me)), ("conversations.list", "public_channel")):
            async with aclosing(self._pages(method, "channels", types=kinds)) as pages:
                async for page in pages:
                    if named := [each for each in page if folded(each.get("name", "")) == folded(name)]:
                        return [_channel(each, me) for each in named]
        return []

    async def member(self, person: str) -> TeamMember | None:
        found = await self._get("users.info", user=person)
        if not found:
            return None
        return None if found["user"].get("deleted") else _member(found["user"], await self._api.identity())

    async def is_in(self, channel: TeamChannel, person: str) -> bool:
        kinds = _kinds(await self._api.identity())
        async with aclosing(self._pages("users.conversations", "channels", user=person, types=kinds)) as pages:
            async for page in pages:
                if any(each["id"] == channel.id for each in page):
                    return True
        return False

    async def is_in_group(self, group: str, person: str) -> bool:
        return person in await self.members_of_group(group)

    async def members_of_group(self, group: str) -> set[str]:
        found = await self._get("usergroups.users.list", usergroup=group) if group.startswith("S") else None
        return set(found["users"]) if found else set()

    async def members_of(self, channel: TeamChannel) -> set[str]:
        me, pages = await self._api.identity(), self._pages("conversations.members", "members", channel=channel.id)
        return {person async for page in pages for person in page} - {me.user}

    async def people(self, ids: Collection[str]) -> list[TeamMember]:
        me, unseen, users = await self._api.identity(), set(ids), list[Payload]()
        if len(unseen) > FEW_MEMBERS:
            async with aclosing(self._pages("users.list", "members")) as everyone:
                async for page in everyone:
                    users += [user for user in page if user["id"] in unseen]
                    unseen -= {user["id"] for user in page}
                    if len(unseen) <= FEW_MEMBERS // 4:
                        break
        if len(unseen) <= FEW_MEMBERS:  # if more are not on the workspace's list, they are not its own
            replies = await asyncio.gather(*(self._get("users.info", user=person) for person in sorted(unseen)))
            users += [reply["user"] for reply in replies if reply]
            unseen -= {user["id"] for user in users}
        known = [_member(user, me) for user in users if _can_read(user)]
        return known + [TeamMember(person, guest=True) for person in sorted(unseen)]

    async def roles(self) -> None:
        return None

    async def _get(self, method: str, **arguments: str | int) -> Payload | None:
        """None if Slack knows of no such thing."""
        if (key := f"{method} {arguments}") not in self._replies:
            try:
                fetch = partial(self._fetch, method, arguments)
                self._replies[key] = await self._api.lookups.get(key, self._api.budgets.of(method), fetch)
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
        return reply | {"members": [_slimmed(user) for user in reply["members"]], "is_long": is_long}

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
    """Slack refuses a whole list if the app lacks the scope for one kind in it."""
    return ",".join(kind for kind, scope in _KINDS.items() if me.scopes is None or scope in me.scopes)


def is_open(channel: Payload, me: Identity) -> bool:
    """Whether every full member of this workspace may read it. An organisation's other workspaces have their own."""
    ours = channel.get("context_team_id", me.team) == me.team or me.team in channel.get("shared_team_ids", ())
    return ours and channel.get("is_private") is False and not (channel.get("is_im") or channel.get("is_mpim"))


def _channel(channel: Payload, me: Identity) -> TeamChannel:
    sharing = ("is_shared", "is_ext_shared", "is_pending_ext_shared", "is_org_shared")
    restricted = (channel.get("properties") or {}).get("posting_restricted_to")
    return TeamChannel(
        channel["id"],
        "" if channel.get("is_mpim") else channel.get("name", ""),
        "direct" if channel.get("is_im") else "open" if is_open(channel, me) else "invited",
        # A public channel that is not this workspace's is open to the people of another.
        shared=any(map(channel.get, sharing)) or (channel.get("is_private") is False and not is_open(channel, me)),
        joined=channel.get("is_member", True),
        read_only=bool(restricted or channel.get("is_read_only") or channel.get("is_archived")),
    )


def is_outsider(user: Payload, me: Identity) -> bool:
    teams = (user.get("team_id"), *(user.get("enterprise_user") or {}).get("teams", ()))
    return me.team not in teams or any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger")))


def _slimmed(user: Payload) -> Payload:
    profile = {"display_name": user.get("profile", {}).get("display_name")}
    return {field: user[field] for field in _NEEDED if field in user} | {"profile": profile}


def _can_read(user: Payload) -> bool:
    return not (user.get("deleted") or user.get("is_bot"))


def _member(user: Payload, me: Identity) -> TeamMember:
    guest = is_outsider(user, me)
    return TeamMember(user["id"], guest, moderator=not guest and bool(user.get("is_admin") or user.get("is_owner")))
