"""Syncs a collection from its origin into the index, and embeds the new passages.

Each document is replaced in one transaction, so a killed sync leaves either its old version or its new one.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable, Container, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path

from agent_core.access.acl import NOBODY
from agent_core.documents.readers import Unfinished, Unreadable
from agent_core.retrieval.connectors import CONNECTORS
from agent_core.retrieval.connectors.base import Connector, DownloadFailed, FetchedDocument, OriginClosed, OriginDown
from agent_core.retrieval.embedding import encode
from agent_core.retrieval.ingestion import Withheld, read_document, reads_fewer_scans, reads_more, with_tables
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking, locked
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.permission_sync import refresh_permissions
from agent_core.retrieval.reader_versions import reader_version
from agent_core.retrieval.types import Collection, LibraryError, StoredVersion
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

ProgressCallback = Callable[[str, int, int], None]  # called with the activity, the amount done and the total

_HELD_BACK = (
    "It is not added while {0} cannot be read, since it may have moved from there. "
    "Run `footnote library add NEW-PLACE --name {0}`, or remove {0}."
)
_KEPT = "It could not be read again, so its earlier reading still serves."
_WAITING = "Waiting for another sync to end"
_BATCH = 32
_MANY = 1000  # passages, after which indexing their vectors may take a while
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
    left_out: set[str] = field(default_factory=set)  # the roots of other collections, whose documents are theirs alone
    lineages: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each met document's name and ancestors
    settled: dict[str, str] = field(default_factory=dict)  # the versions that give no text, by name
    stored: set[str] = field(default_factory=set)
    bookmarks: set[str] = field(default_factory=set)
    readable: bool = False  # whether any document was read, or found unchanged
    had_problem: bool = False  # whether any could not be


@asynccontextmanager
async def writing(
    library: Library, collection: str = "", on_progress: ProgressCallback = lambda *_: None, *, wait: bool = True
) -> AsyncIterator["Sync | None"]:
    """Take the lock for syncing a collection or, if none is named, the lock for embedding.

    If another process holds it, wait for it, or yield None if `wait` is false.
    """
    on_wait = partial(on_progress, _WAITING, 0, 0) if wait else None
    async with locked(library.index, collection, on_wait) as is_held:
        yield Sync(library, on_progress) if is_held else None


class Sync:
    """Writes to the index. Get one from `writing`, which holds the lock."""

    def __init__(self, library: Library, on_progress: ProgressCallback) -> None:
        self._library, self._index, self._on_progress = library, library.index, on_progress

    async def add(self, collection: Collection) -> Changes:
        """Save a collection and sync it. If that fails with nothing stored, undo it and raise `LibraryError`."""
        index, name = self._index, collection.name
        collection = replace(collection, root=await blocking(root_of, collection))
        before = {each.name: each for each in await blocking(index.collections)}.get(name)
        if is_closed := bool(before and must_close(before, collection)):
            await blocking(index.set_audience, name, NOBODY)
        await blocking(index.save, collection)
        changes = await self.read(collection, adding=True)
        if (failure := changes.collection.failure) and not changes.added + changes.changed:
            notes = (await blocking(index.stats, collection, "")).notes[:10]
            await (blocking(index.save, before) if before else blocking(index.remove, name))
            if before and is_closed:
                await self._erase_permissions(name)  # they may be the other origin's by now
                await blocking(index.set_audience, name, before.audience)
            outcome = "could not be read" if before and before.has_origin_of(collection) else "was not added"
            raise LibraryError("\n  ".join([f"{collection.shown_origin} {outcome}. {failure}", *notes]))
        if before and before.root != collection.root:
            await blocking(index.note_removed, before)
        if is_closed and not collection.audience.is_source:
            await self._erase_permissions(name)
        if is_closed and not failure:
            await blocking(index.set_audience, name, collection.audience)
        return changes

    async def read(self, collection: Collection, *, adding: bool = False) -> Changes:
        """Sync a collection. Keyword search finds its documents at once, and vector search after `embed`.

        When `adding`, the address may be mistyped, so nothing is dropped unless it gives at least one document.
        """
        index, name = self._index, collection.name
        held = await blocking(index.titles, name)
        sync_pass = _SyncPass(name, await blocking(index.versions, name), held, may_drop=not adding)
        sync_pass.lost_guard = await blocking(_lost_guard, await self._library.listing(), name)
        await self._leave_out_inner_collections(collection, sync_pass)
        try:
            async with self._unless_removed(name), self._connector(collection) as connector:
                if collection.audience.is_source:
                    async with self._permissions_locked(name):
                        await self._refresh(connector)
                await self._take_all(connector, sync_pass)
            collection = replace(collection, synced_at=time.time(), failure="")
        except OriginDown as error:
            collection = replace(collection, failure=str(error))
            if isinstance(error, OriginClosed):
                sync_pass.to_drop = dict.fromkeys([*sync_pass.known, *sync_pass.stored], "")
        await self._drop_withdrawn(sync_pass)
        titles = await blocking(index.titles, name)
        collection = replace(collection, titles=await blocking(_sample, titles))
        await blocking(index.save_sync, collection)
        stored = sync_pass.stored & titles.keys()
        return Changes(
            collection, len(stored - held.keys()), len(stored & held.keys()), len(held.keys() - titles.keys())
        )

    async def refresh(self, collection: Collection) -> str:
        """Read only who may read each document, and return why that failed, if it did. It needs `permissions_lock`."""
        try:
            async with self._unless_removed(collection.name), self._connector(collection) as connector:
                await self._refresh(connector)
        except OriginDown as error:
            if collection.is_stale(time.time()):  # nothing is kept about people that is too old to be used
                await blocking(self._index.permissions.erase, collection.name)
            return str(error)
        return ""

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
        if len(waiting) >= _MANY:
            self._on_progress("Indexing vectors", 0, 0)
        await blocking(index.index_vectors, model)
        return len(waiting)

    def _permissions_locked(self, name: str) -> AbstractAsyncContextManager[bool]:
        return locked(self._index, permissions_lock(name), partial(self._on_progress, _WAITING, 0, 0))

    async def _erase_permissions(self, name: str) -> None:
        async with self._permissions_locked(name):
            await blocking(self._index.permissions.erase, name)

    async def _leave_out_inner_collections(self, collection: Collection, sync_pass: _SyncPass) -> None:
        """Skip the folders that are collections of their own.

        It is called again after each document that is stored, since such a collection may be added meanwhile.
        """
        if collection.is_named_by_path:
            return
        listing = await blocking(self._index.listing)
        if (roots := listing.left_out_of(collection)) != sync_pass.left_out:
            sync_pass.left_out = roots
            sync_pass.to_drop |= {name: "" for name, line in sync_pass.lineages.items() if not roots.isdisjoint(line)}

    def _connector(self, collection: Collection) -> aclosing[Connector]:
        def on_wait(doing: str) -> None:
            self._on_progress(doing, 0, 0)

        return aclosing(CONNECTORS[collection.kind](collection, self._library.settings, on_wait))

    async def _refresh(self, connector: Connector) -> None:
        doing = f"Reading the permissions of {connector.collection.name}"
        self._on_progress(doing, 0, 0)
        await refresh_permissions(self._index.permissions, connector, lambda done: self._on_progress(doing, done, 0))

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

    async def _take_all(self, connector: Connector, sync_pass: _SyncPass) -> None:
        """Read every document. Missing ones are dropped only if the whole origin was read. Raises `OriginDown`."""
        collection, versions = connector.collection, {name: each.version for name, each in sync_pass.known.items()}
        doing, met = f"Reading {collection.name}", set[str]()
        self._on_progress(doing, 0, 0)
        async with aclosing(connector.documents(versions)) as documents:
            async for fetched in documents:
                if fetched.bookmark:
                    if versions.get(fetched.name) != fetched.version:
                        await blocking(self._index.note, collection.name, fetched.name, "", fetched.version)
                    sync_pass.bookmarks.add(fetched.name)
                    continue
                if not sync_pass.left_out.isdisjoint(lineage := (fetched.name, *fetched.ancestors)):
                    continue
                sync_pass.lineages[fetched.name] = lineage
                met.add(fetched.name)
                if not _is_current(fetched, sync_pass):
                    await self._take(await _downloaded(fetched), sync_pass)
                    await self._leave_out_inner_collections(collection, sync_pass)
                elif fetched.name in sync_pass.held:
                    sync_pass.readable = sync_pass.may_drop = True
                await self._drop_withdrawn(sync_pass)
                self._on_progress(doing, len(met), max(fetched.total, len(met)))
        sync_pass.to_drop |= dict.fromkeys(sync_pass.known.keys() - met - sync_pass.bookmarks, "")
        if not sync_pass.readable and sync_pass.had_problem:
            raise OriginDown("None of its documents could be read.")
        if not sync_pass.readable and not (sync_pass.may_drop and collection.synced_at):
            raise OriginDown("It holds no documents.")

    async def _take(self, fetched: FetchedDocument, sync_pass: _SyncPass) -> None:
        """Store a new version, keep the old one through an outage, or mark it to be dropped."""
        name = fetched.name
        sync_pass.had_problem |= bool(fetched.problem)
        if fetched.problem and not fetched.withdrawn:
            await blocking(self._index.note, sync_pass.collection, name, _titled(fetched, fetched.problem))
            return
        if fetched.withdrawn or not fetched.data.strip():
            sync_pass.to_drop[name], sync_pass.settled[name] = _titled(fetched, fetched.problem), fetched.version
            return
        if sync_pass.lost_guard and name not in sync_pass.held:  # it may be one of those documents, under a new name
            sync_pass.to_drop[name] = _HELD_BACK.format(sync_pass.lost_guard)
            return
        stored, has_text = sync_pass.known.get(name, StoredVersion()), name in sync_pass.held
        is_unchanged = await blocking(_fingerprint, stored.url, fetched) == stored.fingerprint
        if not is_unchanged or stored.url != fetched.url or stored.reader < reader_version(stored.kind):
            try:
                has_text = await self._store(fetched, sync_pass, stored, is_unchanged)
            except Unreadable as fault:
                if isinstance(fault, Withheld) or not (is_unchanged and has_text):
                    sync_pass.to_drop[name], sync_pass.had_problem = _titled(fetched, str(fault)), True
                    sync_pass.settled[name] = "" if isinstance(fault, Unfinished) else fetched.version
                    return
                await blocking(self._index.note, sync_pass.collection, name, _titled(fetched, f"{_KEPT} {fault}"))
        elif fetched.version != stored.version:
            await blocking(self._index.set_version, sync_pass.collection, name, fetched.version)
        elif fetched.date and not stored.date:
            await blocking(self._index.set_date, sync_pass.collection, name, str(fetched.date))
        sync_pass.to_drop.pop(name, None)
        if has_text:
            sync_pass.readable = sync_pass.may_drop = True

    async def _store(
        self, fetched: FetchedDocument, sync_pass: _SyncPass, stored: StoredVersion, is_unchanged: bool
    ) -> bool:
        """Read a document into the index, and return whether it has any text. Raises `Unreadable`."""
        name, fingerprint = fetched.read_as or fetched.name, await blocking(_fingerprint, fetched.url, fetched)
        document = await read_document(name, fetched.data, again=is_unchanged)
        if is_unchanged:
            extracts = await blocking(self._index.document, sync_pass.collection, fetched.name)
            earlier = "\n".join(extract.text for extract in extracts)
            if await blocking(reads_fewer_scans, document, earlier):
                raise Unreadable(" ".join(document.notes))
            if document.is_unfinished and not await blocking(reads_more, document, earlier):
                document = replace(document, is_unfinished=False)  # or a page that is too much for OCR slows every sync
        document, sheet = await with_tables(name, fetched.data, document, fingerprint)
        document = replace(
            document,
            title=(fetched.title or document.title) if document.passages else "",
            notes=(_titled(fetched, " ".join(document.notes)),),
            date=document.date or _origin_date(fetched, stored, is_unchanged),
        )
        place = (sync_pass.collection, fetched.name, fetched.url)
        await blocking(self._index.put, *place, fingerprint, document, sheet, fetched.version)
        sync_pass.stored.add(fetched.name)
        return bool(document.passages)

    async def _drop_withdrawn(self, sync_pass: _SyncPass) -> None:
        """Drop each document that is marked, and leave a note of why if there is one."""
        for name, why in [*sync_pass.to_drop.items()]:
            held = name in sync_pass.known or name in sync_pass.stored
            if held and not sync_pass.may_drop:
                continue
            if held:
                await blocking(self._index.drop, sync_pass.collection, name)
            if (version := sync_pass.settled.get(name, "")) or why:
                await blocking(self._index.note, sync_pass.collection, name, why, version)
            del sync_pass.to_drop[name]


def must_close(before: Collection, after: Collection) -> bool:
    """Whether nobody may read a collection until it is synced, as its documents and its readers both change.

    Without `source`, a service gives fewer documents. A failed or killed sync leaves a collection closed.
    """
    if before.has_origin_of(after):
        return before.audience == NOBODY or (before.audience.is_source and not after.audience.is_source)
    return after.audience.is_source or before.audience != after.audience


def permissions_lock(collection: str) -> str:
    """It is not the collection's own lock, so that a long sync does not hold up a refresh."""
    return f"permissions of {collection}"


def _is_current(fetched: FetchedDocument, sync_pass: _SyncPass) -> bool:
    """Whether this version was dealt with before, by readers that are as good as today's."""
    stored = sync_pass.known.get(fetched.name, StoredVersion())
    return "" != fetched.version == stored.version and stored.reader >= reader_version(stored.kind)


async def _downloaded(fetched: FetchedDocument) -> FetchedDocument:
    try:
        return replace(fetched, data=await fetched.download()) if fetched.download else fetched
    except DownloadFailed as failure:
        version = fetched.version if failure.lasting else ""
        return replace(fetched, problem=str(failure), withdrawn=failure.withdrawn, version=version)


def _titled(fetched: FetchedDocument, note: str) -> str:
    """A note for the operator, to whom a service's id for a document says nothing."""
    return f"{fetched.title}: {note}" if fetched.title and note else note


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


def _fingerprint(url: str, fetched: FetchedDocument) -> str:
    """Hash a document's address, title and content.

    Without a title this equals the hash of release 0.2.0, so the documents that it stored count as unchanged.
    """
    digest = hashlib.sha256(f"1 {url} {fetched.title}".encode(errors="replace"))
    digest.update(fetched.data)
    return digest.hexdigest()[:32]


def _sample(titles: dict[str, str]) -> str:
    """A few titles that tell the model what a collection is about. Top-level documents say most, and change least."""
    names = sorted(titles, key=lambda name: (name.rstrip("/").count("/"), hashlib.sha256(name.encode()).digest()))
    chosen = [*dict.fromkeys(shorten(" ".join(titles[name].split()), 40) for name in names[:100])]
    shown = sorted(chosen[:_TITLES])
    if len(chosen) > _TITLES:
        shown.append("…")
    return "; ".join(shown)
