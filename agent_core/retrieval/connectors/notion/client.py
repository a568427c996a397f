"""The calls that Footnote makes to Notion. All of them only read."""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from uuid import UUID

from pydantic import ValidationError

from agent_core.retrieval.connectors.api import Api, Malformed, Refused, Reply, retry_after
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.notion.objects import (
    Batch,
    Block,
    Database,
    DataSource,
    Error,
    Model,
    Page,
    SearchResult,
)
from agent_core.settings import Settings

M = TypeVar("M", bound=Model)

VERSION = "2026-03-11"
_PAGE_SIZE = 100  # the most that Notion allows
_UNEXPECTED = "Notion sent a reply that Footnote does not understand. Check FOOTNOTE_NOTION_URL, or update Footnote."


class Unavailable(Refused):
    """Notion itself says that the integration cannot have this, which a proxy's 403 or 404 would not show."""


class Unsupported(Unavailable):
    """It exists, but not for this call: a linked view of a database, an AI block, or a database asked for as a page."""


class NotionApi(Api):
    service = "Notion"
    credential_fix = "Set NOTION_TOKEN to the secret of an integration from https://www.notion.so/profile/integrations."
    interval = 1 / 3

    def __init__(self, settings: Settings, on_wait: Callable[[str], None] = lambda _: None) -> None:
        super().__init__(settings.notion_url, settings, on_wait)
        self._token = settings.notion_token
        self.now = time.time()  # by Notion's clock, as of its latest reply, since edit times are compared with it

    async def credentials(self) -> Mapping[str, str]:
        if not self._token:
            raise OriginDown(f"NOTION_TOKEN is missing or malformed. {self.credential_fix}")
        return {"Authorization": f"Bearer {self._token.get_secret_value()}", "Notion-Version": VERSION}

    def throttle_seconds(self, reply: Reply) -> float | None:
        return retry_after(reply) if reply.status in (429, 529) else None

    async def page_or_database(self, id: str) -> Page | Database:
        """An id does not show which of the two it names."""
        try:
            return await self._call(Page, f"/v1/pages/{UUID(id)}")
        except Unavailable:
            return await self.database(id)

    async def database(self, id: str) -> Database:
        return await self._call(Database, f"/v1/databases/{UUID(id)}")

    async def block(self, id: str) -> Block:
        return await self._call(Block, f"/v1/blocks/{UUID(id)}")

    async def children(self, id: str) -> AsyncIterator[Block]:
        async for batch in self._batches(Batch[Block], f"/v1/blocks/{UUID(id)}/children"):
            for block in batch.results:
                yield block

    async def search(self) -> AsyncIterator[SearchResult]:
        """What the integration can see, latest edit first. It lags behind changes, and may leave pages out."""
        query = {"sort": {"timestamp": "last_edited_time", "direction": "descending"}}
        async for batch in self._batches(Batch[SearchResult], "/v1/search", query):
            for result in batch.results:
                yield result

    async def rows(self, source: str) -> AsyncIterator[Page | DataSource]:
        """Every row of a data source, some of them twice.

        A query ends at 10,000 rows, so the next begins at the minute in which the last of them was created.
        """
        path = f"/v1/data_sources/{UUID(source)}/query"
        query: dict[str, Any] = {"sorts": [{"timestamp": "created_time", "direction": "ascending"}]}
        reached = ""
        while True:
            start, is_cut_short = reached, False
            async for batch in self._batches(Batch[Page | DataSource], path, query):
                is_cut_short |= bool(batch.request_status and batch.request_status.type == "incomplete")
                for row in batch.results:
                    reached = row.created_time.replace(second=0, microsecond=0).isoformat()
                    yield row
            if not is_cut_short:
                return
            if reached <= start:
                raise OriginDown(
                    "A database has more rows from a single minute than Notion will list. "
                    "Split it, or remove the integration from its connections."
                )
            query["filter"] = {"timestamp": "created_time", "created_time": {"on_or_after": reached}}

    async def may_read_users(self) -> bool:
        try:
            await self._call(Model, "/v1/users", {"page_size": 1})
        except Unavailable:
            return False
        return True

    async def _batches(
        self, model: type[Batch[M]], path: str, query: Mapping[str, Any] | None = None
    ) -> AsyncIterator[Batch[M]]:
        """A list with a `query` is posted, and takes its cursor in the body."""
        paging: dict[str, Any] = {"page_size": _PAGE_SIZE}
        cursors = set[str]()
        while True:
            try:
                if query is None:
                    batch = await self._call(model, path, paging)
                else:
                    batch = await self._call(model, path, method="POST", json={**query, **paging})
            except Unsupported as refusal:
                if cursors and b"cursor" in refusal.reply.body:  # It expired, so the rest is missing but not gone.
                    raise Refused(str(refusal), refusal.reply) from None
                raise
            yield batch
            if not batch.has_more:
                return
            if not batch.next_cursor or batch.next_cursor in cursors:
                raise Malformed(_UNEXPECTED)
            cursors.add(batch.next_cursor)
            paging["start_cursor"] = batch.next_cursor

    async def _call(self, model: type[M], path: str, params: Mapping[str, Any] | None = None, **options: Any) -> M:
        try:
            reply = await self.request(path, params, **options)
        except Refused as refusal:
            raise _explained(refusal) from None
        self.now = time.time()
        with suppress(ValueError):
            self.now = parsedate_to_datetime(reply.headers.get("Date", "")).timestamp()
        return reply.parsed(model, _UNEXPECTED)


def _explained(refusal: Refused) -> Refused:
    try:
        code = Error.model_validate_json(refusal.reply.body).code
    except ValidationError:
        return refusal
    if refusal.status in (403, 404, 410):
        return Unavailable(str(refusal), refusal.reply)
    return Unsupported(str(refusal), refusal.reply) if code == "validation_error" else refusal
