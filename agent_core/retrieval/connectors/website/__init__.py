"""The connector for a website."""

import re
from collections.abc import AsyncGenerator, Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from agent_core.retrieval.connectors.base import Connector, FetchedDocument, default_name
from agent_core.retrieval.connectors.website.crawl import website_documents
from agent_core.retrieval.connectors.website.crawler import normalize_url
from agent_core.retrieval.types import Collection
from agent_core.settings import Settings


class WebsiteConnector(Connector):
    @classmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        if not (url := normalize_url(address)):
            return None
        parts = urlsplit(url)
        words = [str(parts.hostname).removeprefix("www."), *PurePosixPath(unquote(parts.path)).parts[1:2]]
        return Collection(default_name("-".join(words)), "website", address)

    @classmethod
    def root_of(cls, origin: str) -> str:
        parts = urlsplit(normalize_url(origin))
        # A sitemap may list any page of its site, and another page stands for the folder that it is in.
        folder = re.sub(r".*\.(?:xml|gz|txt)$|/[^/]*\.[A-Za-z]\w*$", "", parts.path)
        return parts.netloc.removeprefix("www.") + folder

    def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        return website_documents(self.collection, known, self.settings.contact)
