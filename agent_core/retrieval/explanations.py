"""Tells the operator why a document is used in a channel, or why it is not."""

import os
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agent_core.access import Readers
from agent_core.access.document_permissions import shown
from agent_core.conversation.access import Reader
from agent_core.retrieval.citations import handle_of
from agent_core.retrieval.library import Library
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking
from agent_core.retrieval.types import Collection, Scope, StoredVersion
from agent_core.text.passages import fold
from agent_core.text.plurals import counted

_MOST_NAMED = 10
_SHORTEST_ID = 5  # a shorter one, such as an issue's number, may be in any address


@dataclass(frozen=True, slots=True)
class KnownDocument:
    collection: Collection
    name: str
    title: str  # empty if it has no passages
    stored: StoredVersion

    def __str__(self) -> str:
        handle = handle_of(self.collection.name, self.name)
        return f"{self.title} ({handle})" if self.title else handle


async def documents_named(library: Library, listing: Listing, typed: str) -> list[KnownDocument]:
    """The documents with this address, path, name or title, hidden and unread ones too."""
    wanted = fold(typed).strip().strip("<>").removeprefix("./")
    address, found = re.sub(r"[?#].*", "", wanted).rstrip("/"), []
    for collection in listing.collections:
        titles = await library.titles(collection.name)
        name_at_path = await blocking(_name_in_folder, collection, typed)
        for name, stored in (await blocking(library.index.versions, collection.name)).items():
            title = titles.get(name, "")
            names = {fold(each) for each in (name, title, handle_of(collection.name, name), stored.url) if each}
            is_id = not collection.is_named_by_path and len(name) >= _SHORTEST_ID
            is_at_address = address in names or (is_id and re.search(rf"[/=-]{re.escape(fold(name))}\b", wanted))
            is_named = wanted in names or name == name_at_path or fold(stored.note).startswith(f"{wanted}: ")
            if (title or stored.note) and (is_named or ("/" in wanted and is_at_address)):
                found.append(KnownDocument(collection, name, title, stored))
    return found


def _name_in_folder(collection: Collection, typed: str) -> str | None:
    """The name that the file at this path has in a collection. None if the collection does not cover the path."""
    if collection.kind != "folder":
        return None
    path, origin = (Path(os.path.realpath(each)) for each in (typed, collection.origin))
    if path == origin:  # a collection may be a single file
        return path.name if path.is_file() else None
    return path.relative_to(origin).as_posix() if path.is_relative_to(origin) else None


async def reasons_against(document: KnownDocument, listing: Listing, readers: Readers) -> list[str]:
    """Why these readers are not shown a document. Empty if they are."""
    collection = document.collection
    if not document.title:
        return [f"It has no text in the library. {document.stored.note}"]
    if (await listing.scope(readers)).covers(collection.name, document.name, document.stored.permissions):
        return []
    if not listing.restrictions.allows(collection.name, readers.channel):
        return [f"The channels file's `library` lists keep {collection.name} out of this channel."]
    if collection.audience.is_source:
        return await _against_permissions(document, listing, readers)
    if not await readers.may_read(collection.audience):
        return [f"The audience of {collection.name} is {collection.audience}, and not everyone here is in it."]
    others = [
        each.inner.name if each.outer == collection else each.outer.name
        for each in listing.overlaps
        if each.inner == collection
        or (each.outer == collection and not _without(collection, each.paths).covers(collection.name, document.name))
    ]
    return [f"It is also in {', '.join(others)}, which not everyone here may read."]


def _without(collection: Collection, paths: Iterable[str]) -> Scope:
    return Scope((collection.name,), tuple((collection.name, path) for path in paths))


async def _against_permissions(document: KnownDocument, listing: Listing, readers: Readers) -> list[str]:
    collection, now = document.collection, time.time()
    table = listing.permissions[collection.name]
    permissions = table.permissions.get(document.stored.permissions)
    if collection.is_stale(now):
        fix = collection.permissions_failure or "Start the bot, or run `footnote library sync`."
        return [f"The permissions of {collection.name} have not been read for a day. {fix}"]
    if not permissions:
        return ["The service did not list it when permissions were last read, so it is withheld."]
    if permissions.problem:
        return [f"Its permissions could not be read, so it is withheld. {permissions.problem}"]
    if permissions.has_expired(now):
        return ["Someone's access to it has expired, so it is withheld until its permissions are read again."]
    if not listing.people:
        return ["The people file has a mistake, so nobody is matched. `footnote doctor` names it."]
    known_as = {
        reader: table.with_groups(listing.principals(reader)) for each in await readers.listed() for reader in each
    }
    reasons = []
    for layer in sorted(permissions.layers, key=sorted):
        if left_out := [reader for reader, principals in known_as.items() if layer.isdisjoint(principals)]:
            people = _some(sorted(_described(reader, listing) for reader in left_out), "; ")
            reasons.append(f"It is shared with {_some(shown(layer), ', ') or 'nobody'}. That leaves out: {people}.")
            unlisted = [group for group in table.groups if group.problem and group.name in layer]
            reasons += [f"The members of {group.name} are not known. {group.problem}" for group in unlisted]
    return reasons or ["Nobody who counts as a reader is in this channel yet."]


def _described(reader: Reader, listing: Listing) -> str:
    if not reader.id:
        return reader.name or "people whom Footnote cannot list"
    identities = shown(each for each in listing.principals(reader) if not each.startswith(("domain:", "group:")))
    return f"{reader.name or reader.id} ({', '.join([reader.id, *(identities or ['no address or account'])])})"


def _some(names: list[str], separator: str) -> str:
    more = [counted(len(names) - _MOST_NAMED, "other")] if len(names) > _MOST_NAMED else []
    return separator.join([*names[:_MOST_NAMED], *more])
