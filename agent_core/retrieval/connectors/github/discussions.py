"""Reads a repository's discussions through the GraphQL API.

Editing a comment need not change its discussion's `updatedAt`. So the listing gives the times of every comment and
reply, without their text, and a discussion's version is made from all of them.
"""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from functools import partial

from pydantic import AwareDatetime

from agent_core.retrieval.connectors.api import Malformed, Refused
from agent_core.retrieval.connectors.base import DownloadFailed, FetchedDocument
from agent_core.retrieval.connectors.github.client import Connection, GitHubApi, Node
from agent_core.retrieval.connectors.github.markdown import (
    DELETED_ACCOUNT,
    Opening,
    Post,
    digest_of,
    state_of,
    thread_markdown,
)
from agent_core.retrieval.connectors.github.repository import Repository

_PAGE = "pageInfo { hasNextPage endCursor }"
_OLDEST_FIRST = "orderBy: {field: CREATED_AT, direction: ASC}"  # so that an edit moves nothing between pages
_REPLY = """
fragment Reply on DiscussionComment {
  id url createdAt updatedAt lastEditedAt deletedAt isAnswer isMinimized author { login } body @include(if: $text)
}"""
_COMMENT = f"""
fragment Comment on DiscussionComment {{ ...Reply replies(first: 30) {{ nodes {{ ...Reply }} {_PAGE} }} }}{_REPLY}"""
# GitHub charges a query for each list that it might hold. With these sizes a page of the listing costs 6 points.
_DISCUSSION = f"""
fragment Discussion on Discussion {{
  id number title url createdAt updatedAt lastEditedAt closed stateReason author {{ login }} body @include(if: $text)
  category {{ name }} labels(first: 100) {{ nodes {{ name }} {_PAGE} }}
  comments(first: 20) {{ nodes {{ ...Comment }} {_PAGE} }}
}}{_COMMENT}"""
_NUMBERS = f"""
query Numbers($owner: String!, $name: String!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    discussions(first: 100, after: $after, {_OLDEST_FIRST}) {{ nodes {{ number }} {_PAGE} }}
  }}
}}"""
_LISTING = f"""
query Listing($owner: String!, $name: String!, $after: String, $text: Boolean!) {{
  repository(owner: $owner, name: $name) {{
    discussions(first: 25, after: $after, {_OLDEST_FIRST}) {{ totalCount nodes {{ ...Discussion }} {_PAGE} }}
  }}
}}{_DISCUSSION}"""
_ONE = f"""
query One($owner: String!, $name: String!, $number: Int!, $text: Boolean!) {{
  repository(owner: $owner, name: $name) {{ discussion(number: $number) {{ ...Discussion }} }}
}}{_DISCUSSION}"""
_COMMENTS = f"""
query Comments($owner: String!, $name: String!, $number: Int!, $after: String, $text: Boolean!) {{
  repository(owner: $owner, name: $name) {{
    discussion(number: $number) {{ comments(first: 100, after: $after) {{ nodes {{ ...Comment }} {_PAGE} }} }}
  }}
}}{_COMMENT}"""
_REPLIES = f"""
query Replies($id: ID!, $after: String, $text: Boolean!) {{
  node(id: $id) {{
    ... on DiscussionComment {{ replies(first: 100, after: $after) {{ nodes {{ ...Reply }} {_PAGE} }} }}
  }}
}}{_REPLY}"""


class _Author(Node):
    login: str


class _Named(Node):
    name: str


class _Numbered(Node):
    number: int


class _Post(Node):
    id: str
    url: str
    author: _Author | None
    body: str = ""
    created_at: AwareDatetime
    updated_at: AwareDatetime
    last_edited_at: AwareDatetime | None

    @property
    def login(self) -> str:
        return self.author.login if self.author else DELETED_ACCOUNT


class _Reply(_Post):
    deleted_at: AwareDatetime | None  # a deleted comment stays, without its text, while it has replies
    is_answer: bool
    is_minimized: bool


class _Comment(_Reply):
    replies: Connection[_Reply]


class _Discussion(_Post):
    number: int
    title: str
    closed: bool
    state_reason: str | None
    category: _Named
    labels: Connection[_Named] | None
    comments: Connection[_Comment]


_Thread = tuple[_Comment, list[_Reply]]  # a comment with all its replies


class Discussions:
    def __init__(self, api: GitHubApi, repository: Repository) -> None:
        self._api, self._repository = api, repository
        self._where = {"owner": repository.owner.login, "name": repository.name}

    async def names(self) -> AsyncGenerator[str]:
        """It has a query of its own, which costs a twentieth of the full listing."""
        pages = self._api.connection(Connection[_Numbered], _NUMBERS, "repository.discussions", **self._where)
        async for page in pages:
            for discussion in page.nodes:
                yield self._repository.document_name(discussion.number)

    async def documents(self, known: Mapping[str, str]) -> AsyncGenerator[FetchedDocument]:
        at = "repository.discussions"
        async for page in self._api.connection(Connection[_Discussion], _LISTING, at, text=False, **self._where):
            for discussion in page.nodes:
                threads = await self._threads(discussion, text=False)
                posts = [discussion, *(each for comment, replies in threads for each in (comment, *replies))]
                facts = (each.model_dump_json(exclude={"comments", "replies"}) for each in posts)
                yield FetchedDocument(
                    self._repository.document_name(discussion.number),
                    discussion.url,
                    read_as="discussion.md",
                    title=discussion.title,
                    date=discussion.updated_at.date(),
                    total=page.total_count,
                    version=digest_of(*facts),
                    download=partial(self._download, discussion.number),
                )

    async def _download(self, number: int) -> bytes:
        try:
            at = "repository.discussion"
            discussion = await self._api.query(_Discussion, _ONE, at, number=number, text=True, **self._where)
            threads = await self._threads(discussion, text=True)
        except (Refused, Malformed) as error:
            raise DownloadFailed(str(error)) from None
        state = state_of(discussion.closed, discussion.state_reason)
        summary = f"Discussion #{number} in {discussion.category.name}, {state}"
        labels = [label.name for label in discussion.labels.nodes] if discussion.labels else []
        opening = Opening(discussion.title, summary, labels, discussion.login, discussion.created_at, discussion.body)
        return await thread_markdown(opening, [*_posts(threads)])

    async def _threads(self, discussion: _Discussion, *, text: bool) -> list[_Thread]:
        """Fetch whatever comments and replies did not fit on their first pages."""
        where = {**self._where, "number": discussion.number}
        at = "repository.discussion.comments"
        comments = await self._api.whole(discussion.comments, _COMMENTS, at, text=text, **where)
        return [
            (each, await self._api.whole(each.replies, _REPLIES, "node.replies", id=each.id, text=text))
            for each in comments
        ]


def _posts(threads: Sequence[_Thread]) -> Iterator[Post]:
    """The accepted answer comes first, with its replies. It may itself be a reply."""
    posts = [(each, comment) for comment, replies in threads for each in (comment, *replies)]
    for each, parent in sorted(posts, key=lambda pair: (not pair[0].is_answer, not pair[1].is_answer)):
        if not (each.is_minimized or each.deleted_at):
            kind = "Accepted answer" if each.is_answer else "Comment" if each is parent else f"Reply to {parent.login}"
            yield Post(kind, each.login, each.created_at, each.url, each.body)
