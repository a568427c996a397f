"""What all connectors share: the `FetchedDocument` that they yield, and the errors that they raise."""

import datetime
from dataclasses import dataclass, field
from urllib.parse import quote


class OriginDown(Exception):
    """The origin cannot be read now, so what came from it before is kept. The text says why."""


class OriginClosed(OriginDown):
    """The origin answered that it is gone, or no longer open to Footnote, so all that came from it is dropped."""


@dataclass(frozen=True, slots=True)
class FetchedDocument:
    name: str  # a path in the collection, or an address
    url: str = ""
    data: bytes = field(default=b"", repr=False)
    read_as: str = ""  # a file name that tells its type, if `name` does not
    problem: str = ""  # why there is no data; what was read before is kept
    withdrawn: bool = False  # what was read before must go; `problem` says why, if the operator should be told
    total: int = 0  # how many documents the origin is known to have by now
    bookmark: bool = False  # not a document, but a name that the connector wants back in `known` at the next sync
    date: datetime.date | None = None  # when it was last changed, if the origin can be believed on that
    written_on: datetime.date | None = None  # when it was changed or merely copied. A change of content tells which.


def link_to(path: str, base_url: str) -> str:
    """A document's link: `base_url` with the path appended.

    If `base_url` holds `{path}`, or `{stem}` for the path without its extension, that is filled in instead.
    """
    whole = quote(path, errors="replace")
    if "{path}" in base_url or "{stem}" in base_url:
        stem = whole.rpartition(".")[0] if "." in whole.rpartition("/")[2] else whole
        return base_url.replace("{path}", whole).replace("{stem}", stem)
    return base_url and f"{base_url.rstrip('/')}/{whole}"
