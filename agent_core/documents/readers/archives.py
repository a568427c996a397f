"""Reads zip files, above all the exports of Notion and Confluence, which are cited by page and heading."""

import html
import io
import re
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import unquote

from agent_core.documents.readers.containers import Nest, is_secret, joined, placed, shown_name, unread
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.file_types import DAMAGED, NEEDS_PASSWORD, check_size
from agent_core.text.plurals import counted

_PAGES = (".md", ".html", ".htm")
# What operating systems and wikis add, and nobody wrote.
_LITTER = re.compile(
    r"(?:^|/)(?:__macosx/|node_modules/|__pycache__/|\._|~\$|(?:\.ds_store|thumbs\.db|desktop\.ini)$)"
    r"|(?:^|/)images/icons/|(?:styles/site|_files/[^/]*|\.min)\.css$|\.(?:min\.js|woff2?|ttf|eot)$"
)
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif|heic|bmp)$", re.IGNORECASE)
_SHOWN_PICTURE = re.compile(rb"""<img\b[^<>]*?\ssrc=["']([^"'?]*+)|!\[[^\]\n]{0,500}+\]\(((?:[^()\n]|\(\d+\))*+)""")
_NOTION_ID = re.compile(r" [\da-f]{32}(?:_all)?(?=(?:\.\w+)?$)")
_NOTION_WRAPPER = re.compile(r".*-Part-\d+\.zip|Export(?:Block)?-[\da-f-]{36}.*|Private & Shared")
_CONFLUENCE_ATTACHMENT = re.compile(rb'<a href="(attachments/\d+/[^"]++)">([^<]++)</a>')


def read_archive(data: bytes, nest: Nest) -> Document:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {path: entry for entry in archive.infolist() if (path := _path_of(entry)) and entry.file_size}
        if {"entities.xml", "exportDescriptor.properties"} <= {PurePosixPath(path).name for path in members}:
            raise Unreadable("The file is Confluence's XML export, which cannot be read; export the space as HTML.")
        return _Archive(archive, members, nest).read()


class _Archive:
    def __init__(self, archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], nest: Nest) -> None:
        self._archive, self._members, self._nest = archive, members, nest
        self._is_confluence = any(path.endswith("styles/site.css") for path in members)
        self._shown: set[str] = set()  # the names of the pictures that have a marker in some page
        self._attachments: dict[str, str] = {}  # Confluence numbers its attachments, and names them in their page
        self._faults: list[Unreadable] = []

    def read(self) -> Document:
        paths = [path for path in self._members if not _LITTER.search(path.lower()) and not self._is_view(path)]
        secrets = {path for path in paths if is_secret(path) or is_secret(_without_ids(path))}
        paths = sorted((path for path in paths if path not in secrets), key=_in_order)
        parts = [self._member(path) for path in paths if not self._has_marker(path)]
        if len(parts) == len(self._faults):
            raise self._faults[0] if self._faults else Unreadable("The archive holds no file that can be read.")
        if secrets:
            left_out = counted(len(secrets), "file")
            parts.insert(0, Document("", (), (f"I left out {left_out} that may be hidden or hold secrets.",)))
        return joined(parts)

    def _is_view(self, path: str) -> bool:
        """Notion exports a database twice: the rows of its current view, and all rows."""
        return bool(_NOTION_ID.search(path)) and f"{path.removesuffix('.csv')}_all.csv" in self._members

    def _has_marker(self, path: str) -> bool:
        return bool(_PICTURE.search(path)) and PurePosixPath(path).name in self._shown

    def _member(self, path: str) -> Document:
        name = self._attachments.get(path) or shown_name(_without_ids(path))
        try:
            document = self._nest.read(self._file_name(path), partial(self._content, path))
        except Unreadable as fault:
            self._faults.append(fault)
            return unread("file", name, name, fault)
        if _NOTION_WRAPPER.fullmatch(PurePosixPath(path).name):
            return document
        if self._is_confluence and document.kind == "html" and path not in self._attachments:
            return self._confluence_page(path, document)
        if _NOTION_ID.search(path):
            return _notion_page(name, document)
        return placed(document, name)

    def _file_name(self, path: str) -> str:
        return self._attachments.get(path, path).rpartition(" > attachment ")[2]

    def _content(self, path: str) -> bytes:
        entry = self._members[path]
        if entry.flag_bits & 1:
            raise Unreadable(NEEDS_PASSWORD)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without any limit
            raise Unreadable("The file is compressed by a rare method; zip it again with the usual settings.")
        check_size(entry.file_size)
        try:
            with self._archive.open(entry) as file:
                data = file.read(entry.file_size)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
            raise Unreadable(DAMAGED) from None
        if path.lower().endswith(_PAGES):
            addresses = (b"".join(found).decode(errors="replace") for found in _SHOWN_PICTURE.findall(data))
            self._shown.update(unquote(address).rpartition("/")[2] for address in addresses)
        return data

    def _confluence_page(self, path: str, document: Document) -> Document:
        """A page's title and its first heading are both "Space : Page"."""
        title = shown_name(document.title.partition(" : ")[2] or document.title)
        for address, name in _CONFLUENCE_ATTACHMENT.findall(self._content(path)):
            file = str(PurePosixPath(path).parent / address.decode(errors="replace"))
            self._attachments[file] = f"{title} > attachment {shown_name(html.unescape(name.decode(errors='replace')))}"
        return placed(_under_title(document), title)


def _notion_page(name: str, document: Document) -> Document:
    """Notion puts a page's subpages in a folder of its name. It shortens long names, so a page's title is better."""
    *parents, own = re.sub(r"\.\w+$", "", name).split("/")
    if document.kind != "delimited" and document.passages[0].place:
        own, document = shown_name(document.title), _under_title(document)
    return placed(document, " > ".join([*parents, own]))


def _under_title(document: Document) -> Document:
    """Take the first heading, which is the page's title, out of the places."""
    title = next((passage.place.partition(" > ")[0] for passage in document.passages if passage.place), "")
    places = ("" if each.place == title else each.place.removeprefix(f"{title} > ") for each in document.passages)
    passages = (replace(passage, place=place) for passage, place in zip(document.passages, places, strict=True))
    return replace(document, passages=tuple(passages))


def _without_ids(path: str) -> str:
    *folders, name = path.split("/")
    folders = [folder for folder in folders if not _NOTION_WRAPPER.fullmatch(folder)]
    return "/".join(_NOTION_ID.sub("", part) for part in [*folders, name])


def _in_order(path: str) -> tuple[bool, list[str]]:
    """A key that sorts pages first, since they name the other files, and each page before its folder."""
    return not path.lower().endswith(_PAGES), re.sub(r"\.\w+$", "", _without_ids(path)).split("/")


def _path_of(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # many programs write UTF-8 without setting the flag that says so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return "" if entry.is_dir() else "/".join(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))
