"""The library as one admin may see it. An admin is not the operator, so what they may not read stays unnamed."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from agent_core.access import ACL, Readers
from agent_core.conversation import Message
from agent_core.retrieval import Collection, Library, LibraryError, Scope
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.locks import blocking
from agent_core.retrieval.overlaps import Overlap
from agent_core.retrieval.types import spelled_name
from agent_core.runtime.services import Services
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

MOST_COLLECTIONS, MOST_NOTES = 40, 3
UNREACHABLE = "I cannot reach the library just now. The operator can see why with footnote doctor."


@dataclass(frozen=True, slots=True)
class Overview:
    library: Library
    listing: Listing
    readers: Readers  # the admin alone
    zone: ZoneInfo
    readable: Sequence[Collection]  # those whose audience includes the admin, or that have a document which does

    @classmethod
    async def of(cls, services: Services, admin: Message) -> Self:
        """Raises `LibraryError`."""
        try:
            listing = await services.library.listing()
        except LibraryError:  # it is logged, and may quote the operator's files
            raise LibraryError(UNREACHABLE) from None
        readers = await services.readers_of(admin, private=True)
        readable = [each for each in listing.collections if await _may_read(each, listing, readers)]
        return cls(services.library, listing, readers, ZoneInfo((await services.profile_of(admin)).timezone), readable)

    @property
    def known(self) -> list[Collection]:
        """The collections that the admin may name, sync and remove. Admins know of all that admins have added."""
        return [each for each in self.listing.collections if each.from_chat or each in self.readable]

    def find(self, name: str) -> Collection | None:
        return next((each for each in self.known if each.name == spelled_name(name)), None)

    def named(self, name: str) -> Collection:
        """Raises `LibraryError`, in the same words for a hidden collection as for a missing one."""
        if collection := self.find(name):
            return collection
        names = ", ".join(each.name for each in self.known[:MOST_COLLECTIONS])
        raise LibraryError(f"I have no such collection.{names and f' There are: {names}.'}")

    async def describe(self) -> str:
        if not self.listing.collections:
            return "The library is empty. Say `library add` and the address of a site, a repository or a service."
        parts = [await self.entry(each) for each in self.known[:MOST_COLLECTIONS]]
        if unlisted := len(self.listing.collections) - len(parts):
            parts.append(f"The operator can see {counted(unlisted, 'more collection')} with `footnote library list`.")
        return "\n\n".join(parts)

    async def entry(self, collection: Collection) -> str:
        """One collection's origin, audience and state, as Markdown."""
        title, audience = f"**{literal(collection.name)}**", f"Audience: {await self._audience(collection.audience)}."
        if collection not in self.readable:
            return "\n- ".join(filter(None, [title, f"{audience} You may not read it.", self.failure(collection)]))
        scope = await _scope_of(collection, self.listing, self.readers)
        count = counted(len(await self.library.titles(collection.name, scope)), "document")
        lines = [f"{title}: {_origin(collection)}", f"{count} that you may read, {self._synced(collection)}.", audience]
        if collection.name in self.listing.restrictions.only_in:
            lines.append("The channels file keeps it to some channels.")
        if any(collection in (each.outer, each.inner) for each in self.listing.overlaps if self._narrows(each)):
            lines.append("It shares documents with another collection, and those need both audiences.")
        lines.append(self.failure(collection))
        if self.is_open(collection):
            lines += await self._notes(collection, scope)
        return "\n- ".join(filter(None, lines))

    def failure(self, collection: Collection) -> str:
        """What is wrong with a collection, if anything. The cause may name any document in it."""
        if not collection.is_failing(time.time()):
            return ""
        what = "The last sync failed." if collection.failure else "Its permissions are not up to date."
        cause = collection.failure or collection.permissions_failure
        if not self.is_open(collection):
            return f"{what} The operator can see why with `footnote library list`."
        return f"{what} {self._quoted(cause)}".strip()

    def is_open(self, collection: Collection) -> bool:
        """Whether the admin may read a collection, and no other collection keeps a part of it from them."""
        inside = [each for each in self.listing.overlaps if each.outer == collection and self._narrows(each)]
        return collection in self.readable and all(each.inner in self.readable for each in inside)

    def _narrows(self, overlap: Overlap) -> bool:
        return not self.listing.have_same_readers(overlap)

    async def _notes(self, collection: Collection, scope: Scope) -> list[str]:
        """On the documents that the admin may read, and Footnote could not read whole."""
        versions = await blocking(self.library.index.versions, collection.name)
        notes = sorted(
            f"{name}: {each.note}" if collection.is_named_by_path else each.note
            for name, each in versions.items()
            if each.note and scope.covers(collection.name, name, each.permissions)
        )
        more = [f"And {counted(len(notes) - MOST_NOTES, 'more note')}."] if len(notes) > MOST_NOTES else []
        return [*map(self._quoted, notes[:MOST_NOTES]), *more]

    async def _audience(self, audience: ACL) -> str:
        if audience.is_source:
            return "whoever may open each document at its source"
        names = []
        for entry in sorted(audience.entries):
            channels = [await gate.admit(entry) for gate in self.readers.gates] if entry in audience.ids else []
            names.append(next((f"#{each.name}" for each in channels if each and each.name), entry))
        return literal(", ".join(names)) or "nobody"

    def _synced(self, collection: Collection) -> str:
        if not collection.synced_at:
            return "not yet synced to its end"
        at = datetime.fromtimestamp(collection.synced_at, self.zone)
        return f"synced {at.day} {at:%b %Y %H:%M %Z}"

    def _quoted(self, text: str) -> str:
        return literal(shorten(self.library.settings.redact(text), 400))


async def failing_syncs(services: Services, admin: Message) -> str:
    """The library's section of the digest."""
    try:
        overview = await Overview.of(services, admin)
    except LibraryError as error:
        return f"**Failing syncs**\n\n{error}"
    failing = [each for each in overview.listing.collections if each.is_failing(time.time())]
    lines = [f"- **{literal(each.name)}**: {overview.failure(each)}" for each in failing if each in overview.known]
    if hidden := len(failing) - len(lines):
        lines.append(f"- {counted(hidden, 'collection')} that you may not read. `footnote library list` has the cause.")
    return "\n".join(["**Failing syncs**\n", *lines]) if lines else ""


async def _may_read(collection: Collection, listing: Listing, readers: Readers) -> bool:
    """A collection inside another needs the audiences of both.

    If each document has its own permissions, the admin must be able to read one. Even a private repository's name tells
    something.
    """
    if collection.audience.is_source:
        return collection.name in (await _scope_of(collection, listing, readers)).collections
    around = [each.outer for each in listing.overlaps if each.inner == collection and each.is_held]
    for each in (collection, *around):
        if await _channel_for(each, listing, readers) is None or not await readers.may_read(each.audience):
            return False
    return True


async def _scope_of(collection: Collection, listing: Listing, readers: Readers) -> Scope:
    """What the admin may read, in a channel where this collection is searched."""
    return await listing.scope(replace(readers, channel=await _channel_for(collection, listing, readers) or ""))


async def _channel_for(collection: Collection, listing: Listing, readers: Readers) -> str | None:
    """A channel in which the admin could search a collection. Empty if any will do, and None if there is none."""
    if collection.name not in listing.restrictions.only_in:
        return ""
    for channel in sorted(listing.restrictions.only_in[collection.name]):
        if await readers.may_read(ACL.of(channel)):
            return channel
    return None


def _origin(collection: Collection) -> str:
    """Without the server's paths, and without a query, which may hold a key."""
    if collection.kind == "folder" or not re.match(r"(?i)https?://", collection.origin):
        return "added by the operator on the server"
    return literal(shorten(collection.shown_origin.partition("?")[0], 200))
