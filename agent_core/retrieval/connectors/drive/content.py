"""Decides which of Drive's files are read, and fetches each in a form that the readers know.

Drive shows comments only to those who may comment, while a document here is open to its viewers too. So comments are
left out. That is why a Doc is exported as Markdown: its docx and its plain text both hold them.
"""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from pathspec import GitIgnoreSpec

from agent_core.documents.readers import LARGEST_FILE, Unreadable
from agent_core.documents.readers.file_types import DAMAGED, ZIP_FILE, check_unpacked_size, unpacked_size
from agent_core.documents.secret_files import holds_private_key, secret_files
from agent_core.offload import threaded
from agent_core.retrieval.connectors.api import Refused, TooLarge
from agent_core.retrieval.connectors.base import DownloadFailed
from agent_core.retrieval.connectors.drive.client import DriveApi, is_denial, reason_of
from agent_core.retrieval.connectors.drive.resources import File
from agent_core.retrieval.connectors.exclusions import PICTURES, PRIVATE_KEY_NOTE, clutter_files, is_skipped_media

_NATIVE = "application/vnd.google-apps."
_OFFICE = "application/vnd.openxmlformats-officedocument."
_TOO_LARGE_TO_EXPORT = "exportSizeLimitExceeded"
_NO_DOWNLOAD = "Its owner does not let the service account download it. Make the account an Editor, or lift that limit."

_EMBEDDED_IMAGE = re.compile(rb"^\[[^\]\n]+\]: <?data:.*", re.MULTILINE)
_CODE_OR_ESCAPE = re.compile(rb"(```.*?```|`[^`\n]*`|\\[\\`])|\\([-_.!+=&()])", re.DOTALL)
_COMMENTS = re.compile(r"(xl|ppt)/(threadedC|c)omments.*\.xml")


def _plain_markdown(data: bytes) -> bytes:
    """Google embeds each image as text, and writes `ERR-4471` as `ERR\\-4471`, which no quotation would match."""
    return _CODE_OR_ESCAPE.sub(lambda found: found[1] or found[2], _EMBEDDED_IMAGE.sub(b"", data))


def _without_comments(data: bytes) -> bytes:
    """The parts are emptied and not removed, since other parts refer to them. A cell's note goes with them."""
    if not data.startswith(ZIP_FILE):
        return data
    check_unpacked_size(unpacked_size(data))
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        for part in source.infolist():
            target.writestr(part, b"<comments/>" if _COMMENTS.fullmatch(part.filename) else source.read(part))
    return result.getvalue()


@dataclass(frozen=True, slots=True)
class _Export:
    suffix: str
    mime_type: str
    clean: Callable[[bytes], bytes]
    smaller: str = ""  # the type to ask for if that is over Google's limit


_EXPORTS = MappingProxyType(
    {
        f"{_NATIVE}document": _Export(".md", "text/markdown", _plain_markdown),
        f"{_NATIVE}spreadsheet": _Export(".xlsx", f"{_OFFICE}spreadsheetml.sheet", _without_comments),
        f"{_NATIVE}presentation": _Export(
            ".pptx", f"{_OFFICE}presentationml.presentation", _without_comments, smaller="text/plain"
        ),
    }
)


def file_name(file: File) -> str:
    """The name that it would have on a disk."""
    export = _EXPORTS.get(file.mime_type)
    return file.name.replace("/", "_") + (export.suffix if export else "")


def is_excluded(file: File) -> bool:
    """Whether it is a secret, clutter or media, or of one of Google's kinds that give no text, such as a form."""
    name = file_name(file).lower() + ("/" if file.is_folder else "")
    if secret_files().match_file(name) or _clutter().match_file(name):
        return True
    if file.mime_type in _EXPORTS:
        return secret_files().match_file(name.rpartition(".")[0])
    if file.is_folder or file.shortcut_details:
        return False
    is_other_image = file.mime_type.startswith("image/") and not name.endswith(tuple(PICTURES))
    return is_skipped_media(name) or is_other_image or file.mime_type.startswith((_NATIVE, "audio/", "video/"))


def obstacle(file: File) -> str:
    """Why a download is not even tried. The size of a Doc counts its images, and says little about its export."""
    if file.size > LARGEST_FILE and file.mime_type not in _EXPORTS:
        return f"It is larger than {LARGEST_FILE >> 20} MB."
    return "" if file.capabilities.can_download else _NO_DOWNLOAD


async def fetch_content(api: DriveApi, file: File) -> bytes:
    """Raises `DownloadFailed` or `OriginDown`."""
    export = _EXPORTS.get(file.mime_type)
    try:
        return await _cleaned(await (_exported(api, file, export) if export else api.download(file)), export)
    except TooLarge as error:
        raise DownloadFailed(str(error), lasting=True) from None
    except Refused as error:
        raise _failure(error) from None


async def _exported(api: DriveApi, file: File, export: _Export) -> bytes:
    try:
        return await api.export(file, export.mime_type)
    except Refused as error:
        if export.smaller and reason_of(error.reply) == _TOO_LARGE_TO_EXPORT:
            return await api.export(file, export.smaller)
        raise


@threaded(1)
def _cleaned(data: bytes, export: _Export | None) -> bytes:
    try:
        data = export.clean(data) if export else data
    except Unreadable as fault:
        raise DownloadFailed(str(fault), lasting=True) from None
    except Exception:  # a damaged zip raises errors of every kind
        raise DownloadFailed(DAMAGED) from None
    if holds_private_key(data):
        raise DownloadFailed(PRIVATE_KEY_NOTE, lasting=True)
    return data


def _failure(error: Refused) -> DownloadFailed:
    reason = reason_of(error.reply)
    if reason == _TOO_LARGE_TO_EXPORT:
        return DownloadFailed("It is over Google's limit of 10 MB for an export. Split it up.", lasting=True)
    if reason == "cannotDownloadAbusiveFile":
        return DownloadFailed("Google has marked it as malware or spam.", lasting=True)
    if reason == "downloadQuotaExceeded":
        return DownloadFailed("It has been downloaded too often today. A later sync tries again.")
    if is_denial(error):
        return DownloadFailed(_NO_DOWNLOAD if error.status == 403 else "It is gone from Drive.", withdrawn=True)
    return DownloadFailed(f"{error} The next sync tries again.")


@cache
def _clutter() -> GitIgnoreSpec:
    return clutter_files()
