"""Attaches local files to a question typed at the terminal."""

import mimetypes
import re
from contextlib import suppress
from pathlib import Path

from agent_core.conversation import Attachment, PlatformError
from agent_core.offload import threaded

_ATTACH = re.compile(r"(/?)attach\b\s*(.*)", re.IGNORECASE)
_DROPPED = re.compile(r"""["']?(?:~?/|[A-Za-z]:\\)""")  # a terminal types the whole path of a file dropped on it


def from_path(path: Path) -> Attachment:
    media_type = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
    return Attachment(path.name, media_type, path.stat().st_size, str(path.absolute()))


def file_named_by(line: str) -> Path | None:
    """The file that a typed line attaches, or None for any other line.

    Raises `FileNotFoundError` if the line clearly asks to attach a file, and there is no such file.
    """
    command = _ATTACH.fullmatch(line)
    if not (command or _DROPPED.match(line)):
        return None
    typed = command[2] if command else line
    for spelling in (typed, typed.strip("\"'"), re.sub(r"\\(.)", r"\1", typed)):
        with suppress(OSError, RuntimeError, ValueError):
            if (path := Path(spelling).expanduser()).is_file():
                return path
    if command and (command[1] or re.fullmatch(r"\S*[./]\w+", typed)):
        raise FileNotFoundError(f"There is no file at {typed}." if typed else "Type /attach and then a file's path.")
    return None


@threaded(2)
def read(file: Attachment, limit: int) -> bytes:
    try:
        with Path(file.locator).open("rb") as opened:
            data = opened.read(limit + 1)
    except OSError as error:
        raise PlatformError(f"{file.locator} could not be opened ({error.strerror}).") from None
    if len(data) > limit:
        raise PlatformError(f"The file is over {limit:,} bytes.")
    return data
