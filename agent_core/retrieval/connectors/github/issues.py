"""Reads a repository's issues through the REST API, which needs no token if they are public.

Editing a comment need not change its issue's `updated_at`. So each sync also asks which comments changed since the last
one, and an issue's version ends with the time of the latest such change. A deleted comment shows in the issue's count.
"""

from collections.abc import AsyncGenerator, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial

from pydantic import AwareDatetime

from agent_core.retrieval.connectors.api import Malformed, Refused
from agent_core.retrieval.connectors.base import DownloadFailed, FetchedDocument, OriginClosed
from agent_core.retrieval.connectors.github.client import GitHubApi, Row
from agent_core.retrieval.connectors.github.markdown import (
    DELETED_ACCOUNT,
    Opening,
    Post,
    digest_of,
    state_of,
    thread_markdown,
)
from agent_core.retrieval.connectors.github.repository import CLOSED, Account, Repository

_BOOKMARK = "comments since"
_LAG = timedelta(minutes=1)  # a change may take so long to be listed
_BEFORE_GITHUB = "2000-01-01T00:00:00Z"
_LATEST_FIRST = {"sort": "updated", "direction": "desc"}


class _Label(Row):
    name: str = ""


class _Post(Row):
    html_url: str
    user: Account | None
    body: str | None = None
    created_at: AwareDatetime
    updated_at: AwareDatetime

    @property
    def author(self) -> str:
        return self.user.login if self.user else DELETED_ACCOUNT


class _Issue(_Post):
    number: int
    url: str
    title: str
    state: str
    state_reason: str | None = None
    labels: list[_Label | str]
    comments: int
    pull_request: Row | None = None


class _Comment(_Post):
    issue_url: str
    minimized: Row | bool | None = None


class Issues:
    def __init__(self, api: GitHubApi, repository: Repository) -> None:
        self._api, self._repository = api, repository
        self._listed: dict[str, _Issue] = {}
        self._is_listed = False

    async def names(self) -> AsyncGenerator[str]:
        """Oldest first, so that neither an edit nor a new issue moves another one to an earlier page."""
        pages = self._api.pages(
            list[_Issue], f"{self._repository.path}/issues", state="all", sort="created", direction="asc"
        )
        try:
            async for page in pages:
                for issue in page:
                    if not issue.pull_request:
                        self._listed[name := self._repository.document_name(issue.number)] = issue
                        yield name
        except Refused as refusal:
            if refusal.status not in CLOSED:
                raise
            raise OriginClosed(
                f"GitHub does not show the issues of {self._repository.full_name} (HTTP {refusal.status}). "
                "Check that they are turned on, and that a fine-grained GITHUB_TOKEN has read access to Issues."
            ) from None
        self._is_listed = True

    async def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        if not self._is_listed:
            await self._list()
        if known.keys() - self._listed.keys() - {_BOOKMARK}:
            await self._list()  # where pages are numbered, a deletion during the listing makes it skip another issue
        try:
            since = known.get(_BOOKMARK) or _bookmark_after(await self._latest_comment(), _BEFORE_GITHUB)
            changed = await self._api.rows(list[_Comment], self._comments_path, **_LATEST_FIRST, since=since)
        except (Refused, Malformed) as error:
            if isinstance(error, Refused) and error.status not in (404, 422):
                raise
            # There are too many to list, or the server has no such list. Any comment may have changed.
            for issue in self._listed.values():
                yield self._document(issue, "" if issue.comments else self._version(issue, ""))
            return
        yield FetchedDocument(_BOOKMARK, version=since, bookmark=True)  # in case this first sync is cut short
        changed_at = {each.issue_url.rpartition("/")[2]: _stamp(each.updated_at) for each in reversed(changed)}
        for name, issue in self._listed.items():
            latest = changed_at.get(str(issue.number)) or known.get(name, "").partition(" ")[2]
            yield self._document(issue, self._version(issue, latest))
        yield FetchedDocument(_BOOKMARK, version=_bookmark_after(changed, since), bookmark=True)

    async def _list(self) -> None:
        async for _ in self.names():
            pass

    @property
    def _comments_path(self) -> str:
        return f"{self._repository.path}/issues/comments"

    async def _latest_comment(self) -> list[_Comment]:
        return await self._api.get(list[_Comment], self._comments_path, **_LATEST_FIRST, per_page=1)

    def _version(self, issue: _Issue, comment_changed_at: str) -> str:
        return f"{digest_of(issue.model_dump_json())} {comment_changed_at}".strip()

    def _document(self, issue: _Issue, version: str) -> FetchedDocument:
        return FetchedDocument(
            self._repository.document_name(issue.number),
            issue.html_url,
            read_as="issue.md",
            title=issue.title,
            date=issue.updated_at.date(),
            total=len(self._listed),
            version=version,
            download=partial(self._download, issue),
        )

    async def _download(self, issue: _Issue) -> bytes:
        comments = await self._comments(issue) if issue.comments else []
        summary = f"Issue #{issue.number}, {state_of(issue.state == 'closed', issue.state_reason)}"
        labels = [label if isinstance(label, str) else label.name for label in issue.labels]
        opening = Opening(issue.title, summary, labels, issue.author, issue.created_at, issue.body or "")
        shown = [each for each in comments if not each.minimized]
        posts = [Post("Comment", each.author, each.created_at, each.html_url, each.body or "") for each in shown]
        return await thread_markdown(opening, posts)

    async def _comments(self, issue: _Issue) -> list[_Comment]:
        try:
            comments = await self._api.rows(list[_Comment], f"{self._repository.path}/issues/{issue.number}/comments")
        except (Refused, Malformed) as error:
            is_gone = isinstance(error, Refused) and error.status in CLOSED
            raise DownloadFailed(f"Its comments could not be read. {error}", withdrawn=is_gone) from None
        if any(each.issue_url != issue.url for each in comments):  # a redirect led to a repository with other readers
            raise DownloadFailed("It was moved while it was being read.", withdrawn=True)
        return comments


def _bookmark_after(comments: list[_Comment], since: str) -> str:
    """From when the next sync asks for changes. It goes by GitHub's clock, and looks again at the last minute."""
    if not comments:
        return since
    latest = max(each.updated_at for each in comments)
    return _stamp(min(latest + timedelta(seconds=1), datetime.now(UTC) - _LAG))


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
