"""`Listing`, a snapshot of the library's collections, which works out the documents that given readers may see."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agent_core.access import Readers
from agent_core.access.document_permissions import PermissionTable
from agent_core.access.people import People
from agent_core.conversation.access import Reader
from agent_core.offload import threaded
from agent_core.retrieval.overlaps import Overlap
from agent_core.retrieval.restrictions import Restrictions
from agent_core.retrieval.types import Collection, Scope

ORIGINS = "library:"  # how every `Source.origin` of a library begins


def passage_at(origin: str) -> tuple[str, str]:
    """The collection and the digest in a passage's origin."""
    *_, collection, digest = origin.split(":")
    return collection, digest


@threaded(2)
def _open_to_readers(table: PermissionTable, readers: frozenset[Reader], people: People) -> frozenset[int]:
    return table.open_to_readers(readers, people.principals)


@dataclass(frozen=True, slots=True)
class Listing:
    id: str = ""  # tells this library from another machine's
    changes: int = 0  # rises whenever a passage comes or goes
    collections: Sequence[Collection] = ()
    filled: frozenset[str] = frozenset()  # the names of those that hold a passage
    removed: Sequence[Collection] = ()  # a channels file may still name them
    restrictions: Restrictions = field(default_factory=Restrictions)
    overlaps: Sequence[Overlap] = ()
    with_tables: frozenset[str] = frozenset()  # the names of those that hold a spreadsheet
    permissions: Mapping[str, PermissionTable] = field(default_factory=dict)  # of each whose audience is `source`
    people: People | None = field(default_factory=People)  # None while the people file has a mistake

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.collections]

    @property
    def known_names(self) -> frozenset[str]:
        return frozenset(each.name for each in (*self.collections, *self.removed))

    @property
    def everything(self) -> Scope:
        """A scope of every collection, with no access check. It is for the operator's commands."""
        return Scope(tuple(self.names))

    @property
    def origins(self) -> str:
        """How the origin of each of this library's passages begins."""
        return f"{ORIGINS}{self.id}:"

    def origin_of(self, collection: str, digest: str) -> str:
        """The `Source.origin` of a passage or a spreadsheet, by which it can be found again."""
        return f"{self.origins}{collection}:{digest}"

    def have_same_readers(self, overlap: Overlap) -> bool:
        outer, inner, only_in = overlap.outer, overlap.inner, self.restrictions.only_in
        return (outer.audience, only_in.get(outer.name)) == (inner.audience, only_in.get(inner.name))

    def guarding(self, name: str) -> list[Collection]:
        """The collections nested in this one that have different readers.

        They "guard" their part of it: a document there is shown only to those who may read both collections.
        """
        inside = [each for each in self.overlaps if each.outer.name == name and each.paths]
        return [each.inner for each in inside if each.inner in self.collections and not self.have_same_readers(each)]

    def left_out_of(self, outer: Collection) -> set[str]:
        """The roots of the service's folders or pages that a collection does not read, since they are collections too.

        Only a sync sees that one lies inside another, so each document is kept by the innermost alone. A removed one
        that had other readers still counts, unless the service's own permissions protect its documents.
        """
        removed = [] if outer.audience.is_source else self.removed
        guards = [each for each in removed if each.audience != outer.audience or each.name in self.restrictions.only_in]
        others = [each for each in (*self.collections, *guards) if each.kind == outer.kind]
        return {each.root for each in others if not each.is_named_by_path} - {outer.root}

    def in_sync_order(self, names: Sequence[str]) -> list[str]:
        """These collections, each after those that guard it, so that a guard that has moved is noticed in time."""
        return [*dict.fromkeys(each for name in names for each in (*(c.name for c in self.guarding(name)), name))]

    async def scope(self, readers: Readers) -> Scope:
        """The documents that these readers may search. One that is in two collections must be allowed by both."""
        usable = [
            each
            for each in self.collections
            if each.name in self.filled
            and self.restrictions.allows(each.name, readers.channel)
            and (each.audience.is_source or await readers.may_read(each.audience))
        ]
        permitted = {each.name: await self._permitted(each, readers) for each in usable if each.audience.is_source}
        usable = [each for each in usable if permitted.get(each.name, True)]
        for overlap in self.overlaps:
            if overlap.inner in usable and overlap.is_held and await self._is_secret(overlap.outer, readers):
                usable.remove(overlap.inner)
        hidden = []
        for overlap in self.overlaps:
            if overlap.outer in usable and await self._is_secret(overlap.inner, readers):
                hidden += [(overlap.outer.name, path) for path in overlap.paths]
        by_source = tuple(name for name, ids in permitted.items() if ids)
        return Scope(
            tuple(each.name for each in usable), tuple(hidden), by_source, frozenset().union(*permitted.values())
        )

    def principals(self, reader: Reader) -> frozenset[str]:
        """What a reader is known as in the services. A faulty people file may have meant to change that for anyone."""
        return self.people.principals(reader) if self.people else frozenset()

    async def _permitted(self, collection: Collection, readers: Readers) -> frozenset[int]:
        """The ids of the collection's permissions that let all these readers in."""
        table, now = self.permissions[collection.name], time.time()
        if collection.is_stale(now):
            return frozenset()
        ids = table.public
        if self.people and len(ids) < len(table.permissions):  # a public repository needs no list of readers
            for listed in await readers.listed():
                ids |= await _open_to_readers(table, listed, self.people)
        return ids - table.expired(now)

    async def _is_secret(self, collection: Collection, readers: Readers) -> bool:
        """Whether these readers are barred from a collection's documents.

        They are not barred merely because their channel's `library` list leaves out an unrestricted collection.
        """
        channels = self.restrictions.only_in.get(collection.name, {readers.channel})
        return readers.channel not in channels or not await readers.may_read(collection.audience)
