"""Changing who may read a collection, and removing one. None of it waits for a sync, so each takes effect at once."""

from agent_core.access import ACL, TEAM
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.sync import blocking
from agent_core.retrieval.types import Collection


def default_audience(collection: Collection, listing: Listing) -> ACL:
    """The team, unless this name or origin has had an audience of ids, which adding it again must not widen."""
    root = root_of(collection)
    earlier = [each for each in listing.collections if each.name == collection.name]
    earlier += [each for each in listing.removed if each.root == root or each.name == collection.name]
    return next((each.audience for each in earlier if not each.audience.is_public), ACL.of(TEAM))


async def set_audience(library: Library, name: str, audience: ACL) -> None:
    """What a channels file has restricted stays restricted."""
    await blocking(library.index.set_audience, name, audience)


async def restrict_new(library: Library, collection: Collection, listing: Listing) -> None:
    """Before it has any passage, store what the channels file says of it, or else of the name that it once had."""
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
