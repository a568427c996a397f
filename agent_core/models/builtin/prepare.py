"""Downloads the built-in model's checkpoint and converts it to GGUF, the first time that it is needed."""

import hashlib
import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2
from filelock import FileLock, Timeout
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers, disable_progress_bars  # type: ignore[attr-defined]

from agent_core.models.builtin.checkpoints import Checkpoint
from agent_core.models.builtin.convert import convert
from agent_core.models.builtin.progress import ProgressBar, format_size, print_status
from agent_core.settings import SetupError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_CONFIG_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_CONVERTED_SHARE = 0.31  # of the download's size


@dataclass(frozen=True, slots=True)
class _Remote:
    name: str
    url: str
    size: int
    digest: str  # the SHA-256 of a large file, or git's own hash of a small one
    part: Path  # named after the digest, so that two versions of a file are never joined

    @property
    def fetched(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0


def prepare(checkpoint: Checkpoint, folder: Path) -> None:
    """Make `checkpoint.file` in the folder if it is missing, and delete the downloads. Raises `SetupError`."""
    target, downloads = folder / checkpoint.file, folder / f"{checkpoint.name}.download"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / f"{checkpoint.name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print_status("Another Footnote is preparing the built-in model. Waiting for it.")
            lock.acquire()
        try:
            if not target.exists():
                _make(checkpoint, downloads).rename(target)
                print_status(f"The built-in model is ready, and takes {format_size(target.stat().st_size)}.")
            shutil.rmtree(downloads, ignore_errors=True)
        finally:
            lock.release()
    except OSError as error:
        raise SetupError(
            f"The built-in model could not be written to {folder}: {error.strerror or error}. "
            "Put that right, or set FOOTNOTE_MODEL_DIR to another folder."
        ) from None


def _make(checkpoint: Checkpoint, downloads: Path) -> Path:
    converted = downloads / checkpoint.file
    converted.unlink(missing_ok=True)
    downloads.mkdir(exist_ok=True)
    try:
        remotes = [_remote(checkpoint, name, downloads) for name in (*_CONFIG_FILES, *checkpoint.shards)]
        _announce(checkpoint, remotes, downloads.parent)
        _download(remotes)
    except (httpx2.HTTPError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # the hub's own errors are OSErrors too, with no number
            raise
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise SetupError(
            f"The built-in model could not be downloaded from Hugging Face: {reason}. Check the connection and start "
            "again, which resumes the download, or set OPENAI_API_KEY to use a provider's model."
        ) from None
    parts = {remote.name: remote.part for remote in remotes}
    for name in _CONFIG_FILES:
        shutil.copyfile(parts[name], downloads / name)
    convert(downloads, [parts[name] for name in checkpoint.shards], converted)
    return converted


def _remote(checkpoint: Checkpoint, name: str, downloads: Path) -> _Remote:
    url = hf_hub_url(checkpoint.repository, name)
    found = get_hf_file_metadata(url)
    if not (found.size and found.etag and found.etag.isalnum()):
        raise OSError(f"no size or checksum came for {name}")
    return _Remote(name, url, found.size, found.etag, downloads / found.etag)


def _announce(checkpoint: Checkpoint, remotes: list[_Remote], folder: Path) -> None:
    total, fetched = sum(remote.size for remote in remotes), sum(remote.fetched for remote in remotes)
    kept = total * _CONVERTED_SHARE
    needed, free = total - fetched + kept, shutil.disk_usage(folder).free
    if free < needed:
        raise SetupError(
            f"Preparing the built-in model needs {format_size(needed)} in {folder}, and {format_size(free)} is free. "
            "Make room, set FOOTNOTE_MODEL_DIR to a folder on another disk, or set OPENAI_API_KEY."
        )
    print_status(
        f"Preparing the built-in model, once: downloading {checkpoint.repository} ({format_size(total)}) "
        f"from Hugging Face. It is converted to about {format_size(kept)}, kept in {folder}."
    )
    if fetched:
        print_status(f"Resuming after {format_size(fetched)}.")


class _WatchedFile(io.FileIO):
    def __init__(self, path: Path, on_write: Callable[[], None]) -> None:
        super().__init__(path, "ab")
        self._on_write = on_write

    def write(self, data: "ReadableBuffer", /) -> int:
        written = super().write(data)
        self._on_write()
        return written


def _download(remotes: list[_Remote]) -> None:
    """`hf_hub_download` throws away a partial file when it is interrupted, so this keeps its own."""
    disable_progress_bars()
    progress = ProgressBar("Downloading", sum(remote.size for remote in remotes))
    for remote in remotes:
        with _WatchedFile(remote.part, lambda: progress.show(sum(each.fetched for each in remotes))) as file:
            http_get(
                remote.url, file, resume_size=remote.fetched, expected_size=remote.size, headers=build_hf_headers()
            )
    for remote in remotes:
        if not _intact(remote):
            remote.part.unlink()
            raise OSError(f"{remote.name} arrived damaged")


def _intact(remote: _Remote) -> bool:
    start = hashlib.sha256() if len(remote.digest) == 64 else hashlib.sha1(b"blob %d\0" % remote.size)
    with remote.part.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == remote.digest
