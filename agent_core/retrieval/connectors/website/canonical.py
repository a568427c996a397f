"""Finds the pages that are old versions or copies of another page, which they name as their canonical address.

Some sites name their home page on every page, so the claim counts only if it names another page, and the two are alike.
"""

import re
from collections import defaultdict
from collections.abc import Container
from urllib.parse import urlsplit

from agent_core.retrieval.connectors.website.page_comparison import PageResult, PageState, last_part

_LONGEST_CHAIN = 5
_VERSION_PARAMETER = re.compile(r"(?i)(?:^|&)(?:v|ver|version|view|release)=")


class CanonicalPages:
    def __init__(self, known: frozenset[str]) -> None:
        self._known = known  # the addresses of the last sync
        self._results: dict[str, PageResult] = {}
        self._names: dict[str, set[str]] = defaultdict(set)  # by heading: the names of the pages that have it

    def add(self, result: PageResult) -> None:
        self._results[result.asked] = self._results[result.url] = result
        if result.summary:
            self._names[result.summary.heading].add(last_part(result.url))

    def is_superseded(self, page: PageResult, front_pages: Container[str]) -> bool:
        """Whether the library has the canonical page, and so can do without this one."""
        for _ in range(_LONGEST_CHAIN):
            if not (named := self._named_by(page)):
                return False
            if named.asked in front_pages or named.url in front_pages or last_part(named.url) in ("", "home"):
                return False
            if named.state is PageState.FAILED:  # its last version is kept, and an outage must not let old ones in
                return named.asked in self._known and page.url not in self._known
            if named.state is not PageState.DOCUMENT or not self._are_versions(page, named):
                return False
            if not self._named_by(named):
                return True
            page = named
        return False

    def _named_by(self, page: PageResult) -> PageResult | None:
        """The other page that this one names as canonical, if it was visited."""
        named = self._results.get(page.summary.canonical) if page.summary else None
        return named if named and named.url != page.url else None

    def _are_versions(self, page: PageResult, other: PageResult) -> bool:
        """Whether two of three things agree: the pages' names in different folders, their headings, and their words.

        A heading that pages of other names have too is the site's, and says nothing of these two.
        """
        address, names = urlsplit(page.url), {last_part(page.url), last_part(other.url)}
        has_same_path = address.path == urlsplit(other.url).path
        if not (page.summary and other.summary) or (has_same_path and not _VERSION_PARAMETER.search(address.query)):
            return False  # ?page=2 and ?id=7 choose other content, whatever the site says
        heading, words, other_words = page.summary.heading, page.summary.word_sample, other.summary.word_sample
        signs = (
            len(names) == 1 and not has_same_path,
            heading == other.summary.heading and (len(names) == 1 or self._names[heading] == names),
            2 * len(words & other_words) > len(words | other_words),
        )
        return sum(signs) >= 2
