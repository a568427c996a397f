"""`Site`, which is all that the connector asks of Confluence, with the calls that Cloud and Data Center share."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import urlsplit

from agent_core.retrieval.connectors.api import Api, Refused, Reply
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.confluence.address import SpaceAddress
from agent_core.retrieval.connectors.confluence.client import AnonymousClient, Client, parsed, segment
from agent_core.retrieval.connectors.confluence.payloads import (
    Batch,
    Content,
    Links,
    Restriction,
    Space,
    User,
    UserGroup,
)
from agent_core.settings import Settings

GONE = (403, 404, 410)
NO_ROUTE = (400, 404, 405, 410, 501)  # the server lacks a route, or does not understand its query
_LOOPBACK = ("localhost", "127.0.0.1", "::1")  # a site that gives one as its address does not know its real one
WITH_RESTRICTIONS = "restrictions.read.restrictions.user,restrictions.read.restrictions.group"


@dataclass(frozen=True, slots=True)
class AccessClass:
    """People whom Cloud names by what they are, such as `all-licensed-users`."""

    id: str


ANONYMOUS = AccessClass("anonymous-users")
Subject = User | UserGroup | AccessClass  # whom a permission or a restriction names


class Site(ABC):
    """One space at one site. Its methods raise `OriginDown`."""

    permissions_fix: ClassVar[str]  # what the operator should do if the space's permissions are refused
    addresses_fix: ClassVar[str]  # and if people's addresses are hidden

    def __init__(self, address: SpaceAddress, settings: Settings, on_wait: Callable[[str], None]) -> None:
        self.address, self.client = address, Client(address, settings, on_wait)
        self._settings = settings

    async def space(self) -> Space:
        try:
            space = await self._find_space(self.client)
        except Refused as refusal:
            if refusal.status not in GONE:
                raise
            space = None
        if space:
            return space
        await self.client.check_login()
        raise OriginClosed(
            f"Confluence at {self.client.url.host} has no space {self.address.key} that the token's account may view. "
            "Check the address, and add that account to the space."
        )

    async def admits_anonymous(self) -> bool:
        """A space keeps its anonymous right when the site forbids anonymous users, so only a visit tells."""
        async with aclosing(AnonymousClient(str(self.client.url), self._settings)) as visitor:
            try:
                return await self._find_space(visitor) is not None
            except OriginDown:
                return False

    async def attachments(self, space: Space) -> AsyncGenerator[Content]:
        async for each in self._if_served(self._search(space, "attachment", "container")):
            yield each

    async def restriction(self, content_id: str) -> list[Subject]:
        """Whom a page's or a folder's own restriction lets view it. Empty if it has none."""
        path = f"/rest/api/content/{segment(content_id)}/restriction/byOperation/read"
        subjects: dict[Subject, None] = {}
        start = 0
        while True:  # one `start` pages through both lists
            query = {"expand": "restrictions.user,restrictions.group", "start": start, "limit": 200}
            found = await self.client.get(Restriction, path, query)
            count = len(subjects)
            subjects |= dict.fromkeys(subjects_of(found))
            if not found.may_go_on or len(subjects) == count:
                return [*subjects]
            start += min(len(each.results) for each in (found.users, found.groups) if each.may_go_on)

    async def listed_restrictions(self, space: Space, pages: list[Content]) -> dict[str, list[Subject]]:
        """The restrictions that came whole with a listing, by id. They save a request for each page."""
        return {
            page.id: subjects_of(page.restriction)
            for page in pages
            if isinstance(page.restriction, Restriction) and not page.restriction.may_go_on
        }

    async def confirms(self, page: Content, user: User) -> bool | None:
        """Confluence's own word on whether someone may view a page. None if it does not tell."""
        return None

    @abstractmethod
    def pages(self, space: Space) -> AsyncGenerator[Content]:
        """The space's published pages and blog posts, without their bodies."""

    @abstractmethod
    async def ancestors(self, page: Content) -> list[str]:
        """The id of everything above a page. Call it once `pages` has ended."""

    @abstractmethod
    async def body(self, page: Content) -> str:
        """In storage format."""

    @abstractmethod
    async def file(self, attachment: Content) -> bytes: ...

    @abstractmethod
    async def viewers(self, space: Space) -> list[Subject]:
        """Who has the permission to view the space."""

    @abstractmethod
    async def group_name(self, group: UserGroup | AccessClass) -> str: ...

    @abstractmethod
    def members(self, group: UserGroup | AccessClass) -> AsyncGenerator[User]:
        """Confluence itself includes the members of nested groups."""

    @abstractmethod
    async def user(self, named: User) -> User | None:
        """An account with its status, given as little as its id. None if Confluence does not tell."""

    async def email(self, user: User) -> str:
        return user.email or ""

    @abstractmethod
    async def _find_space(self, api: Api) -> Space | None: ...

    def _from_own_site(self, reply: Reply) -> Reply:
        """Every call goes to the configured site. For another site's space, it would give its own of that key."""
        site = parsed(Links, reply).site
        pasted, called = urlsplit(self.address.site).hostname, self.client.url.host
        if pasted != called and urlsplit(site).hostname not in (pasted, None, *_LOOPBACK):
            raise OriginDown(f"FOOTNOTE_CONFLUENCE_URL leads to {site}, and this space is on another site.")
        return reply

    async def _search(self, space: Space, kind: str, expand: str) -> AsyncGenerator[Content]:
        """The search index lags, and may still have a page in the space from which it was moved."""
        key = space.key.replace("\\", "\\\\").replace('"', '\\"')
        query = {"cql": f'space="{key}" and type={kind} order by created', "expand": f"version,space,{expand}"}
        async for each in self.client.rows(Batch[Content], "/rest/api/content/search", query):
            if (each.type, each.status) == (kind, "current") and each.space_key in (space.key, space.alias, None):
                yield each

    async def _if_served(self, listing: AsyncGenerator[Content]) -> AsyncGenerator[Content]:
        """A list that is empty if the server lacks its route. One that breaks off still fails."""
        has_begun = False
        try:
            async for each in listing:
                has_begun = True
                yield each
        except Refused as refusal:
            if has_begun or refusal.status not in NO_ROUTE:
                raise


def subjects_of(restriction: Restriction) -> list[Subject]:
    return [*restriction.users.results, *restriction.groups.results]
