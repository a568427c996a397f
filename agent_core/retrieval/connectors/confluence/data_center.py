"""Confluence Data Center, which a company runs on its own server."""

from collections.abc import AsyncGenerator

from agent_core.retrieval.connectors.api import Api, Malformed, Refused
from agent_core.retrieval.connectors.confluence.client import parsed, segment
from agent_core.retrieval.connectors.confluence.payloads import (
    Batch,
    Body,
    Content,
    Grant,
    Grants,
    RpcGrant,
    RpcGrantSets,
    Space,
    User,
    UserGroup,
)
from agent_core.retrieval.connectors.confluence.site import (
    ANONYMOUS,
    NO_ROUTE,
    WITH_RESTRICTIONS,
    AccessClass,
    Site,
    Subject,
)


class DataCenterSite(Site):
    permissions_fix = (
        "Make the token's account an administrator of the space. Before Confluence 9.1, also turn on the Remote API "
        "and turn off secure administrator sessions (WebSudo), or else upgrade."
    )
    addresses_fix = (
        "Check “User email visibility” in Confluence's Security Configuration, or use an administrator's token."
    )

    async def pages(self, space: Space) -> AsyncGenerator[Content]:
        async for page in self._listed(space, "page"):
            yield page
        async for post in self._if_served(self._listed(space, "blogpost")):
            yield post

    async def ancestors(self, page: Content) -> list[str]:
        if page.ancestors is None and page.type == "page":
            raise Malformed("Confluence did not say which pages are above it.")
        return [each.id for each in page.ancestors or ()]

    async def body(self, page: Content) -> str:
        return (await self.client.get(Body, f"/rest/api/content/{segment(page.id)}", {"expand": "body.storage"})).markup

    async def file(self, attachment: Content) -> bytes:
        if not (link := attachment.download_link or "").startswith("/download/") or "/../" in link:
            raise Malformed("Confluence gave no link from which to download it.")
        return (await self.client.fetch(link)).body

    async def viewers(self, space: Space) -> list[Subject]:
        path = f"/rest/api/space/{segment(space.key)}/permissions"
        try:
            grants = (await self.client.get(Grants, path)).root
        except Refused as refusal:
            if refusal.status not in NO_ROUTE:
                raise
            return await self._viewers_before_9_1(space)
        anonymous = await self.client.find(Grants, f"{path}/anonymous")
        granted = (each for each in (*grants, *(anonymous.root if anonymous else ())) if each.is_to_view)
        return [subject for each in granted if (subject := _subject(each))]

    async def group_name(self, group: UserGroup | AccessClass) -> str:
        return group.id if isinstance(group, AccessClass) else group.name or ""

    async def members(self, group: UserGroup | AccessClass) -> AsyncGenerator[User]:
        path = f"/rest/api/group/{segment(await self.group_name(group))}/member"
        async for user in self.client.rows(Batch[User], path, {"expand": "status"}):
            yield user

    async def user(self, named: User) -> User | None:
        """People are looked up one by one, since the list of all users is incomplete before version 10.1."""
        if named.id and named.status:
            return named
        query = {"key": named.id} if named.id else {"username": named.username}
        return await self.client.find(User, "/rest/api/user", {**query, "expand": "status"})

    async def email(self, user: User) -> str:
        """Many versions give an address only in the profile that the mobile app reads."""
        if user.email or not (user.username or "").strip("."):
            return user.email or ""
        profile = await self.client.find(User, f"/rest/mobile/1.0/profile/{segment(user.username)}")
        return (profile and profile.email) or ""

    async def _find_space(self, api: Api) -> Space | None:
        return parsed(Space, self._from_own_site(await api.request(f"/rest/api/space/{segment(self.address.key)}")))

    async def _listed(self, space: Space, kind: str) -> AsyncGenerator[Content]:
        """The plain list of content is slow on a large site, so it serves only where there is no search."""
        expand, has_begun = f"ancestors,{WITH_RESTRICTIONS}", False
        try:
            async for each in self._search(space, kind, expand):
                has_begun = True
                yield each
        except Refused as refusal:
            if has_begun or refusal.status not in NO_ROUTE:
                raise
            query = {"spaceKey": space.key, "type": kind, "expand": f"version,{expand}"}
            async for each in self.client.rows(Batch[Content], "/rest/api/content", query):
                yield each

    async def _viewers_before_9_1(self, space: Space) -> list[Subject]:
        call = {"jsonrpc": "2.0", "id": 1, "method": "getSpacePermissionSets", "params": [space.key]}
        reply = await self.client.request("/rpc/json-rpc/confluenceservice-v2", method="POST", json=call)
        try:
            sets = parsed(RpcGrantSets, reply).result
        except Malformed:  # JSON-RPC reports an error with the status 200
            raise Malformed("Confluence's Remote API refused the request.") from None
        return [_rpc_subject(grant) for each in sets if each.type == "VIEWSPACE" for grant in each.grants]


def _subject(grant: Grant) -> Subject | None:
    subjects: dict[str, Subject] = {
        "user": User(id=grant.holder),
        "group": UserGroup(name=grant.holder),
        "anonymous": ANONYMOUS,
    }
    return subjects.get(grant.kind)


def _rpc_subject(grant: RpcGrant) -> Subject:
    if grant.username:
        return User(username=grant.username)
    return UserGroup(name=grant.group) if grant.group else ANONYMOUS
