"""A git repository, cloned afresh for each sync so that any worker can do it."""

import asyncio
import os
import re
import shutil
import signal
import tempfile
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from agent_core.library.origins.fetched import Fetched, OriginDown
from agent_core.library.origins.folder import folder_documents
from agent_core.library.values import without_login
from agent_core.offload import threaded

CLONE_SECONDS = 600
_FORGES = {"github.com": "blob", "gitlab.com": "-/blob", "bitbucket.org": "src"}  # and where each shows a file
# A repository's page, or a folder's in it, as a browser shows it.
_PAGE = re.compile(
    r"(https://(?:[^/@]+@)?(?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+/[^/#?]+)"
    r"(?:(?:/-)?/(?:tree|blob|src)/([^/#?]+)(?:/([^#?]*))?)?/?(?:\?[^#]*)?",
    re.IGNORECASE,
)


def is_repository(address: str) -> bool:
    bare = address.partition("#")[0].rstrip("/")
    return bool(
        re.match(r"(?i:git\+\w+|git|ssh|file)://|[\w.-]+@[\w.-]+:", bare) or _PAGE.fullmatch(bare)
    ) or bare.endswith(".git")


def parts_of(address: str) -> tuple[str, str, str]:
    """What to clone, its branch and a folder in it, from `url#branch:folder` or from a page's address."""
    url, _, chosen = address.removeprefix("git+").partition("#")
    if page := _PAGE.fullmatch(url):
        url, chosen = page[1], f"{unquote(page[2])}:{unquote(page[3] or '')}" if page[2] else chosen
    branch, _, folder = chosen.partition(":")
    return url, branch, folder.strip("/")


async def git_documents(address: str, base_url: str, known: Iterable[str]) -> AsyncGenerator[Fetched]:
    url, branch, folder = parts_of(address)
    scratch = Path(tempfile.mkdtemp(prefix="footnote-"))
    try:
        await _clone(url, branch, scratch / "clone")
        root = (scratch / "clone" / folder).resolve()
        if not (root.is_relative_to((scratch / "clone").resolve()) and root.exists()):
            raise OriginDown(f"The repository has no {folder}.")
        shown = folder.rpartition("/")[0] if root.is_file() else folder
        links = base_url or pages_of(url, branch, shown)
        async with aclosing(folder_documents(root, links, known, cloned=True)) as documents:
            async for document in documents:
                yield document
    finally:
        await _remove(scratch, ignore_errors=True)


_remove = threaded(1)(shutil.rmtree)


def pages_of(url: str, branch: str, folder: str) -> str:
    """Where a well-known host shows the files."""
    host, _, path = re.sub(r"^(\w+://)?([^/]*@)?", "", url).replace(":", "/", 1).partition("/")
    if not (view := _FORGES.get(host.lower())):
        return ""
    return f"https://{host}/{path.strip('/').removesuffix('.git')}/{view}/{quote(branch or 'HEAD')}/{quote(folder)}"


async def _clone(url: str, branch: str, target: Path) -> None:
    chosen = [f"--branch={branch}"] if branch else []
    complaint = await _git("clone", "--quiet", "--depth=1", *chosen, "--", url, str(target))
    if "shallow" in complaint:  # a plain file server cannot leave the history out
        complaint = await _git("clone", "--quiet", *chosen, "--", url, str(target))
    if complaint:
        with suppress(ValueError):
            if secret := urlsplit(url).password or (url.startswith("http") and urlsplit(url).username):
                complaint = without_login(complaint).replace(secret, "[secret]")
        raise OriginDown(
            f"git could not clone it: {complaint.rstrip('.')}. Check that `git clone` works for this user."
        )


async def _git(*arguments: str) -> str:
    """Its complaint, if it fails. It has no terminal, so it cannot wait for a password."""
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            start_new_session=True,
        )
    except FileNotFoundError:
        raise OriginDown("git is not installed on this machine. Install it.") from None
    try:
        async with asyncio.timeout(CLONE_SECONDS):
            _, said = await process.communicate()
    except TimeoutError:
        return f"it took more than {CLONE_SECONDS} s"
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            await process.wait()
    lines = [line.removeprefix("fatal: ") for line in said.decode(errors="replace").splitlines() if line.strip()]
    return (
        (next((line for line in lines if not line.startswith("warning")), "it failed")[:300])
        if process.returncode
        else ""
    )
