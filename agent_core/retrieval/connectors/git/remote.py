"""How git reaches a repository: as the operator or, for one that was added from chat, as a stranger on the internet."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from agent_core.offload import threaded
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.git_command import CLONE_SECONDS, git
from agent_core.retrieval.connectors.website.public_internet import PublicTransport, checked_address

_OLDEST_GIT = (2, 37)  # earlier ones ignore http.curloptResolve
_REDIRECTS = 5
_DISCOVERY_SECONDS = 60
_REFS = "/info/refs?service=git-upload-pack"
# A host that git and httpx are sure to read alike: a name that cannot be taken for a number, or a plain IP address.
_PLAIN_HOST = re.compile(r"(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*|(?:\d{1,3}\.){3}\d{1,3}|[0-9a-f]*:[0-9a-f:]+")
# What git needs to run and to trust certificates. Anything else may hold a credential, a proxy or a setting.
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "GIT_EXEC_PATH", "SYSTEMROOT", "TMPDIR"),
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
NOT_PUBLIC = (
    "It does not exist, or needs a login. From chat only a public repository can be read, "
    "since Footnote's own credentials may open more than an admin may. The operator can add a private one."
)


@dataclass(frozen=True, slots=True)
class Remote:
    """A repository's address, and the environment in which git may be run on it."""

    url: str
    env: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    folder: Path | None = None  # where git runs until there is a clone

    async def git(self, *arguments: str, inside: Path | None = None, seconds: float = CLONE_SECONDS) -> str:
        return await git(*arguments, inside=inside or self.folder, seconds=seconds, env=self.env)


async def public_remote(url: str, scratch: Path) -> Remote:
    """A remote that git reaches only at a checked, public IP address, and with no credentials. Raises `OriginDown`.

    git has an empty home and reads no configuration, so it has no credential helper, `.netrc`, rewritten address or
    LFS filter. It follows no redirect, and so no `http-alternates` either.
    """
    if tuple(map(int, re.findall(r"\d+", await git("version"))[:2])) < _OLDEST_GIT:
        raise OriginDown("A repository that is added from chat needs git 2.37 or later. Upgrade git on this machine.")
    target = await _after_redirects(url)
    host, address = target.raw_host.decode(), await checked_address(target)
    if not _PLAIN_HOST.fullmatch(host):
        raise OriginDown("Its host's name is too unusual to be checked. Give the repository's ordinary address.")
    settings = {"http.followRedirects": "false"}
    if ":" not in host:  # an IPv6 address is not looked up
        port = target.port or (443 if target.scheme == "https" else 80)
        settings["http.curloptResolve"] = f"{host}:{port}:{f'[{address}]' if ':' in address else address}"
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "HOME": str(scratch),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(scratch.parent),  # a checkout further up has a configuration too
        "GIT_ALLOW_PROTOCOL": "http:https",
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return Remote(str(target), env, scratch)


async def _after_redirects(url: str) -> httpx.URL:
    """Where the repository really is. Hosts redirect one that was renamed, or that is named without `.git`."""
    try:
        async with asyncio.timeout(_DISCOVERY_SECONDS), await _client() as client:
            refs = httpx.URL(url.rstrip("/") + _REFS)
            for _ in range(_REDIRECTS + 1):
                await checked_address(refs)
                async with client.stream("GET", refs) as response:
                    if response.status_code in (401, 404, 410, 451):
                        raise OriginClosed(NOT_PUBLIC)
                    if not response.has_redirect_location:
                        return httpx.URL(str(refs).removesuffix(_REFS))
                    refs = refs.join(response.headers["Location"])
                if not str(refs).endswith(_REFS):
                    raise OriginDown("It redirects to a page that is no repository, such as a login form.")
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError):
        raise OriginDown("Its host could not be reached. Check the address.") from None
    raise OriginDown("It redirects without end.")


@threaded(1)
def _client() -> httpx.AsyncClient:
    # Some hosts speak git's protocol only to a client whose name begins like git's.
    return httpx.AsyncClient(transport=PublicTransport(), headers={"User-Agent": "git/2 (Footnote)"}, timeout=20)
