"""For `footnote doctor`: tries each kind of request once, on the first page and the first group."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TypeVar

from agent_core.conversation import Check
from agent_core.retrieval.connectors.confluence.client import FAILURES
from agent_core.retrieval.connectors.confluence.payloads import Content, Space, User
from agent_core.retrieval.connectors.confluence.permissions import viewers_of, viewers_problem
from agent_core.retrieval.connectors.confluence.site import ANONYMOUS, Site, Subject
from agent_core.text.plurals import counted

Row = TypeVar("Row")

_SAMPLE = 5  # people


async def checks(site: Site, *, with_permissions: bool) -> AsyncGenerator[Check]:
    """Raises `OriginDown` if the space cannot be read at all."""
    await site.client.check_login()
    space = await site.space()
    pages = await _first(site.pages(space), 1)
    for attachment in await _first(site.attachments(space), 1):
        if (attachment.size or 0) < 2**20:
            await site.file(attachment)
    yield Check("Confluence", True, f"The token can read the space {space.key}.")
    if with_permissions:
        async for check in _permission_checks(site, space, pages):
            yield check


async def _permission_checks(site: Site, space: Space, pages: list[Content]) -> AsyncGenerator[Check]:
    try:
        viewers = await viewers_of(site, space)
    except FAILURES as failure:
        yield Check("Confluence permissions", False, viewers_problem(site, failure))
        return
    try:
        open_pages = [page for page in pages if await _is_unrestricted(site, page)]
        people = await _some_people(site, viewers)
    except FAILURES as failure:
        fix = "Use the token of a Confluence administrator."
        yield Check("Confluence permissions", False, f"A restriction or a group could not be read. {failure} {fix}")
        return
    if open_pages and people and await site.confirms(open_pages[0], people[0]) is False:
        detail = (
            f"The space's permissions let in the account {people[0].id}, yet Confluence says that it may not view "
            f"page {open_pages[0].id}. If it has lost its licence, take it out of the space and its groups."
        )
        yield Check("Confluence permissions", False, detail)
    else:
        yield Check("Confluence permissions", True, "The token can read who may view the space and its pages.")
    if people:
        shown = sum([bool(await site.email(each)) for each in people])
        detail = f"Confluence shows the e-mail address of {shown} of {counted(len(people), 'account')} tried."
        if shown < len(people):
            detail += f" {site.addresses_fix} Or map each such person to confluence:ACCOUNT-ID."
        yield Check("Confluence addresses", shown > 0, detail)


async def _is_unrestricted(site: Site, page: Content) -> bool:
    return not any([await site.restriction(each) for each in (page.id, *await site.ancestors(page))])


async def _some_people(site: Site, viewers: list[Subject]) -> list[User]:
    named = [each for each in viewers if isinstance(each, User)]
    if groups := [each for each in viewers if not isinstance(each, User) and each != ANONYMOUS]:
        named = await _first(site.members(groups[0]), _SAMPLE) + named
    users = [await site.user(each) for each in named[:_SAMPLE]]
    return [*{user.id: user for user in users if user and user.is_active_person}.values()]


async def _first(rows: AsyncGenerator[Row], count: int) -> list[Row]:
    found = []
    async with aclosing(rows):
        async for row in rows:
            found.append(row)
            if len(found) == count:
                break
    return found
