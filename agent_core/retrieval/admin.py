"""Changes who may read a collection, and removes collections. Each change takes effect at once, even during a sync."""

from agent_core.access import ACL, SOURCE, TEAM
from agent_core.retrieval.connectors import CONNECTORS
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking
from agent_core.retrieval.overlaps import root_of, roots_left_out
from agent_core.retrieval.types import Collection, LibraryError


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
    if not audience.is_source:
        await blocking(library.index.permissions.erase, name)


async def holding_documents_of(library: Library, inner: Collection) -> list[Collection]:
    """The collections that still hold documents of this one, which their next sync will leave out."""
    listing, names = await library.listing(), (await library.titles(inner.name)).keys()
    outers = [c for c in listing.collections if inner.root in roots_left_out(c, listing.collections, listing.removed)]
    return [each for each in outers if not names.isdisjoint(await library.titles(each.name))]


async def restrict_new(library: Library, collection: Collection, listing: Listing) -> None:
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
