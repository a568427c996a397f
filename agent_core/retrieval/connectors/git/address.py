"""Parses a repository's address: `URL#ref:folder`, or the address of a page on GitHub, GitLab, Bitbucket or Gitea."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote

Forge = Literal["github", "gitlab", "bitbucket", "gitea"]

_HOSTS: dict[str, Forge] = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "bitbucket.org": "bitbucket",
    "codeberg.org": "gitea",
    "gitea.com": "gitea",
}
_OWN_SERVERS: dict[str, Forge] = {"github": "github", "gitlab": "gitlab", "gitea": "gitea", "forgejo": "gitea"}
_NOT_REPOSITORIES = ("pages", "help", "orgs", "groups", "users", "explore", "-")  # as the first part of a path
# Each pattern splits a page's path into the repository and either its wiki or a `place`, which is `ref/folder`.
_OWNER_AND_NAME = r"(?P<repository>[^/]+/[^/]+)"
_PAGES: dict[Forge, re.Pattern[str]] = {
    "github": re.compile(
        rf"{_OWNER_AND_NAME}(?:/(?:tree|blob|raw|commit|releases/tag)/(?P<place>.+)|(?P<wiki>/wiki))?"
    ),
    "gitlab": re.compile(  # groups nest, and older links have no /-/
        r"(?P<repository>[^/]+(?:/(?!-(?:/|$))[^/]+)+?)"
        r"(?:/-/(?:tree|blob|raw|commit|tags)/(?P<place>.+)|(?P<wiki>/-/wikis(?:/home)?)"
        r"|/(?:tree|blob)/(?!(?:.*/)?-/)(?P<old_place>.+))?"
    ),
    "bitbucket": re.compile(rf"{_OWNER_AND_NAME}(?:/src|/(?:src|raw|branch|commits)/(?P<place>.+))?"),
    "gitea": re.compile(
        rf"{_OWNER_AND_NAME}(?:/(?:(?:src|raw)/(?:branch|tag|commit)|commit)/(?P<place>.+)|(?P<wiki>/wiki))?"
    ),
}
_FILE_VIEWS: dict[Forge, str] = {"github": "blob", "gitlab": "-/blob", "bitbucket": "src", "gitea": "src/{kind}"}


@dataclass(frozen=True, slots=True)
class Repository:
    url: str  # what to clone, which may hold a password
    ref: str = ""  # a branch, a tag or a commit; the default branch if empty
    folder: str = ""  # or a file
    place: str = ""  # from a page's address: `ref/folder`, which only the repository's list of refs can take apart
    forge: Forge | None = None  # the software of its host, if that shows its files

    @property
    def name(self) -> str:
        return re.split("[/:]", self.url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]

    def files_url(self, kind: str, ref: str, folder: str) -> str:
        """Where its host shows a folder's files, with no login. `kind` is "branch", "tag" or "commit"."""
        if not self.forge:
            return ""
        web, host, path = _split(self.url)
        view = _FILE_VIEWS[self.forge].format(kind=kind)
        return f"{web or 'https'}://{host}/{path.removesuffix('.git')}/{view}/{quote(ref)}/{quote(folder)}"


def repository_at(address: str) -> Repository | None:
    """Parse an address. None if it is not a repository's."""
    whole, _, fragment = address.partition("#")
    url = re.sub(r"(?i)^git\+", "", whole)
    web, host, path = _split(url)
    forge = _forge_of(host, path)
    if web and not path.endswith(".git") and (fragment == "readme" or "?" in url):
        fragment = ""  # it is the browser's own, from a repository's front page
    ref, _, folder = fragment.partition(":")
    folder = unquote(folder).strip("/") if web else folder.strip("/")
    if web and forge and path.partition("/")[0] not in _NOT_REPOSITORIES and (page := _PAGES[forge].fullmatch(path)):
        parts = page.groupdict()
        login, at, _ = url.split("/")[2].rpartition("@")
        url = f"{web}://{login}{at}{host}/{parts['repository']}"
        if parts.get("wiki"):
            return Repository(f"{url.removesuffix('.git')}.wiki.git")
        if place := parts["place"] or parts.get("old_place"):
            return Repository(url, place=unquote(place), forge=forge)
        return Repository(url, ref, folder, forge=None if url.endswith(".wiki.git") else forge)
    if re.match(r"(?i:git\+\w+|git|ssh|file)://|[\w.-]+@[\w.-]+:", whole) or url.rstrip("/").endswith(".git"):
        return Repository(url, ref, folder, forge=None if url.endswith(".wiki.git") else forge)
    return None


def _split(url: str) -> tuple[str, str, str]:
    """The scheme if it is the web's, the host as a browser would name it, and the path."""
    scheme, _, rest = url.partition("://") if "://" in url else ("", "", url.replace(":", "/", 1))
    authority, _, path = rest.partition("/")
    web = scheme.lower() if scheme.lower() in ("http", "https") else ""
    host = authority.rpartition("@")[2].lower()
    host = host if web else host.partition(":")[0]  # the port of ssh is not that of the pages
    bare = host.removeprefix("www.")
    return web, bare if bare in _HOSTS else host, path.partition("?")[0].strip("/")


def _forge_of(host: str, path: str) -> Forge | None:
    """A company's own server is known by a name such as gitlab.example.com, or by the shape of the path."""
    if host in _HOSTS:
        return _HOSTS[host]
    if re.search(r"/-/(?:(?:tree|blob)/|wikis)", path):
        return "gitlab"
    if re.match(r"[^/]+/[^/]+/src/(?:branch|tag|commit)/", path):
        return "gitea"
    is_pages_site = host.endswith((".github.io", ".gitlab.io"))
    return _OWN_SERVERS.get(host.partition(".")[0]) if host.count(".") > 1 and not is_pages_site else None
