"""Tells the exports of Notion and Confluence from other zip files.

The others are mostly builds and backups, which would bring back old versions and what ignore files leave out.
"""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from agent_core.documents.readers import LARGEST_FILE

_UUID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_EXPORT_NAME = re.compile(rf"(?:confluence-space-export-.*\.html|.*export(?:block)?-{_UUID}.*)\.zip", re.IGNORECASE)
_NOTION_PAGE = re.compile(r".* [\da-f]{32}(?:_all)?\.\w+")
_CONFLUENCE_PAGE = re.compile(r"(?:.*_)?\d+\.html")
_PAGE_KINDS = (".md", ".html", ".csv")
_ADDED = re.compile(r"(?:^|/)(?:__MACOSX/|\.DS_Store$|index\.html$|$)")  # beside the pages, or a folder's own entry


def has_export_name(name: str) -> bool:
    """Whether a file's name is one that Notion or Confluence gives to an export."""
    return bool(_EXPORT_NAME.fullmatch(name))


def without_other_zips(files: Mapping[str, Path]) -> dict[str, Path]:
    """A folder's files, less each zip that is no export, or that has been unpacked among them.

    Pages of the unpacked copy may since have been deleted, ignored or restricted, and the zip would undo that.
    """
    names = {file.name for file in files.values()}

    def is_wanted(file: Path) -> bool:
        return file.suffix.lower() != ".zip" or (bool(pages := _exported_pages(file)) and names.isdisjoint(pages))

    return {name: file for name, file in files.items() if is_wanted(file)}


def _exported_pages(file: Path) -> set[str]:
    """The file names of an export's pages. Empty if the zip is something else."""
    try:
        paths = _members(file) if file.stat().st_size <= LARGEST_FILE else []
    except Exception:  # a damaged zip raises errors of every kind
        return set()
    is_confluence = any(path.match("styles/site.css") for path in paths)
    texts = [path for path in paths if path.suffix in _PAGE_KINDS and not path.match("attachments/*/*")]
    pages = [path for path in texts if (_CONFLUENCE_PAGE if is_confluence else _NOTION_PAGE).fullmatch(path.name)]
    folders = {page.parent for page in pages}
    holds_more = 2 * len(pages) <= len(texts) or any(folders.isdisjoint(path.parents) for path in paths)
    return set() if holds_more else {page.name for page in pages}


def _members(file: Path | IO[bytes]) -> list[PurePosixPath]:
    """The paths in a zip or, if Notion has packed an export's parts as zips in it, those in the first part."""
    with zipfile.ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not _ADDED.search(entry.filename)]
        are_parts = all(has_export_name(entry.filename) and entry.file_size <= LARGEST_FILE for entry in entries)
        if entries and are_parts and isinstance(file, Path):
            with archive.open(entries[0]) as part:
                return _members(part)
        return [PurePosixPath(entry.filename) for entry in entries]
