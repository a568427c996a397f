"""Changes who may read a collection, and removes collections. Each change takes effect at once, even during a sync."""

from agent_core.access import ACL, TEAM
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.types import Collection


def default_audience(collection: Collection, listing: Listing) -> ACL:
    """The audience for a collection that is added without one.

    It is the team, unless this name or origin had a narrower audience before: adding it again must not widen that.
    """
    root = root_of(collection)
    earlier = [each for each in listing.collections if each.name == collection.name]
    earlier += [each for each in listing.removed if each.root == root or each.name == collection.name]
    return next((each.audience for each in earlier if not each.audience.is_public), ACL.of(TEAM))


async def set_audience(library: Library, name: str, audience: ACL) -> None:
    """Change a collection's audience. Restrictions from a channels file still apply on top of it."""
    await blocking(library.index.set_audience, name, audience)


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
