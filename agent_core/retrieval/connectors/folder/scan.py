"""Reads the files of a local folder, or a single file.

A folder whose documents were all deleted looks like a mount point whose disk is missing. To tell them apart, each
sync bookmarks the folder's inode: if the same folder is now empty, its documents were deleted.
"""

import os
import re
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from agent_core.documents.readers import LARGEST_FILE
from agent_core.documents.secret_files import holds_private_key, secret_files
from agent_core.offload import threaded
from agent_core.retrieval.connectors.base import FetchedDocument, OriginClosed, OriginDown, link_to
from agent_core.retrieval.connectors.exclusions import (
    PICTURES,
    PRIVATE_KEY_NOTE,
    clutter_files,
    holds_lfs_pointer,
    ignored_in,
    is_skipped_media,
)
from agent_core.retrieval.connectors.git_history import History, history_of
from agent_core.retrieval.connectors.timestamps import SAME_MOMENT, Timestamps
from agent_core.retrieval.connectors.wiki_exports import without_other_zips

_Rules = list[tuple[Path, GitIgnoreSpec]]  # each folder's ignore files, outermost first
_BOOKMARK = re.compile(r"\.inode (\d+) of /(.*)", re.DOTALL)  # no document's name begins with a dot


async def folder_documents(
    root: Path, base_url: str, known: Iterable[str], *, cloned: bool = False
) -> AsyncGenerator[FetchedDocument]:
    """Yield the folder's files. If it was just `cloned`, an empty folder is never taken for an unmounted disk."""
    listing = _FolderScan(root, known, cloned)
    files = await _list_files(listing)
    for report in listing.reports:
        yield report
    checkout = await _checkout_at(root)
    history = await history_of(checkout) if checkout else History()
    statuses = {} if cloned else await _statuses(files)
    timestamps = Timestamps(status.st_mtime for status in statuses.values())
    for name in sorted(files, key=lambda name: files[name].suffix.lower() in PICTURES):  # OCR is slow, so it comes last
        fetched = await _fetch(files[name], name, link_to(name, base_url), len(files))
        yield await _dated(fetched, history, statuses.get(name), timestamps)


class _FolderScan:
    def __init__(self, root: Path, known: Iterable[str], cloned: bool) -> None:
        self._root, self._cloned = root, cloned
        names = {name: _BOOKMARK.fullmatch(name) for name in known}
        self._known = [name for name, bookmark in names.items() if not bookmark]
        self._inodes = {bookmark[2]: int(bookmark[1]) for bookmark in names.values() if bookmark}  # by folder
        self._skipped = [secret_files(), clutter_files()]
        self._known_names = frozenset(self._known)
        # Bookmarks, and what became of the documents in folders that cannot be read.
        self.reports: list[FetchedDocument] = []

    def files(self) -> dict[str, Path]:
        """The files to read, by name. Raises `OriginDown` or `OSError`."""
        root = self._root
        if root.is_file():
            if secret_files().match_file(root.name.lower()):
                raise OriginDown("Its name is that of a hidden file or a secret. Rename it if it is neither.")
            self._bookmark("", root.parent.stat().st_ino)
            return {_name(root, root.parent): root}
        was_one_file = {*self._known} <= {_name(root, root.parent)}
        if was_one_file and not root.exists() and self._inodes.get("") == root.parent.stat().st_ino:
            self._bookmark("", self._inodes[""])
            return {}
        inode, rules = root.stat().st_ino, _rules_above(root)
        try:
            files = without_other_zips({_name(path, root): path for path in self._walk(root, rules)})
        except PermissionError as error:
            raise OriginClosed(f"It cannot be opened on this machine: {error.strerror}.") from None
        if not (files or self.reports or self._cloned or self._was_emptied("", inode)):
            advice = " If they are gone for good, remove the collection." if self._known else ""
            raise OriginDown(f"It holds no documents.{advice}")
        self._bookmark("", inode)
        return files

    def _walk(self, folder: Path, rules: _Rules) -> Iterator[Path]:
        """Symlinks are not followed. A target inside the folder is read anyway, unless it should be skipped."""
        rules = [*rules, (folder, ignored_in(folder))]
        with os.scandir(folder) as listed:
            entries = sorted(listed, key=lambda entry: entry.name)
        for entry in entries:
            path, end = Path(entry.path), "/" if entry.is_dir(follow_symlinks=False) else ""
            if any(spec.match_file(entry.name.lower() + end) for spec in self._skipped) or _ignored(path, end, rules):
                continue
            if entry.is_file(follow_symlinks=False) and self._is_wanted(path):
                yield path
            elif end:
                yield from self._subfolder(path, rules)

    def _is_wanted(self, file: Path) -> bool:
        """A picture that another worker read by OCR stays, even if this one has no OCR. Zips are judged later."""
        name, kind = _name(file, self._root), file.suffix.lower()
        return kind == ".zip" or (kind in PICTURES and name in self._known_names) or not is_skipped_media(name)

    def _subfolder(self, folder: Path, rules: _Rules) -> list[Path]:
        name = f"{_name(folder, self._root)}/"
        try:
            if (folder / "pyvenv.cfg").exists():
                return []
            files, inode = [*self._walk(folder, rules)], folder.stat().st_ino
            if not files and name in self._inodes and not self._was_emptied(name, inode):
                self._report(name, "Its disk is not mounted.", withdrawn=False)
            elif os.path.ismount(folder):
                self._bookmark(name, inode)
        except OSError as error:
            self._report(name, f"Its folder cannot be opened: {error.strerror}.", withdrawn=_is_withdrawal(error))
            return []
        return files

    def _was_emptied(self, folder: str, inode: int) -> bool:
        """Whether an empty folder was emptied, not unmounted: its inode is the same, or its files are now ignored."""
        had = (name for name in self._known if name.startswith(folder))
        return self._inodes.get(folder) == inode or any(os.path.lexists(self._root / name) for name in had)

    def _bookmark(self, folder: str, inode: int) -> None:
        if not self._cloned:
            self.reports.append(FetchedDocument(f".inode {inode} of /{folder}", bookmark=True))

    def _report(self, folder: str, problem: str, *, withdrawn: bool) -> None:
        names = [name for name in self._known if name.startswith(folder)] or [folder]
        self.reports += [FetchedDocument(name, problem=problem, withdrawn=withdrawn) for name in names]
        if folder in self._inodes:
            self._bookmark(folder, self._inodes[folder])


@threaded(1)
def _list_files(listing: _FolderScan) -> dict[str, Path]:
    try:
        return listing.files()
    except OSError as error:
        raise OriginDown(f"It cannot be opened on this machine: {error.strerror}.") from None


@threaded(1)
def _checkout_at(root: Path) -> Path | None:
    """The folder in which to ask git about the root, if it is in a checkout."""
    folder = root if root.is_dir() else root.parent
    return folder if any(os.path.lexists(each / ".git") for each in (folder, *folder.parents)) else None


@threaded(1)
def _statuses(files: dict[str, Path]) -> dict[str, os.stat_result]:
    statuses = {}
    for name, path in files.items():
        with suppress(OSError):  # `_fetch` reports it
            statuses[name] = path.stat()
    return statuses


@threaded(1)
def _dated(
    fetched: FetchedDocument, history: History, status: os.stat_result | None, timestamps: Timestamps
) -> FetchedDocument:
    """Date a file by its commit, or else by its modification time.

    A plain copy sets that time too. It is sure only if it is older than the file's status, as `rsync -a` leaves it.
    """
    if (committed := history.date_of(fetched.data)) or not status:
        return replace(fetched, date=committed)
    day, was_preserved = timestamps.date_of(status.st_mtime), status.st_mtime < status.st_ctime - SAME_MOMENT
    return replace(fetched, date=day if was_preserved else None, written_on=day)


def _is_withdrawal(error: OSError) -> bool:
    """Whether someone locked or deleted it. Any other error is a fault of the disk or the network."""
    return isinstance(error, PermissionError | FileNotFoundError)


def _ignored(path: Path, end: str, rules: _Rules) -> bool:
    verdicts = (
        spec.check_file(path.relative_to(folder).as_posix() + end).include
        for folder, spec in reversed(rules)
        if len(spec)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _rules_above(root: Path) -> _Rules:
    """The ignore rules of the repository around the folder, except those that would ignore the folder itself."""
    above = [root, *root.parents]
    depth = next((number for number, folder in enumerate(above) if os.path.lexists(folder / ".git")), 0)
    rules = []
    for folder in reversed(above[1 : depth + 1]):
        chosen = f"{root.relative_to(folder).as_posix()}/"
        patterns = [each for each in ignored_in(folder).patterns if not (each.include and each.match_file(chosen))]
        rules.append((folder, GitIgnoreSpec(patterns)))
    return rules


def _name(path: Path, root: Path) -> str:
    return os.fsencode(path.relative_to(root).as_posix()).decode(errors="backslashreplace")


@threaded(1)
def _fetch(path: Path, name: str, url: str, total: int) -> FetchedDocument:
    try:
        if path.stat().st_size > LARGEST_FILE:
            return FetchedDocument(
                name, problem=f"It is larger than {LARGEST_FILE >> 20} MB.", withdrawn=True, total=total
            )
        data = path.read_bytes()
    except OSError as error:
        problem = f"It cannot be opened: {error.strerror}."
        return FetchedDocument(name, problem=problem, withdrawn=_is_withdrawal(error), total=total)
    if holds_private_key(data):
        return FetchedDocument(name, problem=PRIVATE_KEY_NOTE, withdrawn=True, total=total)
    if holds_lfs_pointer(data):
        problem = "Its content is in Git LFS, and was not downloaded. Install git-lfs."
        return FetchedDocument(name, problem=problem, withdrawn=True, total=total)
    return FetchedDocument(name, url, data, total=total)
