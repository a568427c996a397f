"""Reads a git repository, which is cloned afresh for each sync so that any worker can sync it."""

import re
import shutil
import tempfile
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from agent_core.offload import threaded
from agent_core.retrieval.connectors.base import FetchedDocument, OriginClosed, OriginDown
from agent_core.retrieval.connectors.folder.scan import folder_documents
from agent_core.retrieval.connectors.git.address import Repository, repository_at
from agent_core.retrieval.connectors.git.remote import NOT_PUBLIC, Remote, public_remote
from agent_core.retrieval.connectors.git_command import GitFailed
from agent_core.retrieval.connectors.git_history import HISTORY_SECONDS, MOST_COMMITS
from agent_core.retrieval.types import Collection, without_login

_DATED = ".dated at "  # a bookmark: the files of this commit have their dates, so its history is not fetched again
_NO_LFS = "Its content is in Git LFS, which is not downloaded for a collection that was added from chat."
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_NO_SSH = re.compile(r"cannot run ssh|cannot spawn ssh|ssh: (?:command )?not found")
_NO_HELPER = re.compile(r"'remote-https?' is not a git command|find remote helper for 'https?'")
# The host answered, and will not give the repository. A private one is often said not to exist.
_REFUSED = re.compile(
    r"Authentication failed|could not read (?:Username|Password)|returned error: (?:40[134]|410|451)"
    r"|Permission denied \(|[Rr]epository (?:'[^']*' )?not found|project you were looking for could not be found"
)


@dataclass(frozen=True, slots=True)
class _Revision:
    kind: str  # "branch", "tag" or "commit"
    ref: str  # empty for the default branch
    folder: str


async def git_documents(collection: Collection, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
    repository = repository_at(collection.origin) or Repository(collection.origin)
    scratch = Path(tempfile.mkdtemp(prefix="footnote-"))
    clone = scratch / "clone"
    try:
        try:
            remote = await public_remote(repository.url, scratch) if collection.from_chat else Remote(repository.url)
            revision = await _resolve(remote, repository)
            await _check_out(remote, revision, clone)
            ref = revision.ref or await _default_ref(remote, repository, clone)
            submodules = await _submodules(remote, clone, revision.folder)
            commit = (await remote.git("rev-parse", "HEAD", inside=clone)).strip()
        except GitFailed as failure:
            explained = _explained(str(failure), repository.url)
            is_locked = collection.from_chat and isinstance(explained, OriginClosed)
            raise OriginClosed(NOT_PUBLIC) if is_locked else explained from None
        root = _root_in(clone, revision.folder)
        if (dated := f"{_DATED}{commit}:{revision.folder}") not in known:
            await _fetch_history(remote, revision, clone)
        if collection.from_chat:
            await _disconnect(remote, clone)
        files = [name for name in known if not name.startswith(_DATED)]
        shown = revision.folder.rpartition("/")[0] if root.is_file() else revision.folder
        links = collection.base_url or repository.files_url(revision.kind, ref, shown)
        for name in submodules:
            yield FetchedDocument(f"{name}/", problem="It is a submodule. Add its own repository.", withdrawn=True)
        async with aclosing(folder_documents(root, links, files, cloned=True)) as documents:
            async for document in documents:
                is_in_lfs = collection.from_chat and "Git LFS" in document.problem
                yield replace(document, problem=_NO_LFS) if is_in_lfs else document
        yield FetchedDocument(dated, bookmark=True)
    finally:
        await _remove(scratch, ignore_errors=True)


_remove = threaded(1)(shutil.rmtree)


async def _resolve(remote: Remote, repository: Repository) -> _Revision:
    """Find the ref and folder to read. A ref may hold slashes, so in a page's address the longest match wins."""
    if not (repository.ref or repository.place):
        return _Revision("branch", "", repository.folder)
    listed = await remote.git("ls-remote", "--heads", "--tags", "--", remote.url)
    refs = {line.partition("\t")[2] for line in listed.splitlines()}
    if not refs:
        raise OriginDown("The repository has no branches.")
    if repository.place:
        parts = repository.place.split("/")
        choices = [("/".join(parts[:n]), "/".join(parts[n:])) for n in range(len(parts), 0, -1)]
    else:
        choices = [(repository.ref, repository.folder)]
    for ref, folder in choices:
        for kind, prefix in (("branch", "refs/heads/"), ("tag", "refs/tags/")):
            if prefix + (name := ref.removeprefix(prefix)) in refs:
                return _Revision(kind, name, folder)
    ref, folder = choices[-1]
    if ref == "HEAD":
        return _Revision("branch", "", folder)
    if _COMMIT.fullmatch(ref):
        return _Revision("commit", ref, folder)
    if repository.place:
        raise OriginClosed(f"No branch, tag or commit of the repository matches {repository.place}.")
    raise OriginClosed(f"Branch, tag or commit {ref} not found in the repository.")


async def _check_out(remote: Remote, revision: _Revision, clone: Path) -> None:
    if revision.kind == "commit":
        await _check_out_commit(remote, revision.ref, clone)
        return
    chosen = [f"--branch={revision.ref}"] if revision.ref else []
    try:
        await remote.git("clone", "--quiet", "--depth=1", *chosen, "--", remote.url, str(clone))
    except GitFailed as failure:
        if "shallow" not in str(failure):  # a plain file server cannot leave the history out
            raise
        await remote.git("clone", "--quiet", *chosen, "--", remote.url, str(clone))


async def _check_out_commit(remote: Remote, commit: str, clone: Path) -> None:
    """Most hosts give one commit if it is named in full. Otherwise it is looked for in the whole history."""
    try:
        await remote.git("init", "--quiet", str(clone))
        await remote.git("remote", "add", "--", "origin", remote.url, inside=clone)
        await remote.git("fetch", "--quiet", "--depth=1", "origin", commit, inside=clone)
    except GitFailed:
        await _remove(clone, ignore_errors=True)
        await remote.git("clone", "--quiet", "--no-checkout", "--", remote.url, str(clone))
    try:
        await remote.git("rev-parse", "--verify", f"{commit}^{{commit}}", inside=clone)
    except GitFailed:
        raise OriginClosed(f"Branch, tag or commit {commit} not found in the repository.") from None
    await remote.git("checkout", "--quiet", "--detach", commit, inside=clone)


async def _fetch_history(remote: Remote, revision: _Revision, clone: Path) -> None:
    """Fetch the latest commits without their files' content. They give only dates, so a failure does not matter."""
    options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--filter=blob:none", f"--deepen={MOST_COMMITS}"]
    commit = [revision.ref] if revision.kind == "commit" else []
    if (clone / ".git" / "shallow").exists():
        with suppress(GitFailed, OriginDown):
            await remote.git(
                "-c", "gc.auto=0", "fetch", *options, "origin", *commit, inside=clone, seconds=HISTORY_SECONDS
            )


async def _disconnect(remote: Remote, clone: Path) -> None:
    """The history is read with the operator's own git settings, and git would fetch any object that it misses."""
    try:
        await remote.git("remote", "set-url", "origin", str(clone / ".git" / "nowhere"), inside=clone)
    except GitFailed as failure:
        raise _explained(str(failure), remote.url) from None


async def _default_ref(remote: Remote, repository: Repository, clone: Path) -> str:
    """What to call the default branch in links. git also "clones" an empty repository, and some error pages."""
    try:
        branch = await remote.git("rev-parse", "--abbrev-ref", "HEAD", inside=clone)
    except GitFailed:
        raise OriginDown("The repository is empty, or has no default branch. Name one with #branch.") from None
    return branch.strip() if repository.forge == "gitea" else "HEAD"


async def _submodules(remote: Remote, clone: Path, folder: str) -> list[str]:
    """The paths of the submodules in `folder`, relative to it. A clone leaves them empty."""
    entries = (await remote.git("ls-files", "--stage", "-z", inside=clone)).split("\0")
    paths = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
    if any(f"{folder}/".startswith(f"{path}/") for path in paths):
        raise OriginClosed(f"{folder} belongs to a submodule. Add the submodule's own repository.")
    prefix = f"{folder}/" if folder else ""
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


def _root_in(clone: Path, folder: str) -> Path:
    """The path of `folder` in the clone. `.git` is refused, since it holds the address with its password."""
    with suppress(OSError, RuntimeError, ValueError):  # no such path, a loop of links, or a path outside the clone
        root = (clone / folder).resolve(strict=True)
        if ".git" not in root.relative_to(clone.resolve()).as_posix().lower().split("/"):
            return root
    raise OriginClosed(f"The repository has no {folder}.")


def _explained(said: str, url: str) -> OriginDown:
    if _NO_SSH.search(said):
        return OriginDown("ssh is not installed on this machine. Install it, or use the repository's https:// address.")
    if _NO_HELPER.search(said):
        return OriginDown("git is installed without its helper for HTTPS. Set GIT_EXEC_PATH to its git-core folder.")
    if "Host key verification failed" in said:
        return OriginDown(
            "ssh does not know this host's key, or the key has changed. "
            "Put it in this user's ~/.ssh/known_hosts, or use the repository's https:// address."
        )
    lines = [line.removeprefix("fatal: ").strip() for line in _without_secrets(said, url).splitlines()]
    lines = [line for line in lines if line.removeprefix("remote:") and not line.lower().startswith("warning")]
    complaint = next(filter(_REFUSED.search, lines), next(iter(lines), "it failed"))[:300].rstrip(".")
    if _REFUSED.search(said) and not re.search(r"(?i)rate limit|maintenance", said):
        return OriginClosed(
            f"git could not clone it: {complaint}. It does not exist, or needs a login: "
            "put a token in its https:// address, or give this user an ssh key that may read it."
        )
    return OriginDown(f"git could not clone it: {complaint}. Check that `git clone` works for this user.")


def _without_secrets(said: str, url: str) -> str:
    said = without_login(said)
    with suppress(ValueError):
        if secret := urlsplit(url).password or (url.startswith("http") and urlsplit(url).username):
            return said.replace(secret, "[secret]").replace(unquote(secret), "[secret]")
    return said
