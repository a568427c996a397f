"""Adds, syncs and removes collections, and changes who may read them, for the command line and for chat alike.

A removal takes effect at once, even during a sync. So does a change of audience, unless it was `source`.
"""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from agent_core.access import ACL, SOURCE, TEAM
from agent_core.access.acl import NOBODY
from agent_core.retrieval.connectors import CONNECTORS, collection_at
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.sync import Changes, ProgressCallback, must_close, writing
from agent_core.retrieval.types import Collection, LibraryError, spelled_name
from agent_core.settings import Settings


@dataclass(frozen=True, slots=True)
class Options:
    """What may be given beside an origin. None keeps what an existing collection has, or else the default."""

    name: str | None = None
    audience: ACL | None = None
    base_url: str | None = None
    about: str | None = None
    most_pages: int | None = None

    def applied_to(self, collection: Collection) -> Collection:
        """The collection with the options that say how it is read and described."""
        return replace(
            collection,
            base_url=collection.base_url if self.base_url is None else self.base_url,
            about=collection.about if self.about is None else " ".join(self.about.split()),
            most_pages=self.most_pages or collection.most_pages,
        )


@dataclass(frozen=True, slots=True)
class Addition:
    """What adding an origin comes to."""

    collection: Collection  # as it is to be
    before: Collection | None  # as it is now, if it is there with this origin

    @property
    def waits_for_sync(self) -> bool:
        """Whether its new audience applies only once it has been synced."""
        return self.before is not None and must_close(self.before, self.collection)


def plan_addition(given: Collection, options: Options, listing: Listing) -> Addition:
    """Decide the name and the audience of a newly given origin. It changes nothing, and raises `LibraryError`."""
    collection = options.applied_to(_merged(given, options.name, listing.collections))
    same = (each for each in listing.collections if each.name == collection.name and each.has_origin_of(collection))
    if (before := next(same, None)) and before.audience == NOBODY and not options.audience:
        raise LibraryError(f"The last change to {before.name} did not finish. Give its --audience again.")
    if before:
        collection = replace(collection, audience=options.audience or before.audience)
    else:
        audience = options.audience or default_audience(collection, listing)
        collection = replace(collection, audience=audience, added_at=time.time())
    check_audience(collection, collection.audience)
    return Addition(collection, before)


def _merged(given: Collection, name: str | None, held: Iterable[Collection]) -> Collection:
    """Combine a newly given origin with the existing collection, if any.

    An origin that is added again keeps its name and options. Only --name can point an existing name at another origin.
    """
    by_name = {each.name: each for each in held}
    same = [each for each in by_name.values() if each.has_origin_of(given)]
    if name and same and name != same[0].name and not given.is_named_by_path:
        raise LibraryError(f"That is already the collection {same[0].name}. To rename it, remove it first.")
    if before := by_name.get(name) if name else next(iter(same), None):
        if before not in same:
            return replace(given, name=before.name)
        # An address to which the operator has added a login is the operator's own.
        from_chat = before.from_chat and given.origin == given.shown_origin
        return replace(before, origin=given.origin, kind=given.kind, from_chat=from_chat)
    if not name and given.name in by_name:
        taken = by_name[given.name]
        raise LibraryError(
            f"The collection {taken.name} is {taken.shown_origin}. Give this one another name with --name."
        )
    return replace(given, name=name or given.name)


async def store_readers(library: Library, addition: Addition, listing: Listing) -> None:
    """Store who may read a collection, before `add`. So it applies to the first passage, and even if the sync fails."""
    collection, before = addition.collection, addition.before
    if not before:
        await _restrict_new(library, collection, listing)
    elif collection.audience != before.audience and not addition.waits_for_sync:
        await set_audience(library, collection.name, collection.audience)


async def add(library: Library, addition: Addition, on_progress: ProgressCallback) -> list[Changes]:
    """Save a collection and sync it, and then those that held its documents. Raises `LibraryError`."""
    collection = addition.collection
    async with writing(library, collection.name, on_progress) as writer:
        assert writer
        # Chat may not replace what someone else has put under this name while the lock was awaited.
        held = [each.added_at for each in await library.collections() if each.name == collection.name]
        if collection.from_chat and held != ([addition.before.added_at] if addition.before else []):
            raise LibraryError(f"The collection {collection.name} was changed meanwhile. Add it again.")
        changes = await writer.add(collection)
    return [changes, *await sync(library, await _take_from_others(library, changes.collection), on_progress)]


async def sync(library: Library, collections: Sequence[Collection], on_progress: ProgressCallback) -> list[Changes]:
    """Sync collections, each after those that guard a part of it. It waits for any other sync of them."""
    results = []
    for name in (await library.listing()).in_sync_order([each.name for each in collections]):
        async with writing(library, name, on_progress) as writer:  # it may have been changed or removed during the wait
            assert writer
            results += [await writer.read(each) for each in await library.collections() if each.name == name]
    return results


async def embed(library: Library, on_progress: ProgressCallback, threads: int = 1) -> None:
    """Give new passages their vectors. Raises `LibraryError`, and keywords then serve."""
    async with writing(library, "", on_progress) as writer:
        assert writer
        await writer.embed(threads)


async def is_being_synced(library: Library, name: str) -> bool:
    async with writing(library, name, wait=False) as writer:
        return not writer


def collections_at(held: Sequence[Collection], address: str, settings: Settings) -> list[Collection]:
    """Find collections by any spelling of their address."""
    try:
        return [*filter(collection_at(address, settings).has_origin_of, held)]
    except LibraryError:
        return []


def collections_named(held: Sequence[Collection], name: str) -> list[Collection]:
    """Find collections by name, or by the path or address that was added."""
    origins = (name.rstrip("/"), os.path.abspath(name))  # noqa: PTH100
    found = [each for each in held if each.name == spelled_name(name) and "/" not in name]
    return found or [each for each in held if each.shown_origin.rstrip("/") in origins]


def default_audience(collection: Collection, listing: Listing) -> ACL:
    """The audience for a collection that is added without one. Raises `LibraryError` if it needs one.

    It is `source` for a service that tells its permissions. Otherwise it is the team, unless this name or origin had a
    narrower audience before: adding it again must not widen that.
    """
    connector, root = CONNECTORS[collection.kind], root_of(collection)
    if connector.has_permissions:
        return ACL.of(SOURCE)
    if connector.needs_audience:
        raise LibraryError(_untold(collection))
    earlier = [each for each in listing.collections if each.name == collection.name]
    earlier += [each for each in listing.removed if each.root == root or each.name == collection.name]
    audiences = [each.audience for each in earlier if not (each.audience.is_public or each.audience.is_source)]
    return next(iter(audiences), ACL.of(TEAM))


def check_audience(collection: Collection, audience: ACL) -> None:
    """Raise `LibraryError` for `source`, unless the origin tells its permissions."""
    if audience.is_source and not CONNECTORS[collection.kind].has_permissions:
        raise LibraryError(_untold(collection))


def _untold(collection: Collection) -> str:
    origin = "A folder, repository or website" if collection.is_named_by_path else collection.kind.title()
    return (
        f"{origin} does not tell Footnote who may read its documents. "
        "Give --audience: `team`, `public`, or the ids of channels, user groups or roles."
    )


async def set_audience(library: Library, name: str, audience: ACL) -> None:
    """Change a collection's audience. Restrictions from a channels file still apply on top of it."""
    await blocking(library.index.set_audience, name, audience)


async def _take_from_others(library: Library, inner: Collection) -> list[Collection]:
    """Drop a service's documents from the collections around this one, which may not be syncable now. Returns those."""
    listing, names, outers = await library.listing(), (await library.titles(inner.name)).keys(), []
    for outer in listing.collections:
        if inner.root in listing.left_out_of(outer):
            shared = names & (await library.titles(outer.name)).keys()
            for name in shared:
                await blocking(library.index.drop, outer.name, name)
            outers += [outer] if shared else []
    return outers


async def _restrict_new(library: Library, collection: Collection, listing: Listing) -> None:
    """Store a new collection's channel restrictions, before it has any passage that could leak.

    They come from the channels file or, if it does not name the collection, from a removed one with the same origin.
    """
    name, root, written = collection.name, root_of(collection), await blocking(library.file_restrictions)
    former = [each.name for each in listing.removed if each.root == root and each.name in listing.restrictions.only_in]
    if name in written.only_in:
        await blocking(library.index.restrict, lambda stored: stored.with_channels(name, written.only_in[name]))
    elif former:
        await blocking(library.index.restrict, lambda stored: stored.with_channels(name, stored.only_in[former[0]]))


async def apply_channels_file(library: Library) -> None:
    """Store the file's restrictions in place of all that were stored, though that may open collections up."""
    written = await blocking(library.file_restrictions)
    await blocking(library.index.restrict, lambda stored: written)


async def remove(library: Library, collection: Collection) -> None:
    await blocking(library.index.note_removed, collection)
    await blocking(library.index.remove, collection.name)
    await blocking(library.index.prune_vectors)
