"""A made-up team's documents, and the shortest way to put them in a library."""

from dataclasses import replace

from agent_core.retrieval import connectors
from agent_core.retrieval.sync import writing
from agent_core.settings import Settings

HANDBOOK = {
    "leave.md": "# Leave\n\n## Holidays\n\nEveryone has 27 days of paid vacation a year.\n\n"
    "## Parental leave\n\nNew parents get 18 weeks at full pay.\n",
    "it/vpn.md": "# VPN\n\nConnect with WireGuard. Error ERR-4471 means that your certificate expired.\n",
    "office.txt": "The espresso machine is descaled on Fridays.\n",
}
SALARIES = {"bands.md": "# Salary bands\n\nA senior engineer earns 91,300 euros.\n"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def collection_at(typed):
    return connectors.collection_at(typed, Settings())


async def add(library, origin, *, embed=False, **options):
    async with writing(library) as sync:
        changes = await sync.add(replace(connectors.collection_at(str(origin), library.settings), **options))
        if embed:
            await sync.embed()
    return changes


async def resync(library):
    """The changes to the only collection."""
    async with writing(library) as sync:
        [collection] = await library.collections()
        return await sync.read(collection)


async def embed(library):
    async with writing(library) as sync:
        return await sync.embed()


async def search(library, query, limit=10):
    return await library.search(query, library.index.listing().everything, limit)


async def found(library, query):
    return [extract.document for extract in await search(library, query)]


async def documents(library):
    return {name for each in await library.collections() for name in await library.titles(each.name)}


async def notes(library):
    return "\n".join(note for stats in await library.stats() for note in stats.notes)


async def dates(library):
    """The date of each document that has one, by its name."""
    [collection] = await library.collections()
    return {name: each.date for name, each in library.index.versions(collection.name).items() if each.date}
