"""Works out who may read each page: whoever may view the space, and passes every restriction on the page or above it.

Confluence reports only a page's own restriction, so the inherited ones are gathered here.
"""

import asyncio
from collections.abc import AsyncGenerator

from agent_core.access.document_permissions import ANYONE, Group, Permissions
from agent_core.retrieval.connectors.api import Malformed
from agent_core.retrieval.connectors.base import FetchedPermissions
from agent_core.retrieval.connectors.confluence.client import FAILURES
from agent_core.retrieval.connectors.confluence.payloads import Content, Space, UserGroup
from agent_core.retrieval.connectors.confluence.principals import Principals
from agent_core.retrieval.connectors.confluence.site import ANONYMOUS, Site, Subject

# A company's own server may be open to visitors only because outsiders cannot reach it, so they do not count as anyone.
_ALL_USERS = UserGroup(name="confluence-users")


class SpacePermissions:
    """One pass over a space."""

    def __init__(self, site: Site, space: Space) -> None:
        self._site, self._space, self._principals = site, space, Principals(site)
        self._listed: dict[str, list[Subject]] = {}
        self._layers: dict[str, frozenset[str] | None] = {}  # by id. None: it has no restriction.
        self._failures: dict[str, str] = {}  # by id: why its restriction could not be read

    async def read(self, contents: list[Content]) -> AsyncGenerator[FetchedPermissions | Group]:
        """`contents` has each page before its attachments, which have its permissions."""
        try:
            viewers = await self._viewers()
        except FAILURES as failure:
            unreadable = Permissions.unreadable(viewers_problem(self._site, failure))
            for each in contents:
                yield FetchedPermissions(each.id, unreadable)
            return
        pages = [each for each in contents if each.type != "attachment"]
        self._listed = await self._site.listed_restrictions(self._space, pages)
        found: dict[str | None, Permissions] = {}
        for each in contents:
            found[each.id] = found[each.container_id] if each.type == "attachment" else await self._of(each, viewers)
            for group in self._principals.take_groups():
                yield group
            yield FetchedPermissions(each.id, found[each.id])
            await asyncio.sleep(0)  # most pages need no request, and a large space must not hold up the bot

    async def _viewers(self) -> frozenset[str]:
        subjects = await viewers_of(self._site, self._space)
        if ANONYMOUS in subjects and await self._site.admits_anonymous():
            if self._site.address.is_cloud:
                return frozenset([ANYONE])
            subjects.append(_ALL_USERS)
        return await self._principals.of(each for each in subjects if each != ANONYMOUS)

    async def _of(self, page: Content, viewers: frozenset[str]) -> Permissions:
        try:
            line = [page.id, *await self._site.ancestors(page)]
        except FAILURES as failure:
            return Permissions.unreadable(f"What is above it could not be read. {failure}")
        for each in line:
            await self._read_restriction(each)
            if failure_text := self._failures.get(each):
                if each == page.id:
                    return Permissions.unreadable(f"Its restrictions could not be read. {failure_text}")
                # Even a draft can be restricted, so one that cannot be seen is not passed over.
                return Permissions.unreadable(
                    f"The restrictions of a page or folder above it could not be read. {failure_text} "
                    "If that is a draft, publish it or move the page."
                )
        return Permissions.of(viewers, *(layer for each in line if (layer := self._layers[each]) is not None))

    async def _read_restriction(self, content_id: str) -> None:
        if content_id in self._layers or content_id in self._failures:
            return
        try:
            subjects = self._listed.get(content_id)
            subjects = await self._site.restriction(content_id) if subjects is None else subjects
        except FAILURES as failure:
            self._failures[content_id] = str(failure)
        else:  # a restriction that names only people who have left is an empty layer, which lets nobody in
            self._layers[content_id] = await self._principals.of(subjects) if subjects else None


async def viewers_of(site: Site, space: Space) -> list[Subject]:
    """The token's account views the space, so an empty list means that the list is kept from it."""
    if not (subjects := await site.viewers(space)):
        raise Malformed("Confluence names nobody who may view it.")
    return subjects


def viewers_problem(site: Site, failure: Exception) -> str:
    return f"The space's permissions could not be read. {failure} {site.permissions_fix}"
