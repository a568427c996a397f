"""The `Connector` interface, with the values that connectors yield and the errors that they raise."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar
from urllib.parse import quote

from agent_core.access.document_permissions import Group, Permissions
from agent_core.conversation import Check
from agent_core.retrieval.types import Collection, spelled_name
from agent_core.settings import Settings


class OriginDown(Exception):
    """The origin cannot be read now, so what came from it before is kept. The text says why."""


class OriginClosed(OriginDown):
    """The origin answered that it is gone, or no longer open to Footnote, so all that came from it is dropped."""


class DownloadFailed(Exception):
    """One document's content could not be fetched. It is tried again at the next sync. The text says why."""

    def __init__(self, reason: str, *, withdrawn: bool = False, lasting: bool = False) -> None:
        super().__init__(reason)
        self.withdrawn = withdrawn or lasting  # what was read before must go
        self.lasting = lasting  # it is not tried again until its version changes, as when it is too large


@dataclass(frozen=True, slots=True)
class FetchedDocument:
    """A document at its origin. It has either `data`, or a `version` and a way to `download` that version."""

    name: str  # a path in the collection, an address, or a service's id. Whoever may read the document sees it.
    url: str = ""
    data: bytes = field(default=b"", repr=False)
    read_as: str = ""  # a file name that tells its type, if `name` does not
    problem: str = ""  # why there is no data; what was read before is kept
    withdrawn: bool = False  # what was read before must go; `problem` says why, if the operator should be told
    total: int = 0  # how many documents the origin is known to have by now
    bookmark: bool = False  # not a document, but a name and version that the connector wants back in `known`
    date: datetime.date | None = None  # when it was last changed, if the origin can be believed on that
    written_on: datetime.date | None = None  # when it was changed or merely copied. A change of content tells which.
    title: str = ""  # the origin's name for it, which wins over a title in its content
    version: str = ""  # changes with the content, the title or the url. If it is empty, each sync downloads again.
    download: Callable[[], Awaitable[bytes]] | None = None  # raises `DownloadFailed` or `OriginDown`
    ancestors: tuple[str, ...] = ()  # the `root` that each folder or page above it would have as a collection


@dataclass(frozen=True, slots=True)
class FetchedPermissions:
    name: str  # as in `FetchedDocument`
    permissions: Permissions


class Connector(ABC):
    """Reads one collection's origin. One is made for each sync or refresh, so it may cache what it lists."""

    has_permissions: ClassVar[bool] = False  # the origin tells who may read each document
    needs_audience: ClassVar[bool] = False  # it has permissions but does not tell them, so no default is safe

    def __init__(
        self, collection: Collection, settings: Settings, on_wait: Callable[[str], None] = lambda _: None
    ) -> None:
        self.collection, self.settings = collection, settings
        self.on_wait = on_wait  # tells the operator what a sync is busy with, while it yields nothing

    @classmethod
    @abstractmethod
    def collection_at(cls, address: str, settings: Settings) -> Collection | None:
        """The collection for what the operator typed, with a default name. None if it is not for this connector.

        It calls no service. It raises `LibraryError` for an address of its own kind that it cannot use.
        """

    @classmethod
    @abstractmethod
    def root_of(cls, origin: str) -> str:
        """An origin in a normal form, for comparison. It needs no access to the origin."""

    @abstractmethod
    def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        """Yield every document, changed or not, or raise `OriginDown`. What is not yielded by the end is deleted.

        `known` has the version of each document and bookmark that earlier syncs stored, by name.
        """

    def permissions(self) -> AsyncGenerator[FetchedPermissions | Group]:
        """Yield who may read each document, or raise `OriginDown`. It downloads no content.

        Each group comes before the first document that depends on it. What is not yielded by the end is withheld.
        """
        raise NotImplementedError

    async def check(self) -> list[Check]:
        """For `footnote doctor`: try the credential, and name any scope or right that it lacks."""
        return []

    async def aclose(self) -> None:  # noqa: B027
        """Close whatever was opened."""


def default_name(text: str) -> str:
    return spelled_name(text)[:60] or "documents"


def link_to(path: str, base_url: str) -> str:
    """A document's link: `base_url` with the path appended.

    If `base_url` holds `{path}`, or `{stem}` for the path without its extension, that is filled in instead.
    """
    whole = quote(path, errors="replace")
    if "{path}" in base_url or "{stem}" in base_url:
        stem = whole.rpartition(".")[0] if "." in whole.rpartition("/")[2] else whole
        return base_url.replace("{path}", whole).replace("{stem}", stem)
    return base_url and f"{base_url.rstrip('/')}/{whole}"
