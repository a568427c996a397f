"""Read-only access to the library: search, and list collections."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Generic, ParamSpec, Self, TypeVar

from agent_core.access.people import People
from agent_core.offload import threaded
from agent_core.retrieval.embedding import Embedder, Encoder
from agent_core.retrieval.index import Index, index_of
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.ranking import ranked
from agent_core.retrieval.restrictions import Restrictions
from agent_core.retrieval.spreadsheets import Spreadsheet
from agent_core.retrieval.supplements import Supplement
from agent_core.retrieval.types import Collection, CollectionStats, Extract, LibraryError, Scope
from agent_core.settings import Settings, SetupError

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

LONGEST_QUERY = 2000
MODEL_SECONDS = 10  # how long a search waits for the embedding model before it uses keywords alone
LISTING_SECONDS = 6
COOLDOWN_SECONDS = 30  # after a failure, so that a dead server does not slow every question


def _call(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    return function(*args, **kwargs)


# Every turn lists the collections, and must not wait behind other people's searches.
_listing, _searching = threaded(2)(_call), threaded(4)(_call)


class _LiveFile(Generic[R]):
    """One of the operator's files, which is read again when it has changed."""

    def __init__(self, path: Path | None, read: Callable[[Path | None], R]) -> None:
        self._path, self._read = path, read
        self._last: tuple[tuple[int, int], R] | None = None  # with the time and size that it had

    def content(self) -> R:
        try:
            version = (self._path.stat().st_mtime_ns, self._path.stat().st_size) if self._path else (0, 0)
        except OSError:
            return self._read(self._path)  # which says what is wrong
        if not self._last or self._last[0] != version:
            self._last = version, self._read(self._path)
        return self._last[1]


class Library:
    """The index and the embedding model are opened on first use. The methods raise `LibraryError`."""

    def __init__(self, settings: Settings, supplements: Callable[[], Sequence[Supplement]] = tuple) -> None:
        self.settings = settings
        self.supplements = supplements
        self.embedder = Embedder(settings)
        self._failure, self._cooldown_until = "", 0.0
        # A listing that comes late, as after the process was suspended, shows that there is no need to cool down.
        self._failed_call_at = self._listed_at = 0.0
        self._model_failure = self._people_failure = ""
        self._channels_file = _LiveFile(settings.channels_file, Restrictions.read)
        self._people_file = _LiveFile(settings.people_file, People.read)
        self._stored: object = None  # what was last stored from the channels file, and into which library

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()

    @cached_property
    def index(self) -> Index:
        return index_of(self.settings)

    async def collections(self) -> list[Collection]:
        return await _listing(lambda: self.index.collections())

    async def listing(self) -> Listing:
        """The collections and their restrictions, as they are now. Whatever the channels file adds is stored first."""
        started = time.monotonic()
        if started < self._cooldown_until and self._listed_at < self._failed_call_at:
            raise LibraryError(self._failure)
        try:
            if not self.settings.library_url and not self.index.exists():
                return Listing()
            async with asyncio.timeout(LISTING_SECONDS):
                return await _listing(self._listed)
        except (LibraryError, TimeoutError) as error:
            self._failure = str(error) or f"The library did not answer in {LISTING_SECONDS} s. Run `footnote doctor`."
            self._failed_call_at, self._cooldown_until = started, time.monotonic() + COOLDOWN_SECONDS
            log.warning("%s", self._failure)
            raise LibraryError(self._failure) from None

    def file_restrictions(self) -> Restrictions:
        """The restrictions in the channels file. It blocks."""
        return self._channels_file.content()

    def people(self) -> People:
        """What the people file says. It blocks, and raises `SetupError`."""
        return self._people_file.content()

    def _people_if_sound(self) -> People | None:
        try:
            return self.people()
        except SetupError as error:
            if str(error) != self._people_failure:
                log.error("Documents with permissions of their own are withheld. %s", error)
            self._people_failure = str(error)
            return None

    def _listed(self) -> Listing:
        listing, written = self.index.listing(), self.file_restrictions()
        stored, known = listing.restrictions, listing.known_names
        # Store them only once. Otherwise a worker with an old file would keep undoing `footnote library restrict`.
        if self._stored != (written, listing.id, known) and stored.to_store_with(written, known) != stored:
            stored = self.index.restrict(lambda latest: latest.to_store_with(written, known))
        self._stored = written, listing.id, known
        meant = written.as_probably_meant(known, [name for name in listing.names if name not in stored.only_in])
        self._listed_at = time.monotonic()
        return replace(listing, restrictions=stored.narrowed_by(meant), people=self._people_if_sound())

    async def held(self, passages: Iterable[tuple[str, str]], scope: Scope) -> set[tuple[str, str]]:
        """Of these pairs of a collection and a digest, those that are still there and in the scope."""
        return await _searching(self.index.held, passages, scope)

    async def documents_holding(self, collection: str, digest: str) -> list[str]:
        """The names of the documents that hold a passage or a spreadsheet."""
        return await _searching(self.index.documents_holding, collection, digest)

    async def permission_ids(self, documents: Iterable[tuple[str, str]]) -> dict[tuple[str, str], int]:
        """Of these pairs of a collection and a name, those that are there, each with the id of its permissions."""
        return await _searching(self.index.permission_ids, documents)

    async def stats(self) -> list[CollectionStats]:
        def count() -> list[CollectionStats]:
            collections = self.index.collections()
            model = (collections and self.embedder.local_key()) or ""
            return [self.index.stats(collection, model) for collection in collections]

        return await _searching(count)

    async def search(self, query: str, scope: Scope, limit: int = 10) -> list[Extract]:
        """The best passages, by words and by meaning, or by words alone while there is no model or no vector."""
        return await _searching(ranked, self.index, await self._encoder(), query[:LONGEST_QUERY], scope, limit)

    async def titles(self, collection: str, scope: Scope | None = None) -> dict[str, str]:
        """The titles of a collection's documents, or of those in a scope, by name."""
        return await _searching(self.index.titles, collection, scope)

    async def document(self, collection: str, name: str) -> list[Extract]:
        return await _searching(self.index.document, collection, name)

    async def spreadsheet(self, collection: str, name: str, scope: Scope, *, with_data: bool) -> Spreadsheet | None:
        return await _searching(self.index.spreadsheet, collection, name, scope, with_data=with_data)

    async def _encoder(self) -> Encoder | None:
        if not await _searching(self.index.has_vectors):
            return None
        try:
            async with asyncio.timeout(MODEL_SECONDS):
                return await self.embedder.load()
        except (LibraryError, TimeoutError) as error:
            if (failure := str(error) or "The embedding model is still loading.") != self._model_failure:
                log.warning("The library is searched by keywords alone. %s", failure)
            self._model_failure = failure
            return None
