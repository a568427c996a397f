"""The files that a folder's sync leaves out: secrets, build clutter, media, and whatever ignore files name."""

import re
from pathlib import Path

from pathspec import GitIgnoreSpec

from agent_core.text.decoding import decoded

IGNORE_FILES = (".gitignore", ".footnoteignore")

# In lower case, written as in a .gitignore.
_SECRET = """.* *.env env.local *.pem *.key *.p8 *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.gpg *.asc *.ovpn *.keytab
id_rsa* id_dsa* id_ecdsa* id_ed25519* *.tfstate* *.tfvars kubeconfig htpasswd secrets/ *service?account*.json
client_secret*.json token.json credentials secrets passwords"""
_SECRET_DATA = [
    f"*{stem}.{kind}"
    for stem in ("secret", "secrets", "credentials", "passwords")
    for kind in ("json", "yaml", "yml", "toml", "ini", "txt", "csv", "xlsx")
]
_CLUTTER = """node_modules/ __pycache__/ __macosx/ site-packages/ *~ ~$* *.bak *.orig *.swp *.tmp *.log *.lock
*-lock.json *-lock.yaml *.min.js *.css *.map thumbs.db desktop.ini"""
_MEDIA = """png jpg jpeg gif svg webp ico bmp tif tiff heic avif psd mp3 mp4 m4a mov wav ogg webm avi mkv woff woff2 ttf
otf eot zip gz tgz tar bz2 xz 7z rar jar whl exe dll so dylib o a class pyc wasm bin dmg iso db sqlite sqlite3"""
MEDIA = frozenset(f".{kind}" for kind in _MEDIA.split())
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.){0,200}?[A-Za-z0-9+/]{60}")


def secret_files() -> GitIgnoreSpec:
    """Patterns for hidden files and secrets, to match against lower-case paths. No ignore file can override them."""
    return GitIgnoreSpec.from_lines([*_SECRET.split(), *_SECRET_DATA])


def clutter_files() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([*_CLUTTER.split(), *(f"*{kind}" for kind in MEDIA)])


def holds_private_key(data: bytes) -> bool:
    return bool(_PRIVATE_KEY.search(data))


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
