"""Parses the address of a repository's issues or discussions."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from agent_core.retrieval.types import LibraryError

GITHUB_COM = "github.com"

_ADDRESS = re.compile(
    r"(?P<scheme>https?)://(?:[^/?#]*@)?(?P<host>[\w.-]+(?::\d+)?)/+(?P<owner>[\w-]+)/(?P<name>(?!\.\.?/)[\w.-]+?)"
    r"(?:\.git)?/(?P<tab>issues|discussions|labels|milestones?)(?P<rest>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.ASCII | re.IGNORECASE,
)
_FILTERS = re.compile(r"q|discussions_q|query|labels?|state|milestone|assignee|author|creator|mentioned|type|category")
_NO_FILTER = re.compile(r"(?:is|type):issue|sort:\S+")  # search terms that leave nothing out


@dataclass(frozen=True, slots=True)
class Address:
    """In lower case, since GitHub ignores case."""

    scheme: str
    host: str
    owner: str
    name: str
    tab: str  # "issues" or "discussions"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}/{self.repository}/{self.tab}"

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.name}"

    def is_served_by(self, api_url: str) -> bool:
        """Whether the configured API is this address's. For github.com any is, since it may be a proxy."""
        return self.host == GITHUB_COM or urlsplit(api_url).netloc.lower() in (self.host, f"api.{self.host}")

    @property
    def server_fix(self) -> str:
        api = f"api.{self.host}" if self.host.endswith(".ghe.com") else self.host
        return f"To read from {self.host}, set FOOTNOTE_GITHUB_URL={self.scheme}://{api}. GITHUB_TOKEN goes only there."


def address_of(origin: str) -> Address:
    """Take apart what `str` made of an address."""
    scheme, _, rest = origin.partition("://")
    return Address(scheme, *rest.split("/"))


def address_at(typed: str, api_url: str) -> Address | None:
    """None if it is not a page of issues or discussions on GitHub. Raises `LibraryError` if it shows only some."""
    if not (found := _ADDRESS.fullmatch(typed)):
        return None
    scheme, host, owner, name, tab = (found[part].lower() for part in ("scheme", "host", "owner", "name", "tab"))
    if host.removeprefix("www.").removesuffix(":443") == GITHUB_COM:
        scheme, host = "https", GITHUB_COM
    address = Address(scheme, host, owner, name, "discussions" if tab == "discussions" else "issues")
    if not address.is_served_by(api_url):
        if re.fullmatch(r"github\.[^.]+\..+|.+\.ghe\.com", host) and not host.endswith(".github.io"):
            raise LibraryError(address.server_fix)
        return None
    if owner == "orgs":
        raise LibraryError(
            f"An organisation's {address.tab} are kept in one of its repositories. "
            f"Add {scheme}://{host}/{name}/REPOSITORY/{address.tab}."
        )
    if part := _part_shown(tab, (found["rest"] or "").strip("/").lower(), found["query"] or ""):
        raise LibraryError(
            f"That address is of {part}, but Footnote reads all of a repository's {address.tab}, open and closed. "
            f"If you want them all, add {address}."
        )
    return address


def _part_shown(tab: str, rest: str, query: str) -> str:
    """What a page shows, if that is not the whole list."""
    if tab not in ("issues", "discussions"):
        return "a label or a milestone"
    if rest.partition("/")[0].isdecimal():
        return f"a single {tab.removesuffix('s')}"
    if rest:
        return "one category" if rest.startswith("categories/") else "another page than the whole list"
    filters = [value for key, value in parse_qsl(query.lower()) if _FILTERS.fullmatch(key)]
    is_filtered = any(not _NO_FILTER.fullmatch(term) for value in filters for term in value.split())
    return "a filtered list" if is_filtered else ""
