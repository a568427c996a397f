"""Walks down from a collection's root to every page, database and row below it.

No one source lists them all. A page's blocks name its subpages, but are fetched only when it has been edited. Search
names new and moved ones too, but lags. Earlier syncs name whatever both have missed. So all three only give leads:
each lead is looked up afresh, and is read only if its own parent turns out to be in the collection.
"""

import datetime
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from agent_core.offload import threaded
from agent_core.retrieval.connectors.api import Refused
from agent_core.retrieval.connectors.base import DownloadFailed, FetchedDocument, OriginClosed, OriginDown
from agent_core.retrieval.connectors.notion.address import url_of
from agent_core.retrieval.connectors.notion.blocks import fetch_blocks
from agent_core.retrieval.connectors.notion.client import NotionApi, Unavailable, Unsupported
from agent_core.retrieval.connectors.notion.markup import blocks_html, document_html
from agent_core.retrieval.connectors.notion.objects import Database, DataSource, Page
from agent_core.retrieval.connectors.notion.outline import Outline, digest_of
from agent_core.retrieval.connectors.notion.text import text_of, value_of, words_of

_OUTLINE = "outline:"  # with a page's id, the name of its bookmark
_MOST_FAILURES = 5  # A sync goes on past a few broken pages, but more are an outage.
_blocks_html = threaded(1)(blocks_html)


@dataclass(frozen=True, slots=True)
class Node:
    """A page or database, without its blocks. It is small, since all the rows of a database wait in memory."""

    id: str
    parent: str  # a page, a database or a block
    title: str
    url: str
    edited: datetime.datetime
    lines: tuple[str, ...]  # a row's properties, or a database's description
    sources: tuple[str, ...] | None  # a database's data sources, and None for a page
    is_live: bool  # it is neither in the trash nor archived

    @classmethod
    def of(cls, entry: Page | Database) -> Self:
        if isinstance(entry, Database):
            title, lines = words_of(entry.title), [text_of(entry.description)]
            sources = tuple(source.id for source in entry.data_sources)
        else:
            title, sources = "".join(words_of(column.title) for column in entry.properties.values()), None
            values = ((name, value_of(column)) for name, column in sorted(entry.properties.items()))
            lines = [f"{name}: {value}" for name, value in values if value]
        url = entry.url if entry.url.startswith("https://") else url_of(entry.id)
        title, is_live = " ".join(title.split()) or "Untitled", not (entry.in_trash or entry.is_archived)
        return cls(entry.id, entry.parent.id, title, url, entry.last_edited_time, tuple(lines), sources, is_live)


async def find_root(api: NotionApi, id: str) -> Node:
    """Raises `OriginClosed`, with the fix, if the integration cannot read it."""
    try:
        root = Node.of(await api.page_or_database(id))
    except Unsupported:
        raise OriginClosed(
            "Notion gives no page or database at that address. If it is a linked view, add the original database."
        ) from None
    except Unavailable as refusal:
        raise OriginClosed(
            "The Notion integration lacks the capability Read content. Turn that on in the integration's settings."
            if refusal.status == 403
            else "The page is gone, or not shared with the Notion integration. "
            "Open it, choose Connections in its ••• menu, and add the integration."
        ) from None
    if not root.is_live:
        raise OriginClosed("The page is archived or in Notion's trash. Restore it, or remove the collection.")
    return root


class Walk:
    """One sync of one collection."""

    def __init__(self, api: NotionApi, known: Mapping[str, str], on_wait: Callable[[str], None]) -> None:
        self._api, self._known, self._on_wait = api, known, on_wait
        self._leads: dict[str, bool] = {}  # whether each is known to be a database
        self._searched = defaultdict[str, dict[str, bool]](dict)  # more leads, by the parent that search reports
        self._seen = set[str]()  # what has been looked up, or listed as a row
        self._paths: dict[str, tuple[str, ...]] = {}  # for each parent in the collection, its children's ancestors
        self._inside = deque[tuple[Node, tuple[str, ...]]]()  # what is still to be read, with its ancestors
        self._unplaced = defaultdict[str, list[Node]](list)  # by a parent that has not been met, and may never be
        self._total = 1
        self._failures: list[str] = []

    async def documents(self, root: str) -> AsyncGenerator[FetchedDocument]:
        self._inside.append((await find_root(self._api, root), ()))
        self._seen.add(root)
        await self._search()
        earlier = [name for name in self._known if not name.startswith(_OUTLINE)]
        while (self._inside or self._leads or earlier) and len(self._failures) < _MOST_FAILURES:
            if self._inside:
                for document in await self._read(*self._inside.popleft()):
                    yield document
            else:
                await self._follow(*(self._leads.popitem() if self._leads else (earlier.pop(), False)))
        if self._failures:
            raise OriginDown(self._failures[0])

    @contextmanager
    def _attempt(self, id: str) -> Iterator[None]:
        """Pass over what is gone or not shared. Any other refusal fails the sync, but only at its end."""
        try:
            yield
        except Unavailable:
            pass
        except Refused as refusal:
            self._failures.append(f"{url_of(id)} could not be read, so nothing is removed until it can. {refusal}")

    async def _search(self) -> None:
        self._on_wait("Asking Notion for new and moved pages")
        async for result in self._api.search():
            if result.object == "data_source" and result.parent.database_id:
                self._searched[result.database_parent.id][result.parent.database_id] = True
            elif result.object == "page" and not result.parent.database_id:  # a query lists the rows
                self._searched[result.parent.id][result.id] = False

    async def _follow(self, id: str, is_database: bool) -> None:
        if id not in self._seen:
            with self._attempt(id):
                self._place(Node.of(await (self._api.database(id) if is_database else self._api.page_or_database(id))))
            self._seen.add(id)

    def _place(self, node: Node) -> None:
        is_new = node.id not in self._seen
        self._seen.add(node.id)
        if is_new and node.is_live:
            self._unplaced[node.parent].append(node)
            if node.parent in self._paths:
                self._admit_children(node.parent)

    def _enter(self, parents: Iterable[str], path: tuple[str, ...]) -> None:
        """Note that a page and its blocks, or a database, are in the collection."""
        for parent in parents:
            self._paths[parent] = path
            self._leads |= self._searched.pop(parent, {})
            self._admit_children(parent)

    def _admit_children(self, parent: str) -> None:
        children = self._unplaced.pop(parent, [])
        self._inside += [(child, self._paths[parent]) for child in children]
        self._total += len(children)

    async def _read(self, node: Node, ancestors: tuple[str, ...]) -> list[FetchedDocument]:
        """A node's document and any bookmark. Its children join the queue."""
        path = (*ancestors, node.id)
        if node.sources is not None:
            self._enter([node.id], path)
            for source in node.sources:
                with self._attempt(node.id):
                    await self._list_rows(node.id, source)
            return [self._document(node, ancestors, body="")]
        with self._attempt(node.id):
            outline, body = await self._outline(node)
            self._leads |= dict.fromkeys(outline.pages, False) | dict.fromkeys(outline.databases, True)
            containers = outline.containers_in_use(self._searched) if body is None else outline.containers
            self._enter([node.id, *containers], path)
            bookmark = FetchedDocument(_OUTLINE + node.id, bookmark=True, version=str(outline))
            return [bookmark, self._document(node, ancestors, body, outline.digest)]
        return []

    async def _list_rows(self, database: str, source: str) -> None:
        self._on_wait("Listing the rows of a Notion database")
        async for row in self._api.rows(source):
            if isinstance(row, DataSource):
                self._leads |= {row.parent.id: True} if row.parent.id else {}
            elif row.parent.database_id in (database, None):
                self._place(Node.of(row))
            else:  # the source belongs to another database, and is only linked here
                return

    async def _outline(self, page: Node) -> tuple[Outline, str | None]:
        """The remembered outline if it still holds. Otherwise a new one, with the markup of the page's blocks."""
        edited_at, now = page.edited.timestamp(), self._api.now
        stored = Outline.parse(self._known.get(_OUTLINE + page.id, ""))
        if stored and stored.is_current(edited_at, now) and await self._still_holds(stored):
            return stored, None
        tree = await fetch_blocks(self._api, page.id)
        body = await _blocks_html(tree, page.id)
        return Outline.of(tree, body, edited_at, now), body

    async def _still_holds(self, outline: Outline) -> bool:
        """A toggle that is moved to another page takes its subpages along, and their own parent stays the same."""
        for id, parent in outline.containers_in_use(self._searched).items():
            try:
                block = await self._api.block(id)
            except Refused:
                return False
            if block.in_trash or block.parent.id != parent:
                return False
        return True

    def _document(self, node: Node, ancestors: tuple[str, ...], body: str | None, digest: str = "") -> FetchedDocument:
        async def download() -> bytes:
            return document_html(node.title, node.lines, await self._body(node.id) if body is None else body)

        return FetchedDocument(
            node.id,
            node.url,
            read_as="page.html",
            title=node.title,
            date=node.edited.date(),
            # Properties change without an edit, as when a formula is computed again or an option is renamed.
            version=digest_of(node.edited.isoformat(), digest, node.title, node.url, *node.lines),
            download=download,
            ancestors=ancestors,
            total=self._total + len(self._leads),
        )

    async def _body(self, page: str) -> str:
        """For a page whose outline is current but whose text is not stored, as after a kill between the two."""
        try:
            return await _blocks_html(await fetch_blocks(self._api, page), page)
        except Refused as refusal:
            raise DownloadFailed(str(refusal), withdrawn=isinstance(refusal, Unavailable)) from None
