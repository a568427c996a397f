"""Finds collections that hold the same documents, because one's folder or address lies inside the other's."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from urllib.parse import urlsplit

from agent_core.retrieval.types import Collection


@dataclass(frozen=True, slots=True)
class Overlap:
    outer: Collection
    inner: Collection  # it may have been removed, and its audience then still guards the outer one's copies
    paths: tuple[str, ...]  # where the inner one's documents are among the outer one's names. Empty: everywhere.
    is_held: bool = True  # False: the outer one leaves those documents out, as `.footnoteignore` makes it


def root_of(collection: Collection) -> str:
    """A collection's origin in a normal form, for comparison. It needs no access to the origin."""
    from agent_core.retrieval.connectors.crawler import normalize_url
    from agent_core.retrieval.connectors.git_address import repository_at

    if collection.kind == "folder":
        return os.path.realpath(collection.origin).replace(os.sep, "/")
    if collection.kind == "git" and (repository := repository_at(collection.origin)):
        address = re.sub(r"^(\w+://)?([^/]*@)?", "", repository.url)
        address = re.sub(r"^([^/:]+):(?:\d+/)?", r"\1/", address).rstrip("/").removesuffix(".git")
        return f"{address.lower()}/{repository.folder or repository.place.partition('/')[2]}"
    parts = urlsplit(normalize_url(collection.origin))
    # A sitemap may list any page of its site, and another page stands for the folder that it is in.
    folder = re.sub(r".*\.(?:xml|gz|txt)$|/[^/]*\.[A-Za-z]\w*$", "", parts.path)
    return parts.netloc.removeprefix("www.") + folder


def overlaps_among(collections: Sequence[Collection], removed: Sequence[Collection] = ()) -> Iterator[Overlap]:
    roots = {each.root for each in collections}
    gone = [each for each in removed if each.root not in roots]
    for outer, inner in (*permutations(collections, 2), *product(collections, gone)):
        if outer.kind != inner.kind or not (outer.root and inner.root):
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
