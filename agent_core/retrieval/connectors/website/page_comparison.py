"""Compares a site's pages with each other, to detect soft 404s, login walls and outages that come with status 200.

A "notice" is a page, such as a maintenance page, that a site serves in place of its documents.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from agent_core.retrieval.connectors.website.page_summary import PageSummary

NEEDS_LOGIN = "It needs a login."
SAME_PAGE = "It gives the same page at different addresses. It may be under maintenance, or need JavaScript."


class PageState(Enum):
    DOCUMENT = auto()
    LOCKED = auto()  # it is refused, or asks for a login
    EXCLUDED = auto()  # it asks not to be indexed, or is nothing that can be read
    MISSING = auto()  # not found, or moved elsewhere. A site that is down may say so too, of every page.
    FAILED = auto()  # an outage, which says nothing about the document


@dataclass(frozen=True, slots=True)
class PageResult:
    """The result of requesting one address."""

    asked: str
    url: str  # after redirects
    state: PageState
    problem: str = ""
    status: int = 0
    summary: PageSummary | None = None  # unless the reply itself said that it is no document
    temporary: bool = False  # whether a redirect on the way was a temporary one


class PageComparison:
    """Collects one crawl's results, and judges each in the light of the others.

    The documents of the last sync all differed, so a page that now appears at several of their addresses is a notice.
    """

    def __init__(self, known: frozenset[str], *, overdue: bool) -> None:
        """`overdue` means that syncs have failed for days. A notice then counts as a missing page, not an outage."""
        self._known, self._overdue = known, overdue
        self.results: list[PageResult] = []
        self.probe: PageResult | None = None  # what the site gives for an address that cannot exist
        self.front_pages: set[str] = set()  # the addresses of the front page, which many hosts give for any address
        self.notices: set[bytes] = set()  # the fuzzy digests of pages that replaced a document during the crawl
        # By fuzzy digest: the known addresses that gave that page, and the last path parts of those not redirected.
        self._answering: dict[bytes, set[str]] = defaultdict(set)
        self._names: dict[bytes, set[str]] = defaultdict(set)

    def add(self, result: PageResult) -> None:
        self.results.append(result)
        merged = result.url in self._known and not result.temporary
        address = result.asked if result.asked in self._known and not merged else result.url
        if result.summary and address in self._known:
            self._answering[result.summary.fuzzy_digest].add(address)
            if result.url == result.asked and not result.summary.leads_to:
                self._names[result.summary.fuzzy_digest].add(last_part(result.url))

    def judged(self, result: PageResult) -> PageResult:
        """The result, with its state corrected if the results so far show it to be a notice or a soft 404."""
        if not (summary := result.summary):
            return result
        if self._is_one_page_everywhere() or self._is_notice(summary):
            if summary.asks_password:
                return replace(result, state=PageState.LOCKED, problem=NEEDS_LOGIN)
            return replace(result, state=PageState.MISSING if self._overdue else PageState.FAILED, problem=SAME_PAGE)
        if self.is_not_found_page(result):
            return replace(result, state=PageState.MISSING, problem="It gives the site's page for unknown addresses.")
        return result

    def having(self, *states: PageState) -> list[PageResult]:
        return [result for result in map(self.judged, self.results) if result.state in states]

    def distinct_known_pages(self) -> int:
        return len(self._answering)

    def last_two_are_alike(self) -> bool:
        fuzzy_digests = [result.summary.fuzzy_digest for result in self.results[-2:] if result.summary]
        return len(fuzzy_digests) == 2 and fuzzy_digests[0] == fuzzy_digests[1]

    def _is_one_page_everywhere(self) -> bool:
        return len(self._answering) == 1 and len(next(iter(self._answering.values()))) > 1

    def is_like_probe(self, summary: PageSummary) -> bool:
        return bool(self.probe and self.probe.summary and self.probe.summary.fuzzy_digest == summary.fuzzy_digest)

    def is_not_found_page(self, result: PageResult) -> bool:
        if not (self.probe and result.summary and self.is_like_probe(result.summary)):
            return False
        is_fallback = result.asked == self.probe.url  # a real page, to which unknown addresses redirect
        return not (is_fallback or result.asked in self.front_pages)

    def _is_notice(self, summary: PageSummary) -> bool:
        """Whether this page appears at too many known addresses to be a document.

        Two versions of a manual may have an identical page, so addresses with the same last part count once.
        """
        if summary.fuzzy_digest in self.notices:
            return True
        names = len(self._names.get(summary.fuzzy_digest, ()))
        if self.is_like_probe(summary):  # a few such pages were deleted, but most at once is an outage
            return names > max(1, len(self._known) / 2) and not any(summary.links)
        return names >= (2 if summary.short else 3)


def last_part(url: str) -> str:
    """A page's name in its address: `tokens` for both /v1/tokens.html and /v2/tokens/index.html."""
    path = PurePosixPath(urlsplit(url).path)
    return path.parent.stem if path.stem == "index" else path.stem
