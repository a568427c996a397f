"""The connector for a Confluence space, on Cloud or Data Center: its pages, blog posts and attachments.

`cloud` and `data_center` make the calls, behind the interface in `site`. `permissions` and `principals` work out who
may read what. `downloads` and `storage_format` give the content.
"""

from collections.abc import AsyncGenerator, Callable, Container, Mapping
from contextlib import aclosing
from functools import cached_property, partial

from agent_core.access.document_permissions import Group
from agent_core.conversation import Check
from agent_core.documents.readers.dates import plausible
from agent_core.documents.secret_files import secret_files
from agent_core.retrieval.connectors.base import (
    Connector,
    FetchedDocument,
    FetchedPermissions,
    OriginDown,
    default_name,
)
from agent_core.retrieval.connectors.confluence.address import SpaceAddress, space_at
from agent_core.retrieval.connectors.confluence.checks import checks
from agent_core.retrieval.connectors.confluence.client import missing_settings
from agent_core.retrieval.connectors.confluence.cloud import CloudSite
from agent_core.retrieval.connectors.confluence.data_center import DataCenterSite
from agent_core.retrieval.connectors.confluence.downloads import Downloads
from agent_core.retrieval.connectors.confluence.payloads import Content, Space
from agent_core.retrieval.connectors.confluence.permissions import SpacePermissions
from agent_core.retrieval.connectors.confluence.site import Site
from agent_core.retrieval.connectors.exclusions import is_skipped_media
from agent_core.retrieval.types import Collection, LibraryError
from agent_core.settings import Settings

_PROGRESS_STEP = 250  # documents


class ConfluenceConnector(Connector):
    has_permissions = True

    def __init__(
        self, collection: Collection, settings: Settings, on_wait: Callable[[str], None] = lambda _: None
    ) -> None:
        super().__init__(collection, settings, on_wait)
        self._address = SpaceAddress.from_origin(collection.origin)
        self._listing: tuple[Space, list[Content]] | None = None

    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        if not (space := space_at(address, settings.confluence_url)):
            return None
        if problem := missing_settings(settings, is_cloud=space.is_cloud):
            raise LibraryError(f"{space.origin} is a Confluence space. {problem}")
        return Collection(default_name(f"confluence-{space.key}"), "confluence", space.origin)

    @classmethod
    def root_of(cls, origin: str) -> str:
        return origin.partition("://")[2].lower()

    async def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        _, contents = await self._listed()
        downloads = Downloads(self._site)
        for each in contents:
            url = self._url_of(each)
            yield FetchedDocument(
                each.id,
                url,
                title=each.title,
                read_as=each.title if each.type == "attachment" else "page.html",
                date=plausible(each.changed_at.date()) if each.changed_at else None,
                version=f"{each.version} {url} {each.title}",
                download=partial(downloads.content, each),
                total=len(contents),
            )

    async def permissions(self) -> AsyncGenerator[FetchedPermissions | Group]:
        space, contents = await self._listed()
        async with aclosing(SpacePermissions(self._site, space).read(contents)) as fetched:
            async for each in fetched:
                yield each

    async def check(self) -> list[Check]:
        found = []
        try:
            async for each in checks(self._site, with_permissions=self.collection.audience.is_source):
                found.append(each)
        except OriginDown as error:
            found.append(Check("Confluence permissions" if found else "Confluence", False, str(error)))
        return found

    async def aclose(self) -> None:
        if "_site" in vars(self):
            await self._site.client.aclose()

    @cached_property
    def _site(self) -> Site:
        """It is made on first use, so that a missing setting fails a sync as any other `OriginDown` does."""
        return (CloudSite if self._address.is_cloud else DataCenterSite)(self._address, self.settings, self.on_wait)

    async def _listed(self) -> tuple[Space, list[Content]]:
        """The space and all that is read from it, with the attachments last."""
        if not self._listing:
            space = await self._site.space()
            pages = await self._gathered(self._site.pages(space), "pages")
            files = await self._gathered(self._documents_attached_to(space, pages), "attachments")
            await self._site.client.check_login()  # a token that expired meanwhile would have listed only public pages
            self._listing = space, [*pages.values(), *files.values()]
        return self._listing

    async def _documents_attached_to(self, space: Space, pages: Container[str | None]) -> AsyncGenerator[Content]:
        """Media and secrets are left out, as they are in a folder."""
        secrets = secret_files()
        async for each in self._site.attachments(space):
            name = each.title.lower()
            if each.container_id in pages and not (is_skipped_media(name) or secrets.match_file(name)):
                yield each

    async def _gathered(self, contents: AsyncGenerator[Content], what: str) -> dict[str, Content]:
        found: dict[str, Content] = {}
        async for each in contents:
            if each.status == "current":
                found[each.id] = each
                if len(found) % _PROGRESS_STEP == 0:
                    self.on_wait(f"Listing {self.collection.name}: {len(found):,} {what}")
        return found

    def _url_of(self, content: Content) -> str:
        if content.link and content.link.startswith("/"):
            return self._address.site + content.link
        page = content.container_id if content.type == "attachment" else content.id
        return f"{self._address.site}/pages/viewpage.action?pageId={page}"
