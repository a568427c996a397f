"""Reads the address of a Drive folder or shared drive, in the forms in which people copy it."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from agent_core.retrieval.types import LibraryError

ID = r"[A-Za-z0-9_-]+"  # of a file or a resource key. It needs no escaping in a path, a query or a header.
HOW_TO_COPY = "Open the folder or shared drive in your browser, and copy its address, which has /drive/folders/ in it."

_HOSTS = ("drive.google.com", "docs.google.com")
_ACCOUNT = re.compile(r"^/a/[^/]+|/u/\d+(?=/|$)")  # says which of a browser's accounts is meant
_FOLDER = re.compile(rf"(?:/drive)?(?:/mobile)?/folders(?:/({ID}))+")  # on a phone, the folders above it come first
_BY_QUERY = ("/open", "/folderview", "/embeddedfolderview", "/drive/folderview")
_FILE = re.compile(r"/\w+/d/.+|/uc")
_SHORTEST_ID = 10  # anything shorter is cut off, or a word such as `root`, which means another folder to each account


@dataclass(frozen=True, slots=True)
class FolderAddress:
    id: str
    resource_key: str = ""  # some folders that are shared by link cannot be opened without it

    @property
    def url(self) -> str:
        query = self.resource_key and f"?resourcekey={self.resource_key}"
        return f"https://drive.google.com/drive/folders/{self.id}{query}"


def folder_at(address: str) -> FolderAddress | None:
    """None if the address is not Drive's. Raises `LibraryError` if it is, but names no folder."""
    try:
        parts = urlsplit(address.strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or parts.hostname not in _HOSTS:
        return None
    path = _ACCOUNT.sub("", parts.path).rstrip("/")
    query = {name.lower(): values[0] for name, values in parse_qs(parts.query.replace("&amp;", "&")).items()}
    if _FILE.fullmatch(path):
        raise LibraryError(f"That is the address of one file, and Footnote reads Drive by the folder. {HOW_TO_COPY}")
    id, key = query.get("id", "") if path in _BY_QUERY else "", query.get("resourcekey", "")
    if folder := _FOLDER.fullmatch(path):
        id = folder[1]
    if len(id) < _SHORTEST_ID or not re.fullmatch(ID, id + key):
        raise LibraryError(f"That address names no folder of Google Drive. {HOW_TO_COPY}")
    return FolderAddress(id, key)
