"""Recognises the address of a Confluence space, and works out where its API is."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import SplitResult, parse_qs, quote, unquote, urlsplit

from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.types import LibraryError

_CLOUD_HOST = re.compile(r"[a-z0-9][a-z0-9-]*\.atlassian\.net")
_GATEWAY = "api.atlassian.com"  # where a token with scopes must be sent
_CONTEXT = r"(?P<context>(?:/[\w-][\w.-]*)*?)"  # the path under which a server runs Confluence
_IN_SPACE = re.compile(_CONTEXT + r"/(?P<route>spaces|display)/(?P<key>[^/]+)(?P<rest>/.*)?", re.ASCII)
_WITHOUT_SPACE = re.compile(_CONTEXT + r"/(?:(?:pages|spaces)/(?P<action>\w+)\.action|x/[\w-]+)", re.ASCII)
_KEY = re.compile(r"[A-Za-z0-9]+|~[\w.@:+-]+")  # a personal space's begins with ~
_WHOLE_SPACE = ("", "/overview", "/pages", "/blog")
_SPACE_ACTIONS = ("viewspace", "viewspacesummary", "listpages", "reorderpages")


@dataclass(frozen=True, slots=True)
class SpaceAddress:
    site: str  # such as https://acme.atlassian.net/wiki
    key: str

    @classmethod
    def from_origin(cls, origin: str) -> Self:
        site, _, key = origin.rsplit("/", 2)
        return cls(site, unquote(key))

    @property
    def origin(self) -> str:
        return f"{self.site}/{'spaces' if self.is_cloud else 'display'}/{quote(self.key, safe='@:')}"

    @property
    def is_cloud(self) -> bool:
        return bool(_CLOUD_HOST.fullmatch(self.site.removeprefix("https://").removesuffix("/wiki")))

    def api_url(self, configured: str | None) -> str:
        """What goes before `/rest/api`. Only a Cloud site is trusted without being configured. Raises `OriginDown`."""
        if self.is_cloud:
            return f"{configured.removesuffix('/wiki')}/wiki" if configured else self.site
        if not configured or _is_atlassians(configured):
            raise OriginDown(f"Set FOOTNOTE_CONFLUENCE_URL to your Confluence's address, such as {self.site}.")
        return configured if urlsplit(configured).path else configured + urlsplit(self.site).path


def space_at(address: str, configured: str | None) -> SpaceAddress | None:
    """The space at a pasted address, or None if it is not Confluence's. Raises `LibraryError` if it names no space."""
    try:
        parts = urlsplit(address)
        host = _host(parts)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not host:
        return None
    path = parts.path.rstrip("/")
    if _CLOUD_HOST.fullmatch(host):
        if not f"{path}/".startswith("/wiki/"):
            return None  # Jira has the same host
        site = f"https://{host}/wiki"
        return _whole_space(site, *_key_in(path, parts.query))
    if not configured or _is_atlassians(configured):
        return None
    if not (found := _WITHOUT_SPACE.fullmatch(path) or _IN_SPACE.fullmatch(path)):
        return None
    server = urlsplit(configured)
    if host != _host(server) and not _is_clearly_confluence(found):
        return None
    scheme = server.scheme if host == _host(server) else parts.scheme
    return _whole_space(f"{scheme}://{host}{found['context']}", *_key_in(path, parts.query))


def _key_in(path: str, query: str) -> tuple[str, bool]:
    """The space's key, if the address has one, and whether the address is that of the whole space."""
    if found := _WITHOUT_SPACE.fullmatch(path):
        fields = parse_qs(query)
        return (fields.get("spaceKey") or fields.get("key") or [""])[0], found["action"] in _SPACE_ACTIONS
    if found := _IN_SPACE.fullmatch(path):
        return unquote(found["key"]), (found["rest"] or "") in _WHOLE_SPACE
    return "", False


def _whole_space(site: str, key: str, is_whole: bool) -> SpaceAddress:
    if not _KEY.fullmatch(key):
        raise LibraryError(
            "That address names no Confluence space. Open the space's overview and copy its address, "
            f"which looks like {SpaceAddress(site, 'KEY').origin}."
        )
    space = SpaceAddress(site, key)
    if not is_whole:
        raise LibraryError(f"That is a single page, and Footnote reads whole Confluence spaces. Add {space.origin}")
    return space


def _is_clearly_confluence(found: re.Match[str]) -> bool:
    """Other sites have paths such as /spaces/name too, but Confluence's keys are nearly always in capitals."""
    if found.re is _WITHOUT_SPACE:
        return found["action"] in ("viewpage", *_SPACE_ACTIONS)
    is_key = re.fullmatch(r"[A-Z][A-Z0-9]*|~.+", unquote(found["key"]))
    return bool(is_key and (found["route"] == "display" or re.match(r"$|/(overview|pages|blog)", found["rest"] or "")))


def _is_atlassians(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host == _GATEWAY or bool(_CLOUD_HOST.fullmatch(host))


def _host(parts: SplitResult) -> str:
    """With its port unless that is the usual one, and without a login. Raises `ValueError`."""
    host = parts.netloc.rpartition("@")[2].lower()
    return host.rpartition(":")[0] if parts.port == {"http": 80, "https": 443}.get(parts.scheme, -1) else host
