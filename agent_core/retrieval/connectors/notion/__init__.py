"""The connector for a Notion page or database, with all the pages and databases below it.

`walk` finds them, through the calls in `client`, and remembers an `outline` of each page. `blocks` fetches a page's
content, which `markup` and `text` write as HTML.
"""

from collections.abc import AsyncGenerator, Mapping
from functools import cached_property

from agent_core.conversation import Check
from agent_core.retrieval.connectors.base import Connector, FetchedDocument, OriginDown, default_name
from agent_core.retrieval.connectors.notion.address import address_in, url_of
from agent_core.retrieval.connectors.notion.client import NotionApi
from agent_core.retrieval.connectors.notion.walk import Walk, find_root
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings

_NO_NAMES = (
    "People's names are missing from pages, since the integration may not read them. "
    "In its settings, choose the capability Read user information without email addresses."
)


class NotionConnector(Connector):
    needs_audience = True  # Notion has no call that tells who may read a page

    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        if not (found := address_in(address)):
            return None
        # The ids in one workspace often begin alike, so the end is used.
        return Collection(default_name(f"notion-{found.slug or found.id[-6:]}"), "notion", url_of(found.id))

    @classmethod
    def root_of(cls, origin: str) -> str:
        return found.id if (found := address_in(origin)) else origin

    def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        return Walk(self._api, known, self.on_wait).documents(self.root_of(self.collection.origin))

    async def check(self) -> list[Check]:
        try:
            await find_root(self._api, self.root_of(self.collection.origin))
            has_names = await self._api.may_read_users()
        except OriginDown as error:
            return [Check("Notion", False, str(error))]
        readable = Check("Notion", True, f"The integration can read {self.collection.origin}.")
        return [readable] if has_names else [readable, Check("Notion", False, _NO_NAMES)]

    async def aclose(self) -> None:
        await self._api.aclose()

    @cached_property
    def _api(self) -> NotionApi:
        return NotionApi(self.settings, self.on_wait)
