"""Syncs a collection from its origin into the index, and embeds the new passages.

Each document is replaced in one transaction, so a killed sync leaves either its old version or its new one.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable, Container, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import ParamSpec, TypeVar

from agent_core.access import ACL
from agent_core.documents.readers import Unreadable
from agent_core.offload import threaded
from agent_core.retrieval.connectors import FetchedDocument, OriginClosed, OriginDown, documents_of
from agent_core.retrieval.embedding import encode
from agent_core.retrieval.ingestion import Withheld, read_document, reads_fewer_scans, with_tables
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.reader_versions import reader_version
from agent_core.retrieval.types import Collection, LibraryError, StoredVersion
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

P = ParamSpec("P")
R = TypeVar("R")
ProgressCallback = Callable[[str, int, int], None]  # called with the activity, the amount done and the total

_HELD_BACK = (
    "It is not added while {0} cannot be read, since it may have moved from there. "
    "Run `footnote library add NEW-PLACE --name {0}`, or remove {0}."
)
_KEPT = "It could not be read again, so its earlier reading still serves."
_BATCH = 32
_TITLES = 8
_WATCH_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Changes:
    collection: Collection  # as it now stands, with its failure if it could not be read
    added: int = 0
    changed: int = 0
    removed: int = 0

    def __str__(self) -> str:
        counts = {"added": self.added, "changed": self.changed, "removed": self.removed}
        return ", ".join(f"{counted(n, 'document')} {done}" for done, n in counts.items() if n) or "nothing changed"


@dataclass(slots=True)
class _SyncPass:
    """The state of one sync of one collection."""

    collection: str
    known: dict[str, StoredVersion]  # by name: what the index had at the start
    held: Container[str]  # the names of those that had passages
    may_drop: bool
    lost_guard: str = ""  # a collection inside this one, with other readers, that is no longer where it was
    to_drop: dict[str, str] = field(default_factory=dict)  # each name with why, if the operator should be told
    stored: set[str] = field(default_factory=set)
    bookmarks: set[str] = field(default_factory=set)
    readable: bool = False  # whether any document was read, or found unchanged
    had_problem: bool = False  # whether any could not be


@threaded(2)
def blocking(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Run a blocking call on the sync's own threads, so that it never delays a search."""
    return function(*args, **kwargs)


@asynccontextmanager
async def writing(
    library: Library, collection: str = "", on_progress: ProgressCallback = lambda *_: None, *, wait: bool = True
) -> AsyncIterator["Sync | None"]:
    """Take the lock for syncing a collection or, if none is named, the lock for embedding.

    If another process holds it, wait for it, or yield None if `wait` is false.
    """
    while not (release := await blocking(library.index.try_lock, collection)) and wait:
        on_progress("Waiting for another sync to end", 0, 0)
        await asyncio.sleep(0.5)
    try:
        yield Sync(library, on_progress) if release else None
    finally:
        if release:
            await blocking(release)


class Sync:
    """Writes to the index. Get one from `writing`, which holds the lock."""

    def __init__(self, library: Library, on_progress: ProgressCallback) -> None:
        self._library, self._index, self._on_progress = library, library.index, on_progress

    async def add(self, collection: Collection) -> Changes:
        """Save a collection and sync it. If that fails with nothing stored, undo it and raise `LibraryError`."""
        index, name = self._index, collection.name
        collection = replace(collection, root=await blocking(root_of, collection))
        before = {each.name: each for each in await blocking(index.collections)}.get(name)
        # While one origin's documents replace another's, neither audience may see both.
        is_mixed = bool(
            before and before.shown_origin != collection.shown_origin and before.audience != collection.audience
        )
        if is_mixed:
            await blocking(index.set_audience, name, ACL.of())
        await blocking(index.save, collection)
        changes = await self.read(collection, adding=True)
        if (failure := changes.collection.failure) and not changes.added + changes.changed:
            notes = (await blocking(index.stats, collection, "")).notes[:10]
            await (blocking(index.save, before) if before else blocking(index.remove, name))
            if before and is_mixed:
                await blocking(index.set_audience, name, before.audience)
            raise LibraryError("\n  ".join([f"{collection.shown_origin} was not added. {failure}", *notes]))
        if before and before.root != collection.root:
            await blocking(index.note_removed, before)
        if is_mixed and not failure:
            await blocking(index.set_audience, name, collection.audience)
        return changes

    async def read(self, collection: Collection, *, adding: bool = False) -> Changes:
        """Sync a collection. Keyword search finds its documents at once, and vector search after `embed`.

        When `adding`, the address may be mistyped, so nothing is dropped unless it gives at least one document.
        """
        index, name = self._index, collection.name
        held = await blocking(index.titles, name)
        reading = _SyncPass(name, await blocking(index.versions, name), held, may_drop=not adding)
        reading.lost_guard = await blocking(_lost_guard, await self._library.listing(), name)
        try:
            async with self._unless_removed(name):
                await self._take_all(collection, reading)
            collection = replace(collection, synced_at=time.time(), failure="")
        except OriginDown as error:
            collection = replace(collection, failure=str(error))
            if isinstance(error, OriginClosed):
                reading.to_drop = dict.fromkeys([*reading.known, *reading.stored], "")
        await self._drop_withdrawn(reading)
        titles = await blocking(index.titles, name)
        collection = replace(collection, titles=await blocking(_sample, titles))
        await blocking(index.save_sync, collection)
        stored = reading.stored & titles.keys()
        return Changes(
            collection, len(stored - held.keys()), len(stored & held.keys()), len(held.keys() - titles.keys())
        )

    async def embed(self, threads: int = 1) -> int:
        """Give a vector to each text that lacks one, and return how many did. Raises `LibraryError`.

        Another model's vectors go only at the end, so workers that still use it are served meanwhile.
        """
        index, embedder = self._index, self._library.embedder
        await blocking(index.prune_vectors)
        model = await blocking(embedder.local_key) or ""
        if waiting := await blocking(index.unembedded, model):
            self._on_progress(f"Loading {embedder.name}", 0, 0)
            encoder = await embedder.load()
            if encoder.key != model:
                model, waiting = encoder.key, await blocking(index.unembedded, encoder.key)

            async def embed_some(passages: Sequence[int]) -> None:
                texts = await blocking(index.texts, passages)
                await blocking(index.keep_vectors, model, [*texts], await encode(encoder, [*texts.values()]))

            for start in range(0, len(waiting), _BATCH * threads):
                batch = waiting[start : start + _BATCH * threads]
                await asyncio.gather(*(embed_some(batch[n::threads]) for n in range(min(threads, len(batch)))))
                self._on_progress("Embedding passages", start + len(batch), len(waiting))
        await blocking(index.prune_vectors, model)
        return len(waiting)

    @asynccontextmanager
    async def _unless_removed(self, name: str) -> AsyncIterator[None]:
        """Removing a collection waits for no sync, so its sync must notice. Raises `LibraryError` when it does."""

        async def is_removed() -> bool:
            return name not in [each.name for each in await blocking(self._index.collections)]

        async def watch() -> None:
            with suppress(LibraryError):  # the sync meets that failure itself
                while not await is_removed():  # noqa: ASYNC110
                    await asyncio.sleep(_WATCH_SECONDS)
                ending.reschedule(0)

        try:
            async with asyncio.timeout(None) as ending:
                watching = asyncio.create_task(watch())
                try:
                    yield
                finally:
                    watching.cancel()
        except (LibraryError, TimeoutError):
            if await is_removed():
                raise LibraryError(f"The collection {name} was removed while it was being read.") from None
            raise

    async def _take_all(self, collection: Collection, reading: _SyncPass) -> None:
        """Read every document. Missing ones are dropped only if the whole origin was read. Raises `OriginDown`."""
        doing, met = f"Reading {collection.name}", set[str]()
        self._on_progress(doing, 0, 0)
        async with aclosing(documents_of(collection, [*reading.known], self._library.settings.contact)) as documents:
            async for fetched in documents:
                if fetched.bookmark:
                    await blocking(self._index.note, collection.name, fetched.name, "")
                    reading.bookmarks.add(fetched.name)
                    continue
                met.add(fetched.name)
                await self._take(fetched, reading)
                await self._drop_withdrawn(reading)
                self._on_progress(doing, len(met), max(fetched.total, len(met)))
        reading.to_drop |= dict.fromkeys(reading.known.keys() - met - reading.bookmarks, "")
        if not reading.readable and reading.had_problem:
            raise OriginDown("None of its documents could be read.")
        if not reading.readable and not (reading.may_drop and collection.synced_at):
            raise OriginDown("It holds no documents.")

    async def _take(self, fetched: FetchedDocument, reading: _SyncPass) -> None:
        """Store a new version, keep the old one through an outage, or mark it to be dropped."""
        name = fetched.name
        reading.had_problem |= bool(fetched.problem)
        if fetched.problem and not fetched.withdrawn:
            await blocking(self._index.note, reading.collection, name, fetched.problem)
            return
        if fetched.withdrawn or not fetched.data.strip():
            reading.to_drop[name] = fetched.problem
            return
        if reading.lost_guard and name not in reading.held:  # it may be one of those documents, under a new name
            reading.to_drop[name] = _HELD_BACK.format(reading.lost_guard)
            return
        stored, has_text = reading.known.get(name, StoredVersion()), name in reading.held
        is_unchanged = await blocking(_fingerprint, stored.url, fetched.data) == stored.fingerprint
        if not is_unchanged or stored.url != fetched.url or stored.reader < reader_version(stored.kind):
            try:
                has_text = await self._store(fetched, reading, stored, is_unchanged)
            except Unreadable as fault:
                if isinstance(fault, Withheld) or not (is_unchanged and has_text):
                    reading.to_drop[name], reading.had_problem = str(fault), True
                    return
                await blocking(self._index.note, reading.collection, name, f"{_KEPT} {fault}")
        elif fetched.date and not stored.date:
            await blocking(self._index.set_date, reading.collection, name, str(fetched.date))
        reading.to_drop.pop(name, None)
        if has_text:
            reading.readable = reading.may_drop = True

    async def _store(
        self, fetched: FetchedDocument, reading: _SyncPass, stored: StoredVersion, is_unchanged: bool
    ) -> bool:
        """Read a document into the index, and return whether it has any text. Raises `Unreadable`."""
        name, fingerprint = fetched.read_as or fetched.name, await blocking(_fingerprint, fetched.url, fetched.data)
        document = await read_document(name, fetched.data)
        if is_unchanged:
            earlier = await blocking(self._index.document, reading.collection, fetched.name)
            if await blocking(reads_fewer_scans, document, "\n".join(extract.text for extract in earlier)):
                raise Unreadable(" ".join(document.notes))
        document, sheet = await with_tables(name, fetched.data, document, fingerprint)
        document = replace(document, date=document.date or _origin_date(fetched, stored, is_unchanged))
        await blocking(self._index.put, reading.collection, fetched.name, fetched.url, fingerprint, document, sheet)
        reading.stored.add(fetched.name)
        return bool(document.passages)

    async def _drop_withdrawn(self, reading: _SyncPass) -> None:
        """Drop each document that is marked, and leave a note of why if there is one."""
        for name, why in [*reading.to_drop.items()]:
            held = name in reading.known or name in reading.stored
            if held and not reading.may_drop:
                continue
            if held:
                await blocking(self._index.drop, reading.collection, name)
            if why:
                await blocking(self._index.note, reading.collection, name, why)
            del reading.to_drop[name]


def _lost_guard(listing: Listing, name: str) -> str:
    for inner in listing.guarding(name):
        if inner.failure or (inner.kind == "folder" and not Path(inner.origin).exists()):
            return inner.name
    return ""


def _origin_date(fetched: FetchedDocument, stored: StoredVersion, is_unchanged: bool) -> date | None:
    """A document's date, should it state none. Unchanged content keeps its date when it is copied or deployed again."""
    if is_unchanged:
        return date.fromisoformat(stored.date) if stored.date else fetched.date
    return fetched.date or (fetched.written_on if stored.fingerprint else None)


def _fingerprint(url: str, data: bytes) -> str:
    digest = hashlib.sha256(f"1 {url} ".encode())  # as format 1 made it, so that its documents are known as unchanged
    digest.update(data)
    return digest.hexdigest()[:32]


def _sample(titles: dict[str, str]) -> str:
    """A few titles that tell the model what a collection is about. Top-level documents say most, and change least."""
    names = sorted(titles, key=lambda name: (name.rstrip("/").count("/"), hashlib.sha256(name.encode()).digest()))
    chosen = [*dict.fromkeys(shorten(" ".join(titles[name].split()), 40) for name in names[:100])]
    shown = sorted(chosen[:_TITLES])
    if len(chosen) > _TITLES:
        shown.append("…")
    return "; ".join(shown)
