"""Crawls the pages under a path, which it finds through the sitemap and through links."""

import mimetypes
import secrets
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

import httpx

from agent_core.documents.readers import LARGEST_FILE, SECONDS
from agent_core.offload import Overrun, parsers, threaded
from agent_core.retrieval.connectors.base import FetchedDocument, OriginClosed, OriginDown
from agent_core.retrieval.connectors.exclusions import PICTURES
from agent_core.retrieval.connectors.timestamps import Timestamps
from agent_core.retrieval.connectors.website.canonical import CanonicalPages
from agent_core.retrieval.connectors.website.crawler import AGENT, Crawler, CrawlResponse, join_url, normalize_url
from agent_core.retrieval.connectors.website.frontier import Frontier, extension
from agent_core.retrieval.connectors.website.page_comparison import (
    NEEDS_LOGIN,
    SAME_PAGE,
    PageComparison,
    PageResult,
    PageState,
)
from agent_core.retrieval.connectors.website.page_summary import NoticeKind, PageSummary, notice_at, summarize
from agent_core.retrieval.connectors.website.public_internet import PublicTransport
from agent_core.retrieval.types import Collection

MOST_FAILURES = 5  # in a row, after which the site counts as down unless a page that worked still does
GRACE_DAYS = 3  # for a site that answers but has none of its pages, which may be a bad deployment or its end
_HELD_PAGES = 20  # a page is held back until this many more are read, since they may show it to be a notice
_REDIRECTS = "It redirects to"
_NOTICES: dict[NoticeKind, tuple[PageState, str]] = {
    "login": (PageState.LOCKED, NEEDS_LOGIN),
    "outage": (PageState.FAILED, "It shows a maintenance or error page."),
    "missing": (PageState.MISSING, "It says that the page was not found."),
    "scripts": (PageState.EXCLUDED, "It needs JavaScript, which Footnote does not run."),
}


async def website_documents(
    collection: Collection, known: Iterable[str], contact: str | None
) -> AsyncGenerator[FetchedDocument]:
    async with await _client(contact, collection.from_chat) as client:
        crawl = _Crawl(Crawler(client, collection.origin), collection, known)
        async with aclosing(crawl.documents()) as documents:
            async for document in documents:
                yield document


@threaded(1)
def _client(contact: str | None, is_public_only: bool) -> httpx.AsyncClient:
    agent = " ".join(f"{AGENT}/{version('footnote-bot')} ({contact or 'research assistant bot'})".split())
    headers = {b"User-Agent": agent.encode(), b"Accept-Encoding": b"gzip"}
    return httpx.AsyncClient(headers=headers, timeout=20, transport=PublicTransport() if is_public_only else None)


class _Crawl:
    def __init__(self, crawler: Crawler, collection: Collection, known: Iterable[str]) -> None:
        self._crawler, self._collection = crawler, collection
        self._start = normalize_url(collection.origin)
        self._known = frozenset(name for name in known if name.startswith(("http://", "https://")))
        self._frontier = Frontier(crawler, self._start)
        self._overdue = bool(collection.failure) and 0 < collection.synced_at < time.time() - GRACE_DAYS * 86400
        self._comparison = PageComparison(self._known, overdue=self._overdue)
        self._held: deque[tuple[PageResult, FetchedDocument | None]] = deque()
        self._missing: list[PageResult] = []  # these are dropped last, once it is sure that the site is up
        self._delivered: set[bytes] = set()  # the digest of each document
        self._reported: set[str] = set()
        self._canonical = CanonicalPages(self._known)
        self._modified_at: dict[bytes, float] = {}  # by digest, since one page may have several addresses
        self._timestamps = Timestamps()

    async def documents(self) -> AsyncGenerator[FetchedDocument]:
        await self._frontier.plan()
        for url in await self._frontier.forbidden(self._known):
            yield FetchedDocument(url, withdrawn=True)
        await self._probe_missing_page()
        outage = None
        try:
            async with aclosing(self._visits()) as visits:
                async for held in visits:
                    self._held.append(held)
                    for fetched in self._release(keeping=_HELD_PAGES):
                        yield fetched
            worth_checking = self._known or self._comparison.last_two_are_alike()
            if worth_checking and self._comparison.having(PageState.DOCUMENT) and not await self._is_still_up():
                raise OriginDown("It began to fail while it was being read.")
        except OriginDown as error:
            outage = error
        self._detect_placeholder_site()
        for fetched in self._release(keeping=0):
            yield fetched
        if outage or not self._delivered:
            raise await self._failure(outage)
        for fetched in self._last_reports():
            yield fetched
        self._check_listing_was_whole()

    async def _visits(self) -> AsyncGenerator[tuple[PageResult, FetchedDocument | None]]:
        """Every page that is listed or linked, and then the known ones that a fault may have hidden."""
        failures, most = 0, self._collection.most_pages
        while len(self._comparison.results) < most and (url := self._frontier.next()):
            result, document = await self._visit(url, following=True)
            yield result, document
            failures = await self._count_failures(result, failures)
        in_doubt = self._is_listing_in_doubt()
        if not in_doubt and self._comparison.distinct_known_pages() > 1:
            return
        room = most - len(self._comparison.having(PageState.DOCUMENT))
        for url in await self._frontier.unvisited(self._known):
            if room <= 0:
                return
            result, document = await self._visit(url, following=False)
            if document and not in_doubt:  # it is no longer linked, and was visited only to see that the site is up
                result, document = replace(result, state=PageState.EXCLUDED), None
            yield result, document
            if document:
                room -= 1
            failures = await self._count_failures(result, failures)

    def _is_listing_in_doubt(self) -> bool:
        """Whether a known page that was not met may only have been hidden by a fault, or by a page that is locked."""
        comparison = self._comparison
        return (
            self._frontier.in_doubt
            or bool(comparison.having(PageState.FAILED))
            or any(
                each.asked in self._known or each.asked == self._start for each in comparison.having(PageState.LOCKED)
            )
            or not comparison.having(PageState.DOCUMENT)
            or (len(comparison.results) == 1 and len(self._known) > 2)
        )

    async def _count_failures(self, result: PageResult, before: int) -> int:
        """How many pages in a row have now failed, or only repeated the one before. Raises `OriginDown`."""
        result = self._comparison.judged(result)
        repeated = result.state is PageState.DOCUMENT and self._comparison.last_two_are_alike()
        if result.state is not PageState.FAILED and not repeated:
            return 0
        if before + 1 < MOST_FAILURES:
            return before + 1
        if not await self._is_still_up():
            problem = result.problem or SAME_PAGE
            raise OriginDown(f"{MOST_FAILURES} pages in a row failed, the last being {result.asked}. {problem}")
        return 0

    async def _is_still_up(self) -> bool:
        """Whether the first page that gave a document still gives one, and not what some other address gave."""
        results = self._comparison.results
        if not (first := next(iter(self._comparison.having(PageState.DOCUMENT)), None)):
            return False
        again, _ = await self._fetch(first.asked)
        if again.state is not PageState.DOCUMENT or not (again.summary and first.summary):
            return False
        fuzzy_digest = again.summary.fuzzy_digest
        if fuzzy_digest != first.summary.fuzzy_digest and any(
            r.summary and r.summary.fuzzy_digest == fuzzy_digest for r in results
        ):
            self._comparison.notices.add(fuzzy_digest)
            return False
        return True

    async def _probe_missing_page(self) -> None:
        folder = self._frontier.folder
        self._comparison.front_pages = {self._start, folder, join_url(folder, "index.html")}
        if self._crawler.may_visit(url := join_url(folder, f"no-such-page-{secrets.randbelow(10**9):09}")):
            self._comparison.probe, _ = await self._fetch(url)

    def _detect_placeholder_site(self) -> None:
        """Mark the site's only page as a notice if it is short, and is also served for an address that cannot exist."""
        summaries = {each.summary.fuzzy_digest: each.summary for each in self._comparison.results if each.summary}
        probe = self._comparison.probe
        if len(summaries) == 1 and probe and probe.url == probe.asked:
            [only] = summaries.values()
            if only.short and self._comparison.is_like_probe(only):
                self._comparison.notices.add(only.fuzzy_digest)

    async def _visit(self, url: str, *, following: bool) -> tuple[PageResult, FetchedDocument | None]:
        result, visit = await self._fetch(url)
        self._comparison.add(result)
        self._canonical.add(result)
        self._frontier.visited(url, result.url)
        if following and result.summary and not self._comparison.is_not_found_page(result):
            await self._frontier.follow(result.summary.links, visit.data)
        if result.state is not PageState.DOCUMENT or not (summary := result.summary):
            return result, None
        if following and summary.canonical:  # so that it is known by the time that this page is released
            await self._frontier.visit_next(summary.canonical)
        if visit.modified_at and summary.digest not in self._modified_at:
            self._modified_at[summary.digest] = visit.modified_at
            self._timestamps.add(visit.modified_at)
        total = min(len(self._comparison.results) + len(self._frontier), self._collection.most_pages)
        return result, FetchedDocument(visit.url, visit.url, visit.data, _file_name(visit), total=total)

    async def _fetch(self, url: str) -> tuple[PageResult, CrawlResponse]:
        visit = await self._crawler.get(url, self._frontier.is_wanted)
        try:
            summary = await parsers.run(SECONDS, summarize, url, visit) if visit.data else None
        except Overrun as overrun:
            return PageResult(url, visit.url, PageState.FAILED, f"Reading it {overrun}."), visit
        if target := visit.leads_to or (summary.leads_to if summary and not visit.problem else ""):
            state, problem = await self._state_of_redirect(url, target)
        else:
            state, problem = _state_of(url, visit, summary)
        is_page = (
            summary and not (visit.problem or summary.notice) and state not in (PageState.LOCKED, PageState.FAILED)
        )
        summary = summary if is_page else None
        return PageResult(url, visit.url, state, problem, visit.status, summary, visit.temporary), visit

    async def _state_of_redirect(self, asked: str, target: str) -> tuple[PageState, str]:
        """Classify a redirect that was not followed, because it leaves the collection or is a meta refresh."""
        said = f"{_REDIRECTS} {target.partition('?')[0]}."
        if self._crawler.may_visit(target) and self._frontier.is_wanted(target):
            return PageState.MISSING, said
        notice = notice_at(target)
        if not notice and self._crawler.may_visit(target) and (asked == self._start or asked in self._known):
            notice = await self._notice_shown_at(asked, target)
        if notice:
            state, problem = _NOTICES[notice]
            return state, f"{problem} {said}"
        return PageState.MISSING, f"{said} If the pages are there, add that address."

    async def _notice_shown_at(self, asked: str, target: str) -> NoticeKind | None:
        visit = await self._crawler.get(target)
        try:
            summary = await parsers.run(SECONDS, summarize, asked, visit) if visit.data else None
        except Overrun:
            return "outage"
        if visit.leads_to:
            return notice_at(visit.leads_to)
        state, _ = _state_of(asked, visit, summary)
        return "login" if state is PageState.LOCKED else "outage" if state is PageState.FAILED else None

    def _release(self, *, keeping: int) -> Iterator[FetchedDocument]:
        """Judge and yield the oldest held pages, until at most `keeping` are left and their size is within bounds."""
        while len(self._held) > keeping or sum(len(each.data) for _, each in self._held if each) > 2 * LARGEST_FILE:
            result, document = self._held.popleft()
            result = self._comparison.judged(result)
            if result.state is PageState.MISSING:
                self._missing.append(result)
                continue
            is_document = result.state is PageState.DOCUMENT
            is_document &= not self._canonical.is_superseded(result, self._comparison.front_pages)
            if is_document and document and result.summary and result.summary.digest not in self._delivered:
                self._delivered.add(result.summary.digest)
                self._reported.add(document.name)
                yield replace(document, date=self._date_of(result, result.summary))
            yield from self._reports(result)

    def _date_of(self, result: PageResult, summary: PageSummary) -> date | None:
        """The sitemap's date, or else the server's. Only other pages' times can show that to be no deployment's."""
        if listed := self._frontier.dates.get(result.url) or self._frontier.dates.get(result.asked):
            return listed
        modified_at = self._modified_at.get(summary.digest)
        return self._timestamps.date_of(modified_at) if modified_at and len(self._modified_at) > 1 else None

    def _reports(self, result: PageResult) -> Iterator[FetchedDocument]:
        """For an address that gave no document: keep or withdraw what was stored from it, and tell the operator why."""
        failed = result.state is PageState.FAILED
        by_wording = (result.state, result.problem) in _NOTICES.values()
        told = failed or by_wording or result.state is PageState.LOCKED or result.status == 413
        names = self._known & {result.asked, result.url}
        for name in sorted(names - self._reported):
            yield FetchedDocument(name, problem=result.problem if told else "", withdrawn=not failed)
        self._reported |= names
        if told and not names:  # under its bare address, the next sync would take it for a known document
            yield FetchedDocument(f"Unread page {result.asked}", problem=result.problem)

    def _last_reports(self) -> Iterator[FetchedDocument]:
        for result in self._missing:
            yield from self._reports(result)
        if unread := len(self._frontier):
            problem = f"The limit of {self._collection.most_pages:,} pages left at least {unread:,} unread."
            yield FetchedDocument("(the rest)", problem=f"{problem} Add it again with a higher --max-pages.")

    def _check_listing_was_whole(self) -> None:
        """Raise `OriginDown` if the crawl may have missed pages, so that they are not dropped as deleted."""
        if self._frontier.failure:
            raise OriginDown(self._frontier.failure)
        for result in self._comparison.having(PageState.FAILED):
            if result.problem == SAME_PAGE:
                raise OriginDown(f"{SAME_PAGE} One of them is {result.asked}.")
            if result.asked == self._start and self._known & {result.asked, result.url}:
                raise OriginDown(f"Its front page failed. {result.problem}")

    async def _failure(self, outage: OriginDown | None) -> OriginDown:
        """Why the crawl was cut short or gave no document, as `OriginClosed` if the site meant it."""
        comparison = self._comparison
        if failed := comparison.having(PageState.FAILED):
            return outage or OriginDown(failed[0].problem)
        if outage:
            return outage
        if refused := comparison.having(PageState.LOCKED) or comparison.having(PageState.EXCLUDED):
            return OriginClosed(refused[0].problem or "It holds no documents.")
        if not (missing := comparison.having(PageState.MISSING)):
            return OriginDown(self._frontier.failure or "Its sitemap lists no page of this site.")
        gone = self._overdue or await self._were_deleted(missing)
        return OriginClosed(missing[0].problem) if gone else OriginDown(missing[0].problem)

    async def _were_deleted(self, missing: list[PageResult]) -> bool:
        """When every page is missing: whether they were really deleted, as opposed to the server being broken."""
        if not self._known or any(each.problem.startswith(_REDIRECTS) for each in missing):
            return False
        if len(self._known) == 1 or all(each.status == 410 for each in missing if each.asked in self._known):
            return True
        if (home := join_url(self._start, "/")) == self._frontier.folder or not self._crawler.may_visit(home):
            return False
        result, _ = await self._fetch(home)
        return result.state is PageState.DOCUMENT


def _state_of(asked: str, visit: CrawlResponse, summary: PageSummary | None) -> tuple[PageState, str]:
    """Classify one response on its own. `noindex` is checked last, since maintenance pages often have it."""
    notice = summary.notice if summary else None
    sent_to_outage = visit.temporary and notice_at(visit.url) == "outage" and notice_at(asked) != "outage"
    if visit.headers.get("cf-mitigated") == "challenge":
        return PageState.FAILED, "It asks for proof that the visitor is a person."
    if notice == "outage" or sent_to_outage:
        return _NOTICES["outage"]
    if visit.status in (401, 402, 403, 451) and "Retry-After" not in visit.headers:
        return PageState.LOCKED, f"{visit.problem} It needs a login, or refuses Footnote."
    if visit.status in (404, 410):
        return PageState.MISSING, visit.problem
    if visit.problem:
        return PageState.EXCLUDED if visit.status == 413 else PageState.FAILED, visit.problem
    if notice:
        return _NOTICES[notice]
    if "html" in visit.media_type and not visit.data.strip():
        return PageState.FAILED, "It answered with an empty page."
    is_media = visit.media_type.startswith(("image/", "audio/", "video/", "font/"))
    if not summary or (is_media and extension(visit.url) not in PICTURES):
        return PageState.EXCLUDED, "It holds no text."
    return (PageState.DOCUMENT, "") if summary.indexed else (PageState.EXCLUDED, "It asks not to be indexed.")


def _file_name(visit: CrawlResponse) -> str:
    """A file name whose extension tells the document readers the response's type."""
    name = PurePosixPath(unquote(urlsplit(visit.url).path)).name or "index"
    if "html" in visit.media_type:
        return name if name.endswith((".html", ".htm")) else f"{name}.html"
    return name if extension(visit.url) else name + (mimetypes.guess_extension(visit.media_type) or "")
