"""A strict stand-in for the calls of Notion's API that read pages, written from its documentation and recordings.

    async with notion() as workspace:
        handbook = workspace.page("Handbook", "Everyone has 27 days of leave.", shared=True)
        workspace.page("VPN", "Use WireGuard.", parent=handbook)
        Settings(**workspace.settings), handbook.url

It has a clock of its own, which only `wait` moves. Adding, moving or trashing a page leaves every edit time alone,
which is the worst that the real service might do.
"""

import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from uuid import UUID, uuid4

from aiohttp import web

from tests.standins.loopback import serve
from tests.standins.openapi import Exchange

TOKEN = "ntn_standin0123456789"
_PAGING = {"page_size", "start_cursor"}
_CODES = {400: "validation_error", 401: "unauthorized", 403: "restricted_resource", 404: "object_not_found"}
_CODES |= {429: "rate_limited", 529: "service_overload"}


def span(text, href=None, **annotations):
    styles = dict.fromkeys(("bold", "italic", "strikethrough", "underline", "code"), False) | annotations
    written = {"content": text, "link": href and {"url": href}}
    return {"type": "text", "text": written, "annotations": styles, "plain_text": text, "href": href}


def mention(page):
    target = {"type": "page", "page": {"id": page.dashed}}
    return {"type": "mention", "mention": target, "plain_text": page.title, "href": page.url}


def rich(text):
    return [span(text)] if isinstance(text, str) else text


def column(kind, value, **more):
    """A property of a row."""
    return {"id": kind, "type": kind, kind: value, **more}


@dataclass(eq=False)
class Item:
    """A page, a database or a block."""

    type: str  # as a block
    parent: "Item | None" = field(repr=False)
    created: datetime
    edited: datetime
    title: str = ""
    content: dict = field(default_factory=dict)
    properties: dict = field(default_factory=dict)
    shared: bool | None = None  # with the integration. None: as its parent is.
    in_trash: bool = False
    is_archived: bool = False
    in_search: bool = True
    sources: dict = field(default_factory=dict, repr=False)  # of a database: the one that owns each, by its dashed id
    children: list = field(default_factory=list, repr=False)
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def dashed(self):
        return str(UUID(self.id))

    @property
    def url(self):
        slug = "".join(f"{word}-" for word in re.findall(r"[A-Za-z0-9]+", self.title))
        return f"https://app.notion.com/p/{slug}{self.id}"

    @property
    def is_block(self):
        return self.type not in ("child_page", "child_database")

    @property
    def is_visible(self):
        return next((each.shared for each in self.lineage() if each.shared is not None), False)

    @property
    def is_trashed(self):
        return any(each.in_trash for each in self.lineage())

    @property
    def source(self):
        """The id of a database's own data source."""
        return next((id for id, owner in self.sources.items() if owner is self), None)

    def lineage(self):
        """Itself, and everything above it."""
        item = self
        while item:
            yield item
            item = item.parent


class Refusal(Exception):
    def __init__(self, status, message="", code=""):
        self.status = status
        self.body = {"object": "error", "status": status, "message": message}
        self.body["code"] = code or _CODES.get(status, "internal_server_error")


class Workspace:
    def __init__(self):
        self.url, self.token = "", TOKEN
        self.now = datetime(2026, 7, 1, 9, 0, 10, tzinfo=UTC)
        self.items, self.log = {}, []
        self.batch, self.query_limit = 3, 10_000  # the most results in a reply, and of one query
        self.reads_content = self.reads_users = True
        self.throttles = []  # the statuses of the next replies
        self.overrides = {}  # a status or a body, for each request whose path and cursor match the pattern
        self._frozen_search = None

    @property
    def settings(self):
        return {"notion_url": self.url, "notion_token": TOKEN}

    # Building and changing a workspace

    def page(self, title, *paragraphs, parent=None, **options):
        """In a database, it is a row, and may have `properties`."""
        page = self._add("child_page", parent, title=title, **options)
        for text in paragraphs:
            self.block(page, "paragraph", text)
        return page

    def database(self, title, description="", parent=None, **options):
        database = self._add("child_database", parent, title=title, content={"description": description}, **options)
        database.sources[str(uuid4())] = database
        return database

    def linked_view(self, parent, database=None):
        """Notion mostly refuses to describe one. Given a database, it lists that one's source instead."""
        return self._add("child_database", parent, sources={database.source: database} if database else {})

    def block(self, parent, type, text=None, **content):
        if text is not None:
            content["rich_text"] = rich(text)
        block = self._add(type, parent, content=content)
        next(each for each in block.lineage() if not each.is_block).edited = self.now
        return block

    def edit(self, page, text):
        """Replace a page's paragraphs."""
        page.children = [each for each in page.children if each.type != "paragraph"]
        self.block(page, "paragraph", text)

    def move(self, item, parent):
        if item.parent:
            item.parent.children.remove(item)
        item.parent = parent
        parent.children.append(item)

    def wait(self, minutes=10):
        self.now += timedelta(minutes=minutes)

    def search_lags(self, lags=True):
        """From now on search reports the workspace as it is now, or else catches up."""
        self._frozen_search = self._searchable() if lags else None

    def downloads(self):
        """The ids of the pages and blocks whose content was asked for."""
        return {UUID(each.path.split("/")[3]).hex for each in self.log if each.path.endswith("/children")}

    def _add(self, type, parent, **fields):
        item = Item(type, parent, self.now, self.now, **fields)
        self.items[item.id] = item
        if parent:
            parent.children.append(item)
        return item

    # The API

    async def handle(self, request):
        body = await request.json() if request.can_read_body else None
        headers = {"Date": format_datetime(self.now, usegmt=True)}
        try:
            status, reply = 200, self._answer(request, body)
        except Refusal as refusal:
            status, reply = refusal.status, refusal.body
        if status in (429, 529):
            headers["Retry-After"] = "0.002"
        asked = (request.method, request.path, dict(request.query), dict(request.headers), body)
        self.log.append(Exchange(*asked, status, reply))
        return web.json_response(reply, status=status, headers=headers)

    def _answer(self, request, body):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise Refusal(401, "API token is invalid.")
        if request.headers.get("Notion-Version") != "2026-03-11":
            raise Refusal(400, code="missing_version")
        if self.throttles:
            raise Refusal(self.throttles.pop(0))
        given = {**request.query, **(body or {})}
        for pattern, override in self.overrides.items():
            if re.search(pattern, f"{request.path} {given.get('start_cursor', '')}"):
                if isinstance(override, int):
                    raise Refusal(override, f"start_cursor: {given.get('start_cursor')}")
                return override
        routes = {
            "GET /v1/pages/([^/]+)": (self._get_page, set()),
            "GET /v1/databases/([^/]+)": (self._get_database, set()),
            "GET /v1/blocks/([^/]+)": (lambda id: self._block(self._find(id)), set()),
            "GET /v1/blocks/([^/]+)/children": (self._children, _PAGING),
            "GET /v1/users": (self._users, _PAGING),
            "POST /v1/search": (self._search, {*_PAGING, "sort"}),
            "POST /v1/data_sources/([^/]+)/query": (self._query, {*_PAGING, "sorts", "filter"}),
        }
        for route, (handler, allowed) in routes.items():
            if found := re.fullmatch(route, f"{request.method} {request.path}"):
                misplaced = request.query if request.method == "POST" else body
                if misplaced or given.keys() - allowed or not 0 < int(given.get("page_size", 100)) <= 100:
                    raise Refusal(400, f"Not allowed: {json.dumps(given)}", "invalid_request")
                return handler(*found.groups(), **given)
        raise Refusal(400, "Invalid request URL.", "invalid_request_url")

    def _find(self, id):
        if not self.reads_content:
            raise Refusal(403, "Insufficient permissions for this endpoint.")
        if not (item := self.items.get(UUID(id).hex)) or not item.is_visible:
            raise Refusal(404, f"Could not find {id}.")
        return item

    def _get_page(self, id):
        if (item := self._find(id)).type != "child_page":
            raise Refusal(400, f"Provided ID {id} is not a page.")
        return self._page(item)

    def _get_database(self, id):
        if not (item := self._find(id)).sources:
            raise Refusal(400, f"{id} does not contain any data sources accessible by this API bot.")
        sources = [{"id": source, "name": owner.title} for source, owner in item.sources.items()]
        texts = {"title": rich(item.title), "description": rich(item.content.get("description", ""))}
        return self._common("database", item) | texts | {"data_sources": sources, "url": item.url}

    def _children(self, id, **paging):
        item = self._find(id)
        if item.content.get("withholds_children"):
            raise Refusal(400, "Block type ai_block is not supported via the API for your bot type.")
        if original := item.content.get("synced_from"):
            item = self._find(original["block_id"])
        return self._list([] if item.type == "child_database" else _listed(item), self._block, **paging)

    def _users(self, **paging):
        if not self.reads_users:
            raise Refusal(403, "Insufficient permissions for this endpoint.")
        return self._list([{"object": "user", "id": str(UUID(int=1)), "name": "Ann"}], dict, **paging)

    def _search(self, sort=None, **paging):
        return self._list(self._searchable() if self._frozen_search is None else self._frozen_search, dict, **paging)

    def _searchable(self):
        items = (each for each in self.items.values() if each.in_search and (each.type == "child_page" or each.source))
        return [self._page_or_source(each) for each in items if each.is_visible and not each.is_trashed]

    def _query(self, source, sorts=(), filter=None, **paging):
        owner = next((each.sources[source] for each in self.items.values() if source in each.sources), None)
        rows = [row for row in _listed(self._find(owner.id if owner else source)) if not row.is_archived]
        is_sorted = sorts == [{"timestamp": "created_time", "direction": "ascending"}]
        rows.sort(key=lambda row: (_minute(row.created), row.id) if is_sorted else row.id)
        if filter:
            start = datetime.fromisoformat(filter[filter["timestamp"]]["on_or_after"])
            rows = [row for row in rows if row.created >= start]
        reply = self._list(rows[: self.query_limit], self._page_or_source, **paging)
        if len(rows) > self.query_limit and not reply["has_more"]:
            reply["request_status"] = {"type": "incomplete", "incomplete_reason": "query_result_limit_reached"}
        return reply

    def _list(self, items, describe, page_size=100, start_cursor=None):
        """The second reply of a list is empty, but has more."""
        mark, _, start = (start_cursor or "at:0").partition(":")
        end = int(start) + (0 if mark == "empty" else min(int(page_size), self.batch))
        cursor = f"{'at' if start_cursor else 'empty'}:{end}" if end < len(items) else None
        results = [describe(each) for each in items[int(start) : end]]
        return {"object": "list", "results": results, "has_more": bool(cursor), "next_cursor": cursor}

    def _common(self, kind, item):
        times = {"created_time": _minute(item.created), "last_edited_time": _minute(item.edited)}
        return {"object": kind, "id": item.dashed, "parent": _parent(item), "in_trash": item.is_trashed, **times}

    def _page(self, item):
        properties = {"Name": column("title", rich(item.title)), **item.properties}
        return self._common("page", item) | {"properties": properties, "url": item.url, "is_archived": item.is_archived}

    def _page_or_source(self, item):
        if item.type == "child_page":
            return self._page(item)
        place = {"parent": {"type": "database_id", "database_id": item.dashed}, "database_parent": _parent(item)}
        return self._common("data_source", item) | place | {"id": item.source, "title": rich(item.title)}

    def _block(self, item):
        content = item.content if item.is_block else {"title": item.title}
        has_children = bool(_listed(item) or item.content.get("synced_from")) and item.type != "child_database"
        return self._common("block", item) | {"type": item.type, item.type: content, "has_children": has_children}


def _listed(item):
    return [each for each in item.children if not each.in_trash and each.shared is not False]


def _minute(time):
    return time.strftime("%Y-%m-%dT%H:%M:00.000Z")


def _parent(item):
    if not (parent := item.parent):
        return {"type": "workspace", "workspace": True}
    if parent.type == "child_database":
        return {"type": "data_source_id", "data_source_id": parent.source, "database_id": parent.dashed}
    kind = "block_id" if parent.is_block else "page_id"
    return {"type": kind, kind: parent.dashed}


@asynccontextmanager
async def notion():
    workspace, app = Workspace(), web.Application()
    app.router.add_route("*", "/{path:.*}", workspace.handle)
    async with serve(app) as workspace.url:
        yield workspace
