"""Bringing the index up to date. A document is replaced in one transaction, so a kill leaves it old or new."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import ParamSpec, TypeVar

from agent_core.library.embedding import encode
from agent_core.library.library import Library
from agent_core.library.origins import Fetched, OriginClosed, OriginDown, documents_of
from agent_core.library.values import Collection, LibraryError, counted
from agent_core.offload import threaded
from agent_core.text.passages import shorten
from agent_core.text.readers import Unreadable, read

P = ParamSpec("P")
R = TypeVar("R")
Watcher = Callable[[str, int, int], None]  # is told what is being done, how much is done, and of how much

READING = 1  # raise it when the readers cut differently, and every document is read again
_BATCH = 32
_TITLES = 8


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
class _Reading:
    """How far one pass over one origin has come."""

    collection: str
    known: dict[str, str]  # the fingerprint of each name that the index had at the start
    may_drop: bool
    to_drop: dict[str, str] = field(default_factory=dict)  # each name with why, if the operator should be told
    stored: set[str] = field(default_factory=set)
    bookmarks: set[str] = field(default_factory=set)
    readable: bool = False  # whether any document was read, or found unchanged
    troubled: bool = False  # whether any could not be


@threaded(2)
def blocking(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """On threads apart from those that search."""
    return function(*args, **kwargs)


@asynccontextmanager
async def writing(
    library: Library, watcher: Watcher = lambda *_: None, *, wait: bool = True
) -> AsyncIterator["Sync | None"]:
    """Only one process writes at a time. None if another does and this one will not `wait`."""
    while not (release := await blocking(library.index.claim)) and wait:
        watcher("Waiting for another sync to end", 0, 0)
        await asyncio.sleep(0.5)
    try:
        yield Sync(library, watcher) if release else None
    finally:
        if release:
            await blocking(release)


class Sync:
    def __init__(self, library: Library, watcher: Watcher) -> None:
        self._library, self._index, self._watcher = library, library.index, watcher

    async def add(self, collection: Collection) -> Changes:
        """Raises `LibraryError`, and leaves no trace, if a new collection gives nothing."""
        before = {each.name: each for each in await blocking(self._index.collections)}.get(collection.name)
        await blocking(self._index.save, collection)
        changes = await self.read(collection)
        if (failure := changes.collection.failure) and not changes.added + changes.changed:
            notes = (await blocking(self._index.holdings, collection, "")).notes[:10]
            await (blocking(self._index.save, before) if before else self.remove(collection.name))
            raise LibraryError("\n  ".join([f"{collection.shown_origin} was not added. {failure}", *notes]))
        return changes

    async def remove(self, name: str) -> None:
        await blocking(self._index.remove, name)
        await blocking(self._index.prune_vectors)

    async def read(self, collection: Collection, *, adding: bool = False) -> Changes:
        """When this returns, words find all that the origin has. Vectors follow in `embed`.

        When `adding`, the address may be mistyped, so nothing is dropped unless it gives at least one document.
        """
        index, name = self._index, collection.name
        held = await blocking(index.titles, name)
        reading = _Reading(name, await blocking(index.fingerprints, name), may_drop=not adding)
        try:
            await self._take_all(collection, reading)
            collection = replace(collection, synced_at=time.time(), failure="")
        except OriginDown as error:
            collection = replace(collection, failure=str(error))
            if isinstance(error, OriginClosed):
                reading.to_drop = dict.fromkeys([*reading.known, *reading.stored], "")
        await self._drop_withdrawn(reading)
        titles = await blocking(index.titles, name)
        collection = replace(collection, titles=await blocking(_sample, titles))
        await blocking(index.save, collection)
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
            self._watcher(f"Loading {embedder.name}", 0, 0)
            encoder = await embedder.load()
            if encoder.key != model:
                model, waiting = encoder.key, await blocking(index.unembedded, encoder.key)

            async def embed_some(passages: Sequence[int]) -> None:
                texts = await blocking(index.texts, passages)
                await blocking(index.keep_vectors, model, [*texts], await encode(encoder, [*texts.values()]))

            for start in range(0, len(waiting), _BATCH * threads):
                batch = waiting[start : start + _BATCH * threads]
                await asyncio.gather(*(embed_some(batch[n::threads]) for n in range(min(threads, len(batch)))))
                self._watcher("Embedding passages", start + len(batch), len(waiting))
        await blocking(index.prune_vectors, model)
        return len(waiting)

    async def _take_all(self, collection: Collection, reading: _Reading) -> None:
        """Raises `OriginDown`. A document that the origin does not mention has gone only if the listing ended."""
        doing, met = f"Reading {collection.name}", set[str]()
        self._watcher(doing, 0, 0)
        async with aclosing(documents_of(collection, [*reading.known], self._library.settings.contact)) as documents:
            async for fetched in documents:
                if fetched.bookmark:
                    await blocking(self._index.note, collection.name, fetched.name, "")
                    reading.bookmarks.add(fetched.name)
                    continue
                met.add(fetched.name)
                await self._take(fetched, reading)
                await self._drop_withdrawn(reading)
                self._watcher(doing, len(met), max(fetched.total, len(met)))
        reading.to_drop |= dict.fromkeys(reading.known.keys() - met - reading.bookmarks, "")
        if not reading.readable and reading.troubled:
            raise OriginDown("None of its documents could be read.")
        if not reading.readable and not (reading.may_drop and collection.synced_at):
            raise OriginDown("It holds no documents.")

    async def _take(self, fetched: Fetched, reading: _Reading) -> None:
        """Store a new version, keep the old one through an outage, or mark it to be dropped."""
        name = fetched.name
        reading.troubled |= bool(fetched.trouble)
        if fetched.trouble and not fetched.withdrawn:
            await blocking(self._index.note, reading.collection, name, fetched.trouble)
            return
        if fetched.withdrawn or not fetched.data.strip():
            reading.to_drop[name] = fetched.trouble
            return
        if (fingerprint := await blocking(_fingerprint, fetched)) != reading.known.get(name):
            try:
                document = await read(fetched.read_as or name, fetched.data)
            except Unreadable as fault:  # the old text is no longer what the origin holds
                reading.to_drop[name], reading.troubled = str(fault), True
                return
            await blocking(self._index.put, reading.collection, name, fetched.url, fingerprint, document)
            reading.stored.add(name)
        reading.to_drop.pop(name, None)
        reading.readable = reading.may_drop = True

    async def _drop_withdrawn(self, reading: _Reading) -> None:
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


def _fingerprint(fetched: Fetched) -> str:
    digest = hashlib.sha256(f"{READING} {fetched.url} ".encode())
    digest.update(fetched.data)
    return digest.hexdigest()[:32]


def _sample(titles: dict[str, str]) -> str:
    """Titles that tell the model what a collection is about. Those nearest the top say most, and change least."""
    names = sorted(titles, key=lambda name: (name.rstrip("/").count("/"), hashlib.sha256(name.encode()).digest()))
    chosen = [*dict.fromkeys(shorten(" ".join(titles[name].split()), 40) for name in names[:100])]
    return "; ".join(sorted(chosen[:_TITLES])) + "; …" * (len(chosen) > _TITLES)
