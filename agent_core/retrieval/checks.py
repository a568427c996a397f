"""Checks and describes the library, for start-up, `footnote doctor` and `footnote library list`."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from agent_core.access.acl import NOBODY
from agent_core.conversation import Check
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.restrictions import Restrictions
from agent_core.retrieval.types import Collection, CollectionStats, LibraryError
from agent_core.settings import Settings, SetupError
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

_MOST_NOTES = 3
_CHECK_SECONDS = 60


async def check_library(settings: Settings) -> list[Check]:
    """For `footnote doctor`: the state of each collection and of the embedding model. Raises `SetupError`."""
    with Library(settings) as library:
        held, listing = await library.stats(), await library.listing()
        checks = [_check(stats, listing, settings) for stats in held]
        checks += await _check_services(listing.collections, settings)
        checks += [Check("Library", False, each) for each in disagreements(library, listing)]
        if not held:
            return checks or [Check("Library", True, "Empty. `footnote library add` gives it documents.")]
        if settings.redis_url and not settings.library_url:
            warning = "Workers share Redis, but this library is a file on this machine."
            checks.append(Check("Library", True, f"{warning} If any runs elsewhere, set FOOTNOTE_LIBRARY_URL."))
        try:
            await library.embedder.load()
        except LibraryError as error:
            return [*checks, Check("Embedding model", False, f"{error} Until then, keywords serve.")]
        return [*checks, Check("Embedding model", True, f"{library.embedder.name} runs")]


async def _check_services(collections: Sequence[Collection], settings: Settings) -> list[Check]:
    from agent_core.retrieval.connectors import CONNECTORS  # they are slow to import

    checks = []
    for collection in collections:
        async with aclosing(CONNECTORS[collection.kind](collection, settings)) as connector:
            try:
                async with asyncio.timeout(_CHECK_SECONDS):
                    checks += await connector.check()
            except TimeoutError:
                slow = f"Its service is slow, or is limiting requests: it gave no answer in {_CHECK_SECONDS} s."
                checks.append(Check(f"Library, {collection.name}", False, slow))
    return [*dict.fromkeys(checks)]


async def check_at_start(library: Library) -> list[str]:
    """Store the channels file's restrictions, and return warnings for the log.

    Raises `SetupError` if the file names an unknown collection while there is an unrestricted one that it may mean,
    or if the people file has a mistake.
    """
    library.people()
    written = library.file_restrictions()
    with suppress(LibraryError):  # `listing` logs it, and each asker is told
        listing = await library.listing()
        if written.unknown(listing.known_names) and {*listing.names} - {*written.only_in}:
            raise SetupError(_unknown_names(listing, written))
        return disagreements(library, listing)
    return []


def disagreements(library: Library, listing: Listing) -> list[str]:
    """Warnings for a channels file that names an unknown collection, or allows more than the stored restrictions."""
    if not library.settings.channels_file:
        return []
    written = library.file_restrictions()
    found = [_unknown_names(listing, written)] if written.unknown(listing.known_names) else []
    stored = listing.restrictions
    channels = stored.closed.union(*written.only_in.values(), *stored.only_in.values(), [""])
    narrower = [
        name
        for name in listing.names
        if any(written.allows(name, channel) and not stored.allows(name, channel) for channel in channels)
    ]
    if narrower and not found:
        found.append(
            f"An earlier channels file restricted {', '.join(narrower)} more than this one does, and that still holds. "
            "If this file is the right one, run `footnote library restrict`."
        )
    return found


def _unknown_names(listing: Listing, written: Restrictions) -> str:
    names = ", ".join(written.unknown(listing.known_names))
    held = f" There are: {', '.join(listing.names)}." if listing.names else ""
    return f"FOOTNOTE_CHANNELS_FILE names no such collection: {names}. Correct the name, or add it.{held}"


def described(stats: CollectionStats, listing: Listing, settings: Settings) -> list[str]:
    """A collection's counts and last sync, then a line for each thing that an operator should know."""
    collection = stats.collection
    when = (
        f"synced {_shown_time(collection.synced_at, settings)}" if collection.synced_at else "never synced to its end"
    )
    counts = f"{counted(stats.documents, 'document')}, {counted(stats.passages, 'passage')}"
    lines = [f"{counts} from {collection.shown_origin}, {when}", *who_may_read(collection, listing)]
    if lacking := stats.passages - stats.embedded:
        lines.append(f"Keywords alone find {counted(lacking, 'passage')}, until `footnote library sync` embeds them.")
    if collection.failure:
        lines.append(f"The last sync failed. {collection.failure}")
    return lines + (_about_permissions(collection, listing, settings) if collection.audience.is_source else [])


def _about_permissions(collection: Collection, listing: Listing, settings: Settings) -> list[str]:
    if collection.is_stale(time.time()):
        lines = ["All its documents are withheld until their permissions are read. `footnote library sync` does that."]
    else:
        lines = [f"Permissions were read {_shown_time(collection.permissions_at, settings)}."]
    if collection.permissions_failure not in ("", collection.failure):
        lines.append(f"The last reading of permissions failed. {collection.permissions_failure}")
    if not (table := listing.permissions.get(collection.name)):
        return lines
    problems = sorted({each.problem for each in table.permissions.values()} - {""})
    lines += [f"Documents whose permissions cannot be read are withheld. {each}" for each in problems[:_MOST_NOTES]]
    for problem in sorted({each.problem for each in table.groups} - {""})[:_MOST_NOTES]:
        names = shorten(", ".join(sorted(each.name for each in table.groups if each.problem == problem)), 300)
        lines.append(f"Nobody is known to be in {names}. {problem}")
    return lines


def _shown_time(at: float, settings: Settings) -> str:
    return f"{datetime.fromtimestamp(at, ZoneInfo(settings.timezone)):%Y-%m-%d %H:%M %Z}"


def who_may_read(collection: Collection, listing: Listing) -> list[str]:
    restrictions = listing.restrictions
    lines = [f"Audience: {collection.audience}."]
    if collection.audience == NOBODY:
        lines.append("A change to it has not finished. If no sync is running, add it again with its --audience.")
    if collection.name not in restrictions.only_in:
        lines += [f"Not searched in {', '.join(sorted(restrictions.closed))}."] if restrictions.closed else []
    elif channels := restrictions.only_in[collection.name]:
        lines.append(f"Searched only in {', '.join(sorted(channels))}.")
    else:
        lines.append("Searched nowhere, since channels files disagree. `footnote library restrict` applies this one.")
    for overlap in listing.overlaps:
        if listing.have_same_readers(overlap) or not overlap.is_held:
            continue
        if overlap.outer == collection and overlap.paths:
            inner = overlap.inner.name + ("" if overlap.inner in listing.collections else " (removed)")
            lines.append(f"It overlaps {inner}: documents under {overlap.paths[0]} need both audiences.")
        elif overlap.inner == collection:
            lines.append(f"It lies inside {overlap.outer.name}, so its documents need both audiences.")
    return lines


def _check(stats: CollectionStats, listing: Listing, settings: Settings) -> Check:
    lines = [*described(stats, listing, settings), *stats.notes[:_MOST_NOTES]]
    if (more := len(stats.notes) - _MOST_NOTES) > 0:
        lines.append(f"`footnote library list` shows {more:,} more.")
    collection = stats.collection
    lacks_permissions = collection.is_stale(time.time()) or (
        collection.audience.is_source and collection.permissions_failure
    )
    return Check(f"Library, {collection.name}", not (collection.failure or lacks_permissions), "\n".join(lines))
