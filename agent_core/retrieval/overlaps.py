"""Finds collections that hold the same documents, because one's folder or address lies inside the other's."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product

from agent_core.retrieval.types import Collection


@dataclass(frozen=True, slots=True)
class Overlap:
    outer: Collection
    inner: Collection  # it may have been removed, and its audience then still guards the outer one's copies
    paths: tuple[str, ...]  # where the inner one's documents are among the outer one's names. Empty: everywhere.
    is_held: bool = True  # False: the outer one leaves those documents out, as `.footnoteignore` makes it


def root_of(collection: Collection) -> str:
    """A collection's origin in a normal form, for comparison. It needs no access to the origin."""
    from agent_core.retrieval.connectors import CONNECTORS  # they are slow to import

    return CONNECTORS[collection.kind].root_of(collection.origin)


def overlaps_among(collections: Sequence[Collection], removed: Sequence[Collection] = ()) -> Iterator[Overlap]:
    roots = {each.root for each in collections}
    gone = [each for each in removed if each.root not in roots]
    for outer, inner in (*permutations(collections, 2), *product(collections, gone)):
        if outer.kind != inner.kind or not (outer.is_named_by_path and outer.root and inner.root):
            continue
        spellings = [(outer.root, inner.root)]
        if outer.kind == "folder":  # a symlink in the path may have changed between adding the two
            spellings.append((outer.origin.replace(os.sep, "/"), inner.origin.replace(os.sep, "/")))
        for above, below in ((a.rstrip("/"), b.rstrip("/")) for a, b in spellings):
            if f"{below}/".startswith(f"{above}/"):
                yield Overlap(outer, inner, _paths(outer, below, below[len(above) + 1 :]))
                break


def _paths(outer: Collection, root: str, relative: str) -> tuple[str, ...]:
    if not relative:
        return ()
    if outer.kind == "website":  # its documents are named by their addresses
        return tuple(f"{scheme}://{www}{root}" for scheme in ("http", "https") for www in ("", "www."))
    return (relative,)
