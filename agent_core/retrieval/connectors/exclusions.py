"""The files that a folder's sync leaves out besides secrets: build clutter, media, and whatever ignore files name."""

import re
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from agent_core.documents.readers import ocr
from agent_core.text.decoding import decoded

IGNORE_FILES = (".gitignore", ".footnoteignore")
PRIVATE_KEY_NOTE = "It holds a private key, so it is left out."

# In lower case, written as in a .gitignore.
_CLUTTER = """node_modules/ __pycache__/ __macosx/ site-packages/ *~ ~$* *.bak *.orig *.swp *.tmp *.log *.lock
*-lock.json *-lock.yaml *.min.js *.css *.map thumbs.db desktop.ini"""
_MEDIA = """png jpg jpeg gif svg webp ico bmp tif tiff heic avif psd mp3 mp4 m4a mov wav ogg webm avi mkv woff woff2 ttf
otf eot zip gz tgz tar bz2 xz 7z rar jar whl exe dll so dylib o a class pyc wasm bin dmg iso db sqlite sqlite3"""
MEDIA = frozenset(f".{kind}" for kind in _MEDIA.split())
PICTURES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"})  # those that may be scans
_DECORATION = re.compile(r"(?<![a-z])(?:logo|(?:fav)?icon|avatar|badge|banner|emoji|sprite|thumb(?:nail)?)s?(?![a-z])")


def clutter_files() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(_CLUTTER.split())


def is_skipped_media(path: str) -> bool:
    """Whether a path is that of media or an archive, other than a picture for OCR."""
    file = PurePosixPath(path.lower())
    if file.suffix in PICTURES:
        return bool(_DECORATION.search(str(file))) or not ocr.is_installed()
    return file.suffix in MEDIA


def ignored_in(folder: Path) -> GitIgnoreSpec:
    """What the folder's own ignore files leave out. Raises `OSError` if one cannot be read."""
    files = [folder / name for name in (".git/info/exclude", *IGNORE_FILES)]
    texts = [decoded(file.read_bytes()) or "" for file in files if file.is_file() and not file.is_symlink()]
    return GitIgnoreSpec.from_lines(line for text in texts for line in text.splitlines() if _is_pattern(line))


def holds_lfs_pointer(data: bytes) -> bool:
    return len(data) < 1024 and data.startswith(b"version https://git-lfs.github.com/spec/")


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
