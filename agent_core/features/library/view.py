"""The library as one answer's readers may see it: which document a name means, and how its passages are cited."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from agent_core.access import Readers
from agent_core.conversation import Source
from agent_core.offload import threaded
from agent_core.retrieval import Extract, Library, LibraryError, Scope
from agent_core.retrieval.citations import handle_of, titles_in
from agent_core.retrieval.listing import Listing
from agent_core.text.passages import fold, shorten
from agent_core.tools.context import Context
from agent_core.tools.result import ToolError

UNREACHABLE = "I could not reach the team's library, so this answer does not draw on it."


@dataclass(frozen=True, slots=True)
class LibraryView:
    """The library as it is at the moment of one call."""

    library: Library
    listing: Listing
    scope: Scope
    public: Scope  # what anyone may read

    @classmethod
    async def of(cls, library: Library, readers: Readers) -> Self:
        listing = await library.listing()
        return cls(library, listing, await listing.scope(readers), await listing.scope(Readers()))

    async def find(self, typed: str) -> tuple[str, str]:
        """A document's collection and name. One that may not be used here gets the same reply as a missing one."""
        match await _match_documents(typed, await titles_in(self.library, self.scope)):
            case [only]:
                return only
            case []:
                raise ToolError(
                    "The library has no such document. Use search_library, and give the name in a result's parentheses."
                )
            case several:
                raise ToolError(f"Which one? {', '.join(handle_of(*each) for each in several[:5])}")

    def source(self, extract: Extract) -> Source:
        """Its title, which the model and the reader both see, is like `Leave, dated 2024-03-01 (handbook/leave.md)`."""
        place = "" if extract.place == extract.title else extract.place.removeprefix(f"{extract.title} > ")
        handle = handle_of(extract.collection, extract.document)
        names = [] if handle.endswith(f"/{extract.title}") else [shorten(extract.title, 50)]
        names += place.split(" > ")[-2:]
        dated = extract.date and f"dated {extract.date}"
        where = shorten(" > ".join(filter(None, names)), max(40, 115 - len(handle) - len(dated)))
        title = f"{', '.join(filter(None, [where, dated]))} ({handle})".strip()
        # Sources that share an address share a number, so each place needs its own.
        link = f"{extract.url}#{quote(place)}" if extract.url and place and not extract.anchor else extract.link
        restricted = not self.public.covers(extract.collection, extract.document, extract.permissions)
        origin = self.listing.origin_of(extract.collection, extract.digest)
        return Source(title, link, extract.text, restricted=restricted, origin=origin)


@contextmanager
def reporting_errors(context: Context) -> Iterator[None]:
    try:
        yield
    except LibraryError as error:
        context.notes.append(UNREACHABLE)
        raise ToolError("The library cannot be reached just now. Say so.", str(error)) from None


@threaded(2)
def _match_documents(typed: str, titles: dict[str, dict[str, str]]) -> list[tuple[str, str]]:
    """The documents that a handle, a result's whole title, a path, an address or a title names."""
    wanted = fold(typed).strip()
    bare = re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", wanted)
    exact, loose = [], []
    for collection, documents in titles.items():
        for name, title in documents.items():
            handle = fold(handle_of(collection, name))
            if bare == handle or wanted.endswith(f"({handle})") or bare.partition("#")[0] == fold(name):
                exact.append((collection, name))
            elif bare and (handle.endswith(f"/{bare}") or bare.partition(" > ")[0] == fold(title)):
                loose.append((collection, name))
    return exact or loose
