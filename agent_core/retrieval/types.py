"""The library's value types (`Collection`, `Scope`, `Extract`), its error, and helpers for showing them."""

import re
from dataclasses import dataclass
from typing import Literal

from agent_core.access import ACL, TEAM
from agent_core.settings import SetupError

CollectionKind = Literal["folder", "git", "website", "drive", "confluence", "notion", "github"]

PERMISSIONS_LAST = 86_400  # seconds. Older ones are not trusted, so their documents are withheld.


class LibraryError(SetupError):
    """The text says what is wrong, and how the operator can fix it."""


@dataclass(frozen=True, slots=True)
class Collection:
    """Documents from one origin, under one name."""

    name: str
    kind: CollectionKind  # a single file counts as a folder
    origin: str  # a path or an address, which may hold a password
    base_url: str = ""
    about: str = ""  # the operator's words on what it holds
    most_pages: int = 1000
    titles: str = ""  # a few of its documents' titles
    synced_at: float = 0  # when the origin was last read to its end
    failure: str = ""  # why the latest sync failed, if it did
    root: str = ""  # `origin` in a normal form, by which a collection inside another is noticed
    audience: ACL = ACL.of(TEAM)  # noqa: RUF009
    permissions_at: float = 0  # when the last complete refresh of its documents' permissions began
    permissions_failure: str = ""  # why the latest refresh failed, if it did
    added_at: float = 0  # tells it from an earlier or a later collection of the same name
    from_chat: bool = False  # an admin added it, so a site or repository is read only as a stranger could read it

    @property
    def shown_origin(self) -> str:
        return without_login(self.origin)

    @property
    def is_named_by_path(self) -> bool:
        """Whether a document's name says where it lies. A service's documents are named by their ids instead."""
        return self.kind in ("folder", "git", "website")

    def has_origin_of(self, other: "Collection") -> bool:
        """A service's address that an earlier release crawled as a website is another origin, with other readers."""
        is_same_place = self.shown_origin.rstrip("/") == other.shown_origin.rstrip("/")
        return is_same_place and self.is_named_by_path == other.is_named_by_path

    def is_stale(self, now: float) -> bool:
        """Whether it depends on permissions that are too old to trust."""
        return self.audience.is_source and self.permissions_at < now - PERMISSIONS_LAST

    def is_failing(self, now: float) -> bool:
        """Whether its latest sync, or the reading of the permissions that it depends on, has failed."""
        return bool(self.failure or self.is_stale(now) or (self.audience.is_source and self.permissions_failure))


@dataclass(frozen=True, slots=True)
class Scope:
    """The documents that a search may look at."""

    collections: tuple[str, ...] = ()
    hidden: tuple[tuple[str, str], ...] = ()  # in each, a collection and the path of a document or folder to leave out
    by_source: tuple[str, ...] = ()  # those of the collections in which each document has its own permissions
    permitted: frozenset[int] = frozenset()  # the ids of the permissions that a document of theirs must have

    def __bool__(self) -> bool:
        return bool(self.collections)

    def covers(self, collection: str, document: str, permissions: int = 0) -> bool:
        if collection in self.by_source and permissions not in self.permitted:
            return False
        paths = (path for name, path in self.hidden if name == collection)
        is_hidden = any(f"{document}/".startswith((f"{path}/", f"{path}?")) for path in paths)
        return collection in self.collections and not is_hidden


@dataclass(frozen=True, slots=True)
class CollectionStats:
    collection: Collection
    documents: int
    passages: int
    embedded: int  # passages that have a vector
    notes: tuple[str, ...]  # on each document that was not read, or not whole


@dataclass(frozen=True, slots=True)
class StoredVersion:
    """Which version of a document the index holds, and how it was read."""

    url: str = ""
    fingerprint: str = ""  # of its address and content
    kind: str = ""
    reader: int = 0  # the `reader_version` of its kind at the time, or 0 if it must be read again anyway
    date: str = ""
    version: str = ""  # as its connector gave it
    note: str = ""  # on what could not be read
    permissions: int = 0  # their id, or 0 if it has none


@dataclass(frozen=True, slots=True)
class Extract:
    """A passage from the library, with its document and its place in that document."""

    collection: str
    document: str  # its path in the collection, its address, or its id in a service
    title: str
    url: str  # of the document; empty if it has none
    position: int  # among the document's passages, from 1
    place: str
    anchor: str
    text: str
    digest: str  # of its text and headings, so that it changes when they do
    date: str = ""  # when its document was last changed, as 2024-03-01. Empty if that is not known.
    permissions: int = 0  # the id of its document's own permissions, if it has any
    cosine: float = 0  # with the query that found it, if its vector was among the nearest

    @property
    def labelled(self) -> str:
        """Its text, after every name under which it is found."""
        return f"{self.document} {self.title} {self.place} {self.text}"

    @property
    def link(self) -> str:
        return f"{self.url}#{self.anchor}" if self.url and self.anchor else self.url


def spelled_name(name: str) -> str:
    """A collection's name as it is stored, so that `Team Handbook` and `team_handbook` are one."""
    return re.sub(r"[^\w.]+|_", "-", name.casefold()).strip("-.")


def without_login(text: str) -> str:
    """The text with the user and password removed from every address in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
