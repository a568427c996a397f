"""What the two editions' stand-ins share: logins, faults, paging, search and restrictions."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

from aiohttp import web

from tests.standins.confluence.company import ANONYMOUS, Company

RESTRICTIONS = {"restrictions.read.restrictions.user", "restrictions.read.restrictions.group"}
CHANGED_AT = "2025-03-04T09:30:00.000Z"


@dataclass
class Fault:
    pattern: str  # for the path and the query
    status: int
    times: float
    body: str


class Server(Company):
    url = ""

    def __init__(self):
        super().__init__()
        self.token = "secret-token"
        self.token_lasts = float("inf")  # requests, after which it has expired
        self.page_size = 2  # the most rows in a reply, whatever the limit
        self.slow_above = float("inf")  # a search or a list of pages with a higher limit gets 504
        self.is_admin = True
        self.faults, self.requests, self.violations = [], [], []

    def fail(self, pattern, status, times=float("inf"), body="{}"):
        """Answer matching requests with this instead. 429 comes with Retry-After."""
        self.faults.append(Fault(pattern, status, times, body))

    def asked(self, pattern):
        return [each for each in self.requests if re.search(pattern, each)]

    def app(self):
        app = web.Application(middlewares=[self._front])
        app.add_routes(self.routes())
        return app

    def route(self, path, handler, *parameters, method="GET", anonymous=False, scope=""):
        async def handle(request):
            self.require(set(request.query) <= set(parameters), request)
            self.admit(request, anonymous, scope)
            reply = handler(request, **request.match_info) if method == "GET" else handler(await request.json())
            if isinstance(reply, dict):
                reply["_links"] = {"base": self.address.rsplit("/", 2)[0], **reply.get("_links", {})}
            return reply if isinstance(reply, web.Response) else web.json_response(reply)

        return web.route(method, path, handle)

    def require(self, condition, request):
        if not condition:
            self.violations.append(request.path_qs)
            raise web.HTTPBadRequest

    def is_logged_in(self, request):
        return request.headers.get("Authorization") == self.authorization and self.token_lasts >= 0

    def may_see_space(self, request, key):
        is_public = self.admits_anonymous and (
            ANONYMOUS in self.viewers or (self.roles or {}).get(ANONYMOUS) == "viewer"
        )
        return key == self.key and (self.is_logged_in(request) or is_public)

    @web.middleware
    async def _front(self, request, handler):
        asked = f"{request.path}?{'&'.join(map('='.join, request.query.items()))}"
        self.requests.append(asked)
        self.token_lasts -= 1
        for fault in self.faults:
            if fault.times > 0 and re.search(fault.pattern, asked):
                fault.times -= 1
                headers = {"Retry-After": "0.01"} if fault.status == 429 else {}
                return web.Response(status=fault.status, text=fault.body, headers=headers)
        if request.path.endswith(("/search", "/pages")) and int(request.query.get("limit", 25)) > self.slow_above:
            raise web.HTTPGatewayTimeout
        return await handler(request)

    def limit(self, request, most):
        self.require(1 <= (limit := int(request.query.get("limit", 25))) <= most, request)
        return min(limit, self.page_size)

    def expansions(self, request, *known):
        self.require((asked := set(filter(None, request.query.get("expand", "").split(",")))) <= set(known), request)
        return asked

    def by_offset(self, request, rows):
        """Its link counts the limit that was asked for, and not the lower one that was used."""
        start, limit = int(request.query.get("start", 0)), self.limit(request, 200)
        after = {**request.query, "start": start + int(request.query.get("limit", 25))}
        links = {"next": f"/rest/api/next?{urlencode(after)}"} if start + limit < len(rows) else {}
        return {**window(rows, start, limit), "_links": links}

    def seen(self, content_id, *types):
        """Drafts are their authors' alone."""
        content = self.contents.get(content_id)
        if not content or content.status in ("draft", "trashed") or (types and content.type not in types):
            raise web.HTTPNotFound
        return content

    def current(self, kind):
        return [each for each in self.contents.values() if (each.type, each.status) == (kind, "current")]

    def found(self, request):
        cql = re.fullmatch(
            r'space="([^"]+)" and type=(page|blogpost|attachment) order by created', request.query["cql"]
        )
        self.require(cql, request)
        rows = [each for each in self.current(cql[2]) if each.indexed_in == cql[1]]
        return self.contents_json(request, rows if self.may_see_space(request, cql[1]) else [])

    def contents_json(self, request, contents):
        expand = self.expansions(request, "version", "space", "ancestors", "container", *RESTRICTIONS)
        return [self.content_json(each, expand) for each in contents]

    def content_json(self, content, expand):
        found = {"id": content.id, "type": content.type, "status": content.status, "title": content.title}
        found["_links"] = {"webui": self.link(content)}
        if content.type == "attachment":
            found["extensions"] = {"fileSize": len(content.body)}
            found["_links"]["download"] = f"/download/attachments/{content.parent.id}/{content.id}?version=1&api=v2"
        if expand >= RESTRICTIONS:
            found["restrictions"] = {"read": self.restriction_json(content, 0, self.page_size)}
        expansions = {
            "version": {"number": content.version, "when": CHANGED_AT},
            "space": {"key": content.space},
            "ancestors": [{"id": each.id, "type": each.type, "title": each.title} for each in content.ancestors],
            "container": {"id": content.parent.id if content.parent else 98304},
        }
        return found | {name: value for name, value in expansions.items() if name in expand}

    def restriction(self, request, id):
        self.require(len(self.expansions(request, "restrictions.user", "restrictions.group")) == 2, request)
        return self.restriction_json(self.seen(id), int(request.query.get("start", 0)), self.limit(request, 200))

    def restriction_json(self, content, start, limit):
        names = sorted(content.restricted_to)
        users = [self.user_json(self.people[name]) for name in names if name in self.people]
        groups = [self.group_json(name) for name in names if name not in self.people]
        lists = {"user": window(users, start, limit), "group": window(groups, start, limit)}
        return {"operation": "read", "restrictions": lists}

    def current_user(self, request):
        return {"type": "known" if self.is_logged_in(request) else "anonymous", "displayName": "Footnote"}

    def person_with(self, **details):
        [(field, value)] = details.items()
        for person in self.people.values():
            if getattr(person, field) == value:
                return person
        raise web.HTTPNotFound


def window(rows, start, limit):
    results = rows[start : start + limit]
    return {"results": results, "start": start, "limit": limit, "size": len(results)}
