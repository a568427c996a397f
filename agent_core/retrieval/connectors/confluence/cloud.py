"""Confluence Cloud. Spaces and pages come from its API's version 2, and restrictions and groups from version 1."""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from agent_core.retrieval.connectors.api import Api, Malformed, Refused
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.confluence.address import SpaceAddress
from agent_core.retrieval.connectors.confluence.client import FAILURES, parsed, segment
from agent_core.retrieval.connectors.confluence.payloads import (
    Ancestor,
    Batch,
    Body,
    Content,
    Grant,
    Role,
    RoleAssignment,
    Space,
    User,
    UserGroup,
    Verdict,
)
from agent_core.retrieval.connectors.confluence.site import (
    ANONYMOUS,
    NO_ROUTE,
    WITH_RESTRICTIONS,
    AccessClass,
    Site,
    Subject,
)
from agent_core.settings import Settings

_LIMIT = 250
# For each class, the `accessType` of the groups that make it up.
_ACCESS_TYPES = {"all-licensed-users": "user", "authenticated-users": "user", "all-product-admins": "admin"}


class CloudSite(Site):
    permissions_fix = "Make the token's account an administrator of the space."
    addresses_fix = (
        "Atlassian hides an address unless its owner's profile shows it, or the token's account manages that account."
    )

    def __init__(self, address: SpaceAddress, settings: Settings, on_wait: Callable[[str], None]) -> None:
        super().__init__(address, settings, on_wait)
        self._parents: dict[str, str | None] = {}  # of each listed page
        self._lines: dict[str, list[Ancestor]] = {}  # for what is not listed, such as a folder: it and what is above

    async def pages(self, space: Space) -> AsyncGenerator[Content]:
        path, current = f"/api/v2/spaces/{segment(space.id)}", {"status": "current"}
        async for page in self.client.rows(Batch[Content], f"{path}/pages", current, limit=_LIMIT):
            self._parents[page.id] = page.parent_id
            yield page
        async for post in self._if_served(self.client.rows(Batch[Content], f"{path}/blogposts", current, limit=_LIMIT)):
            yield post.model_copy(update={"type": "blogpost"})

    async def listed_restrictions(self, space: Space, pages: list[Content]) -> dict[str, list[Subject]]:
        """Only a search gives many pages' restrictions at once. What it misses is asked for page by page."""
        found = []
        with suppress(*FAILURES):
            for kind in sorted({page.type for page in pages}):
                async for page in self._search(space, kind, WITH_RESTRICTIONS):
                    found.append(page)
        return await super().listed_restrictions(space, found)

    async def ancestors(self, page: Content) -> list[str]:
        line, top = {page.id: None}, Ancestor(id=page.id)
        while page.type == "page" and (above := await self._next_above(top)):
            for top in above:
                if top.id in line:
                    raise Malformed("Confluence puts it below itself.")
                line[top.id] = None
                if top.id in self._parents:
                    break
        return [*line][1:]

    async def body(self, page: Content) -> str:
        path = f"/api/v2/{page.type}s/{segment(page.id)}"
        return (await self.client.get(Body, path, {"body-format": "storage"})).markup

    async def file(self, attachment: Content) -> bytes:
        """The attachment's own download link is for browsers, and refuses API tokens."""
        path = f"/rest/api/content/{segment(attachment.container_id)}/child/attachment/{segment(attachment.id)}"
        return (await self.client.fetch(f"{path}/download")).body

    async def viewers(self, space: Space) -> list[Subject]:
        path = f"/api/v2/spaces/{segment(space.id)}"
        grants = [each async for each in self.client.rows(Batch[Grant], f"{path}/permissions", limit=_LIMIT)]
        holders = [(each.kind, each.holder or "") for each in grants if each.is_to_view]
        may_view = {holder: True for kind, holder in holders if kind.lower() == "role"}
        for assigned in await self._role_assignments(path):
            if assigned.role_id not in may_view:
                role = await self.client.find(Role, f"/api/v2/space-roles/{segment(assigned.role_id)}")
                may_view[assigned.role_id] = role is not None and "read/space" in role.permissions
            if may_view[assigned.role_id]:
                holders.append((assigned.kind, assigned.holder))
        return [subject for kind, holder in holders if (subject := _subject(kind, holder))]

    async def group_name(self, group: UserGroup | AccessClass) -> str:
        if isinstance(group, AccessClass):
            return group.id
        named = group if group.name else await self.client.find(UserGroup, "/rest/api/group/by-id", {"id": group.id})
        return (named and named.name) or group.id or ""

    async def members(self, group: UserGroup | AccessClass) -> AsyncGenerator[User]:
        """Guests are left out, since they can be in a group but are let into a space only by name."""
        for each in await self._groups_in(group) if isinstance(group, AccessClass) else [group]:
            async for user in self.client.rows(Batch[User], f"/rest/api/group/{segment(each.id)}/membersByGroupId"):
                if not (user.is_guest or user.is_external):
                    yield user

    async def user(self, named: User) -> User | None:
        if named.account_type or named.email:
            return named
        return await self.client.find(User, "/rest/api/user", {"accountId": named.id}) if named.id else None

    async def confirms(self, page: Content, user: User) -> bool | None:
        question = {"subject": {"type": "user", "identifier": user.id}, "operation": "read"}
        path = f"/rest/api/content/{segment(page.id)}/permission/check"
        try:
            return parsed(Verdict, await self.client.request(path, method="POST", json=question)).is_allowed
        except OriginDown:  # only a site's administrator may ask, and nothing else needs that right
            return None

    async def _find_space(self, api: Api) -> Space | None:
        key = self.address.key
        spaces = parsed(Batch[Space], self._from_own_site(await api.request("/api/v2/spaces", {"keys": key}))).results
        return next((each for each in spaces if key.lower() in (each.key.lower(), (each.alias or "").lower())), None)

    async def _next_above(self, content: Ancestor) -> list[Ancestor]:
        """Some of the ancestors, from the parent upwards. Only an empty list shows that the top is reached."""
        parent = self._parents.get(content.id)
        if parent in self._parents:
            return [Ancestor(id=parent)]
        key = parent or f"above {content.id}"  # pages in one folder share the answer
        if key not in self._lines:
            path = f"/api/v2/{segment(content.type)}s/{segment(content.id)}/ancestors"
            self._lines[key] = [*reversed((await self.client.get(Batch[Ancestor], path, {"limit": _LIMIT})).results)]
        line = self._lines[key]
        if parent and [each.id for each in line[:1]] != [parent]:
            raise Malformed("The token's account cannot see its parent. If that is a draft, publish it.")
        return line

    async def _role_assignments(self, space_path: str) -> list[RoleAssignment]:
        """A site that does not use roles refuses this. Going without them can only leave viewers out."""
        try:
            rows = self.client.rows(Batch[RoleAssignment], f"{space_path}/role-assignments", limit=_LIMIT)
            return [each async for each in rows]
        except Refused as refusal:
            if refusal.status not in (403, *NO_ROUTE):
                raise
            return []

    async def _groups_in(self, people: AccessClass) -> list[UserGroup]:
        if people.id not in _ACCESS_TYPES:
            raise Malformed("Confluence has no way to list these people.")
        query = {"accessType": _ACCESS_TYPES[people.id]}
        return [each async for each in self.client.rows(Batch[UserGroup], "/rest/api/group", query)]


def _subject(kind: str, holder: str) -> Subject | None:
    """Permissions and role assignments spell the same words in different ways."""
    kind, name = (text.lower().replace("_", "-") for text in (kind, holder))
    if kind == "anonymous" or name in ("anonymous", ANONYMOUS.id):
        return ANONYMOUS
    subjects: dict[str, Subject] = {
        "user": User(id=holder),
        "group": UserGroup(id=holder),
        "access-class": AccessClass(name),
    }
    return subjects.get(kind)
