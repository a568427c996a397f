"""Adding a service's collection, and asking who may read what."""

from contextlib import aclosing, contextmanager

from agent_core.access import ACL, SOURCE
from agent_core.access.document_permissions import principal
from agent_core.retrieval import Library, Scope
from agent_core.retrieval.connectors import CONNECTORS
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.sync import permissions_lock, writing
from agent_core.settings import Settings
from tests.retrieval.handbook import add


@contextmanager
def library_with(**settings):
    """A library whose settings point at a stand-in."""
    with Library(Settings(**settings)) as library:
        yield library


async def add_source(library, address):
    return await add(library, address, audience=ACL.of(SOURCE))


async def refresh(library):
    """What a running bot does every ten minutes, for the only collection that has permissions."""
    [collection] = [each for each in await library.collections() if each.audience.is_source]
    async with writing(library, permissions_lock(collection.name)) as sync:
        if failure := await sync.refresh(collection):
            raise OriginDown(failure)


def principals_of(person):
    """Of an address, or of a principal such as `github:ann`."""
    if ":" in person:
        return [person]
    return [principal("email", person), principal("domain", person.rpartition("@")[2])]


async def readable(library, *people):
    """The titles of the documents in the only collection that all of these people may read."""
    listing = await library.listing()
    [name] = listing.names
    permitted = listing.permissions[name].open_to_all(map(principals_of, people))
    return {*(await library.titles(name, Scope((name,), by_source=(name,), permitted=permitted))).values()}


async def checked(library):
    """What `footnote doctor` finds out from the service of the only collection."""
    [collection] = await library.collections()
    async with aclosing(CONNECTORS[collection.kind](collection, library.settings)) as connector:
        return await connector.check()
