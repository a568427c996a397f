"""Calls GitHub's REST and GraphQL APIs, and turns their replies into typed values."""

import time
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Any, Generic, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from agent_core.retrieval.connectors.api import Api, Malformed, Refused, Reply, retry_after
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.github.address import GITHUB_COM, Address
from agent_core.settings import Settings

T = TypeVar("T")

PAGE_SIZE = 100  # the most that either API gives
UNSTATED_WAIT = 60.0  # seconds, which GitHub asks for if a rate limit names no time
_MALFORMED = "GitHub sent a reply that Footnote does not understand. Check FOOTNOTE_GITHUB_URL, if it is set."
_ENDLESS = "GitHub's pages of results do not come to an end. The next sync tries again."


class Row(BaseModel):
    """A part of a REST reply."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Node(Row):
    """A part of a GraphQL reply, whose names are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel)


class PageInfo(Node):
    has_next_page: bool
    end_cursor: str | None


class Connection(Node, Generic[T]):
    """One page of a GraphQL list."""

    nodes: list[T]
    page_info: PageInfo
    total_count: int = 0


class _Error(Node):
    type: str = ""
    message: str = ""
    path: list[str | int] | None = None


class _Result(Node):
    data: Any = None
    errors: list[_Error] | None = None


class GitHubApi(Api):
    service = "GitHub"
    credential_fix = "Set GITHUB_TOKEN to a token that has not expired, from Settings > Developer settings on GitHub."

    def __init__(self, address: Address, settings: Settings, on_wait: Callable[[str], None]) -> None:
        url = httpx.URL(settings.github_url.rstrip("/"))
        is_server = url.path.endswith("/api/v3") or url.netloc.decode() == address.host != GITHUB_COM
        root = str(url).removesuffix("/api/v3")
        super().__init__(f"{root}/api/v3" if is_server else root, settings, on_wait)
        self._graphql_url = f"{root}/api/graphql" if is_server else f"{root}/graphql"
        self._address, self._token = address, settings.github_token
        self._is_configured = address.is_served_by(settings.github_url)
        self.is_enterprise = is_server or address.host != GITHUB_COM
        self.has_token = self._token is not None

    async def credentials(self) -> Mapping[str, str]:
        if not self._is_configured:
            raise OriginDown(self._address.server_fix)
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        return headers | ({"Authorization": f"Bearer {self._token.get_secret_value()}"} if self._token else {})

    def throttle_seconds(self, reply: Reply) -> float | None:
        if not _is_throttled(reply):
            return None
        if "retry-after" in reply.headers:
            return retry_after(reply)
        reset = reply.headers.get("x-ratelimit-reset", "")
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(0, int(reset) + 1 - time.time())
        return UNSTATED_WAIT

    async def get(self, shape: type[T], path: str, **params: str | int) -> T:
        return (await self.request(path, params)).parsed(shape, _MALFORMED)

    async def pages(self, shape: type[list[T]], path: str, **params: str | int) -> AsyncGenerator[list[T]]:
        """Follow the Link header, since a large repository refuses page numbers. Only the first page is `Refused`."""
        reply, seen = await self.request(path, {**params, "per_page": PAGE_SIZE}), set[str]()
        while True:
            yield reply.parsed(shape, _MALFORMED)
            if not reply.next_url:
                return
            if reply.next_url in seen:
                raise Malformed(_ENDLESS)
            seen.add(reply.next_url)
            try:
                reply = await self.request(reply.next_url)
            except Refused as refusal:
                raise Malformed(str(refusal)) from None

    async def rows(self, shape: type[list[T]], path: str, **params: str | int) -> list[T]:
        return [row async for page in self.pages(shape, path, **params) for row in page]

    async def query(self, shape: type[T], query: str, at: str, **variables: object) -> T:
        """The part of a GraphQL reply at a path such as `repository.discussions`.

        Data that comes with errors may have gaps, so it is never used.
        """
        body = {"query": query, "variables": variables}
        result = (await self.request(self._graphql_url, method="POST", json=body)).parsed(_Result, _MALFORMED)
        if result.errors:
            raise _failure(result.errors)
        part = result.data
        for name in at.split("."):
            part = part.get(name) if isinstance(part, dict) else None
        try:
            return TypeAdapter(shape).validate_python(part)
        except ValidationError:
            raise Malformed(_MALFORMED) from None

    async def connection(
        self, shape: type[Connection[T]], query: str, at: str, after: str | None = None, /, **variables: object
    ) -> AsyncGenerator[Connection[T]]:
        """Each page of a GraphQL list. The query takes the cursor as `$after`."""
        seen = {None, after}
        while True:
            yield (page := await self.query(shape, query, at, after=after, **variables))
            if not page.page_info.has_next_page:
                return
            if (after := page.page_info.end_cursor) in seen:
                raise Malformed(_ENDLESS)
            seen.add(after)

    async def whole(self, first: Connection[T], query: str, at: str, **variables: object) -> list[T]:
        """All of a GraphQL list whose first page came inside another reply."""
        if not first.page_info.has_next_page:
            return first.nodes
        later = self.connection(type(first), query, at, first.page_info.end_cursor, **variables)
        return first.nodes + [node async for page in later for node in page.nodes]


def _failure(errors: list[_Error]) -> OriginDown:
    """GitHub's own messages are left out, since they may quote anything."""
    types = ", ".join(sorted({error.type for error in errors if error.type})) or "error"
    text = f"GitHub did not answer a query in full ({types})."
    refusals = [error for error in errors if error.type in ("FORBIDDEN", "INSUFFICIENT_SCOPES")]
    if not refusals:
        return Malformed(f"{text} The next sync tries again.")
    is_closed = any(error.path in (["repository"], ["repository", "discussions"]) for error in refusals)
    fix = "Give GITHUB_TOKEN the `repo` scope or, if it is fine-grained, read access to Discussions."
    return (OriginClosed if is_closed else Malformed)(f"{text} {fix}")


def _is_throttled(reply: Reply) -> bool:
    """A 403 may also be a refusal, and GraphQL reports its limit with the status 200."""
    if reply.status == 403:
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
        return is_spent or "retry-after" in reply.headers or b"rate limit" in reply.body.lower()
    if reply.status == 200 and b'"errors"' in reply.body:
        try:
            errors = _Result.model_validate_json(reply.body).errors or ()
        except ValidationError:
            return False
        return any(each.type.startswith("RATE_LIMIT") or "rate limit" in each.message.lower() for each in errors)
    return reply.status == 429
