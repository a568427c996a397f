"""`footnote library`: adds, syncs, searches and removes collections of the team's documents."""

import asyncio
import json
import os
import re
import sys
from collections.abc import AsyncIterator, Container, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from agent_core.settings import SetupError, load_settings
from agent_core.settings.disk_check import require_lasting_library
from bots.cli.logs import configure_logging
from bots.cli.progress import ProgressBar, aside
from bots.printable import printable

if TYPE_CHECKING:
    from agent_core.access import ACL
    from agent_core.retrieval import Collection, Library
    from agent_core.retrieval.admin import Options
    from agent_core.retrieval.sync import Changes, ProgressCallback
    from agent_core.runtime.records import Records

_EMPTY = "The library is empty. `footnote library add` takes a file, a folder, or the address of a site or service."

app = typer.Typer(help="Manage and search the team's documents.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def add(
    origin: Annotated[
        str,
        typer.Argument(
            metavar="PATH|URL",
            help="A file, folder, git URL or website, or an address on Drive, Confluence, Notion or GitHub.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="The collection's name. By default it comes from PATH or URL.")
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The address under which its files are online, so that answers link to them."),
    ] = None,
    about: Annotated[
        str | None, typer.Option(help="A few words that tell the model what the collection holds.")
    ] = None,
    max_pages: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most pages to read from a website. The default is 1,000."),
    ] = None,
    audience: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AUDIENCE",
            show_default=False,
            help="Who may read the collection: team, public, source (the service's own permissions), "
            "or the ids of channels, groups, roles, servers or people. "
            "The default is source for Drive, Confluence and GitHub, and otherwise team. Notion has no default.",
        ),
    ] = None,
) -> None:
    """Add a collection of documents, or change a collection's options.

    To change only who may read a collection, give its name and --audience.
    """
    from agent_core.retrieval.admin import Options
    from agent_core.retrieval.types import spelled_name

    chosen = _audience(audience)
    if name is not None and not (name := spelled_name(name)):
        raise typer.BadParameter("it needs a letter or a digit.", param_hint="--name")
    if base_url and not re.fullmatch(r"(?i)https?://[^\s/@]+(/\S*)?", base_url := base_url.strip()):
        raise typer.BadParameter(
            "it must be a whole address with no login, such as https://example.com/docs.", param_hint="--base-url"
        )
    options = Options(name, chosen, base_url, about, max_pages)
    with _library() as library:
        asyncio.run(add_origin(library, origin, options))


@app.command()
def sync(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="The collections to sync. The default is all.", show_default=False),
    ] = None,
) -> None:
    """Bring collections up to date.

    It reads new and changed documents with their permissions, and removes deleted ones.
    """
    from agent_core.retrieval import admin

    async def run(library: "Library") -> None:
        with _progress() as show:
            results = await admin.sync(library, await _chosen(library, names), show)
        await _finish(library, results)

    with _library() as library:
        asyncio.run(run(library) if names or library.index.collections() else _show(library))


@app.command("list")
def list_collections() -> None:
    """Show each collection's counts, last sync and failures."""
    with _library() as library:
        asyncio.run(_show(library))


@app.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name that `footnote library list` shows.")],
) -> None:
    """Remove a collection from the library. The original documents are not touched."""

    with _library() as library:
        asyncio.run(_remove(library, name))


@app.command()
def restrict() -> None:
    """Apply the channels file's `library` lists, and no others.

    A restriction that you add to the file applies at once. One that you remove applies until you run this command.
    """
    from agent_core.retrieval.admin import apply_channels_file

    async def run(library: "Library") -> None:
        listing = await library.listing()
        if unknown := library.file_restrictions().unknown(listing.known_names):
            raise SetupError(f"FOOTNOTE_CHANNELS_FILE names no such collection: {', '.join(unknown)}. Nothing changed.")
        await apply_channels_file(library)
        await _show(library)

    with _library() as library:
        if not library.settings.channels_file:
            raise SetupError("FOOTNOTE_CHANNELS_FILE is not set. To lift every restriction, name an empty file.")
        asyncio.run(run(library))


@app.command()
def search(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[QUERY]", help="What to search for. Without it, each line of stdin is a query.", show_default=False
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list for each query.")] = False,
    limit: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="How many passages to show for each query.")
    ] = 10,
    person: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="PERSON",
            help="Show only what this person may read. Give an e-mail address, a chat id or github:LOGIN.",
        ),
    ] = None,
) -> None:
    """Search every collection, including restricted ones. With --as, search only what one person may read."""
    from agent_core.text.markdown import without_link_targets
    from agent_core.text.passages import best_passages
    from bots.cli.previews import open_search

    with _library() as library, asyncio.Runner() as runner, ExitStack() as closing:
        listing, opened = runner.run(library.listing()), AsyncExitStack()
        closing.callback(lambda: runner.run(opened.aclose()))
        searcher = runner.run(opened.enter_async_context(open_search(library, listing, person)))
        by_id = {each.name for each in listing.collections if not each.is_named_by_path}
        if not listing.collections:
            aside(_EMPTY)
        for query in [" ".join(words)] if words else filter(str.strip, sys.stdin):
            found = runner.run(searcher.run(query.strip("\ufeff \r\n"), limit))
            if as_json:
                rows = [
                    {
                        "document": e.document,
                        "title": e.title,
                        "place": e.place,
                        "text": e.text,
                        "collection": e.collection,
                        "url": e.link,
                        "date": e.date,
                    }
                    for e in found
                ]
                print(json.dumps(rows), flush=True)
                continue
            for number, each in enumerate(found, 1):
                link = each.link if each.link != each.document else ""
                name = each.title if each.collection in by_id else each.document
                where = ", ".join(filter(None, [name, each.place, each.date, link]))
                gist = " ".join(best_passages(without_link_targets(each.text), query, 300).split())
                print(printable(f"{number}. {each.collection}: {where}\n   {gist}"))
            print("" if found else "Nothing was found.", flush=True)


@app.command()
def why(
    document: Annotated[str, typer.Argument(metavar="DOCUMENT", help="The document's address, path, title or name.")],
    channel: Annotated[str, typer.Option("--in", metavar="CHANNEL", help="A channel's id or name.")],
) -> None:
    """Explain why a document is or is not used in a channel."""
    from bots.cli.previews import explain

    with _library() as library:
        for line in asyncio.run(explain(library, document, channel)):
            print(printable(line))


@contextmanager
def _library() -> Iterator["Library"]:
    from agent_core.retrieval import Library

    settings = load_settings()
    configure_logging(settings, quiet=True)
    with Library(settings) as library:
        yield library


@contextmanager
def _progress() -> Iterator["ProgressCallback"]:
    try:
        yield ProgressBar().show
    finally:
        aside("")


def _audience(typed: list[str] | None) -> "ACL | None":
    from agent_core.access import ACL
    from agent_core.settings.field_types import FINDING_IDS

    try:
        return ACL.parse(",".join(typed)) if typed else None
    except ValueError as error:
        raise typer.BadParameter(printable(f"{error}. For ids, {FINDING_IDS}."), param_hint="--audience") from None


async def add_origin(library: "Library", origin: str, options: "Options") -> None:
    """Add a collection or change one, and print how it stands. Raises `typer.Exit` if its sync failed."""
    from agent_core.retrieval import LibraryError, admin
    from agent_core.retrieval.connectors import collection_at
    from bots.cli.audiences import describe_ids

    require_lasting_library(library.settings)
    listing, audience = await library.listing(), options.audience
    for line in await describe_ids(audience.ids if audience else (), library.settings):
        aside(line)
    try:
        given = collection_at(origin, library.settings)
    except LibraryError as error:
        if not (named := admin.collections_named(listing.collections, origin)) or not audience:
            held = f" The collections are: {', '.join(listing.names)}." if audience and listing.names else ""
            raise LibraryError(f"{error}{held}") from None
        if options != admin.Options(audience=audience):
            aside("Only its audience is changed. For the other options, give its path or address.")
        return await _change_audience(library, named[0], audience)
    if options.base_url and given.kind not in ("folder", "git"):
        raise typer.BadParameter("these pages have their own addresses.", param_hint="--base-url")
    addition = admin.plan_addition(given, options, listing)
    collection = addition.collection
    await admin.store_readers(library, addition, listing)
    if audience:
        _warn_of_restricted_pages(collection, audience)
    if audience and addition.before and not addition.waits_for_sync:
        aside(f"The audience of {collection.name} is now {audience}.")
        if options == admin.Options(options.name, audience) and await admin.is_being_synced(library, collection.name):
            return await _show(library, [collection.name])
    if collection.kind == "website":
        aside(f"Reading at most {collection.most_pages:,} pages, as robots.txt allows. --max-pages changes that.")
    with _progress() as show:
        results = await admin.add(library, addition, show)
    return await _finish(library, results)


async def _change_audience(library: "Library", collection: "Collection", audience: "ACL") -> None:
    from agent_core.retrieval import admin

    admin.check_audience(collection, audience)
    _warn_of_restricted_pages(collection, audience)
    addition = admin.Addition(replace(collection, audience=audience), collection)
    await admin.store_readers(library, addition, await library.listing())
    if not (audience.is_source or addition.waits_for_sync):
        return await _show(library, [collection.name])
    with _progress() as show:
        results = await admin.add(library, addition, show)
    return await _finish(library, results)


def _warn_of_restricted_pages(collection: "Collection", audience: "ACL") -> None:
    if not (collection.is_named_by_path or audience.is_source):
        aside(f"Everything there that Footnote can open will be shown to {audience}, even pages that are restricted.")


async def _remove(library: "Library", name: str) -> None:
    from agent_core.retrieval.admin import collections_named, remove
    from agent_core.retrieval.types import spelled_name
    from agent_core.runtime.records.library_collections import COLLECTIONS

    if not collections_named(await library.collections(), name):
        async with _records(library) as records:
            if await records.of(COLLECTIONS).remove(spelled_name(name)):
                return print(printable(f"{spelled_name(name)} was not on this machine, and is no longer expected."))
    collection, *_ = await _chosen(library, [name])
    await remove(library, collection)
    print(printable(f"Removed {collection.name}."))
    for overlap in (await library.listing()).overlaps:
        if overlap.inner.root == collection.root and overlap.is_held:
            print(printable(f"{overlap.outer.name} holds the same documents. They keep the audience that they had."))
    return await _reconcile(library)


@asynccontextmanager
async def _records(library: "Library") -> AsyncIterator["Records"]:
    from agent_core.runtime.records import Records
    from agent_core.store import open_storage

    async with open_storage(library.settings) as (store, _):
        yield Records(store, library.settings.retention)


async def _reconcile(library: "Library") -> None:
    """Remove deleted passages from memory and stored answers. A worker would do so too, but none may be running."""
    from agent_core.features.library.consistency import reconcile
    from agent_core.store import StoreError

    try:
        async with _records(library) as records:
            await reconcile(records, library)
    except (SetupError, StoreError) as error:
        aside(f"Threads' memory will follow this change once a worker runs. {error}")


async def _chosen(library: "Library", names: list[str] | None) -> list["Collection"]:
    from agent_core.retrieval.admin import collections_at, collections_named

    held, chosen = await library.collections(), []
    for name in names or ():
        if not (found := collections_named(held, name) or collections_at(held, name, library.settings)):
            known = f"There are: {', '.join(each.name for each in held)}." if held else _EMPTY
            raise SetupError(f"No collection is named {name}. {known}")
        chosen += found
    return chosen or held


async def _finish(library: "Library", results: list["Changes"]) -> None:
    from agent_core.retrieval import LibraryError, admin

    await _reconcile(library)
    try:
        with _progress() as show:
            await admin.embed(library, show, threads=min(os.cpu_count() or 1, 4))
    except LibraryError as error:
        aside(f"{error} Until then, keywords serve.")
    by_name = {changes.collection.name: changes for changes in results}
    await _show(library, by_name, {name: each for name, each in by_name.items() if not each.collection.failure})
    if any(changes.collection.failure for changes in results):
        raise typer.Exit(1)


async def _show(
    library: "Library", names: Container[str] | None = None, changes: "dict[str, Changes] | None" = None
) -> None:
    from agent_core.retrieval.checks import described, disagreements

    listing, held = await library.listing(), await library.stats()
    for holdings in held:
        if names is None or holdings.collection.name in names:
            name, lines = holdings.collection.name, [*described(holdings, listing, library.settings), *holdings.notes]
            changed = [str(changes[name])] if changes and name in changes else []
            print(printable(f"{name}: " + "\n  ".join([*changed, *lines])))
    for warning in disagreements(library, listing):
        aside(warning)
    if not held:
        print(_EMPTY)
