"""Confluence Data Center, under the context path /confluence."""

from urllib.parse import quote_plus

from aiohttp import web

from tests.standins.confluence.company import ANONYMOUS
from tests.standins.confluence.server import Server


class DataCenter(Server):
    def __init__(self):
        super().__init__()
        self.version = (9, 2)
        self.websudo = False  # it blocks JSON-RPC

    @property
    def address(self):
        return f"{self.url}/confluence/display/ENG"

    @property
    def settings(self):
        return {"confluence_url": f"{self.url}/confluence", "confluence_api_token": self.token}

    @property
    def authorization(self):
        return f"Bearer {self.token}"

    def routes(self):
        route, at, listing = self.route, "/confluence/rest/api", ("expand", "start", "limit")
        yield route(f"{at}/user/current", self.current_user, anonymous=True)
        yield route(f"{at}/user", self._user, "key", "username", "expand")
        yield route(at + "/space/{key}", self._space, anonymous=True)
        yield route(at + "/space/{key}/permissions", self._permissions)
        yield route(at + "/space/{key}/permissions/{only:anonymous}", self._permissions)
        yield route(f"{at}/content", self._contents, "spaceKey", "type", *listing, anonymous=True)
        yield route(f"{at}/content/search", self._search, "cql", *listing, anonymous=True)
        yield route(at + "/content/{id}", self._page, "expand")
        yield route(at + "/content/{id}/restriction/byOperation/read", self.restriction, *listing)
        yield route(at + "/group/{name}/member", self._members, *listing)
        yield route("/confluence/rest/mobile/1.0/profile/{name}", self._profile)
        yield route("/confluence/download/attachments/{page}/{id}", self._download, "version", "api")
        yield route("/confluence/rpc/json-rpc/confluenceservice-v2", self._rpc, method="POST")

    def admit(self, request, anonymous, scope):
        """A bad token is not refused. The request is served as an anonymous one."""
        if not (anonymous or self.is_logged_in(request)):
            raise web.HTTPNotFound

    def link(self, content):
        return f"/display/{self.key}/{quote_plus(content.title)}"

    def user_json(self, person, expand=()):
        found = {"type": "known", "username": person.name, "userKey": person.id, "displayName": person.name.title()}
        return found | ({"status": "current" if person.active else "deactivated"} if "status" in expand else {})

    def group_json(self, name):
        return {"type": "group", "name": name}

    def _user(self, request):
        query = request.query
        person = self.person_with(id=query["key"]) if "key" in query else self.person_with(name=query["username"])
        return self.user_json(person, self.expansions(request, "status"))

    def _profile(self, request, name):
        person = self.person_with(name=name)
        return {"userName": name, "fullName": name.title()} | ({} if person.hides_email else {"email": person.email})

    def _space(self, request, key):
        if not self.may_see_space(request, key):
            raise web.HTTPNotFound
        return {"id": 98304, "key": key, "name": "Engineering"}

    def _permissions(self, request, key, only=None):
        if self.version < (9, 1):
            raise web.HTTPNotFound
        if not self.is_admin:
            raise web.HTTPInternalServerError  # and not 403
        granted = [(name, "read", "space") for name in self.viewers] + [
            (name, "create", "page") for name in self.editors
        ]
        return [
            {"operation": {"operationKey": operation, "targetType": target}, "spaceKey": key, **self._subject(name)}
            for name, operation, target in sorted(granted)
            if (name == ANONYMOUS) == bool(only)
        ]

    def _subject(self, name):
        if name in self.people:
            return {"subject": {"type": "user", "userKey": self.people[name].id}}
        return {} if name == ANONYMOUS else {"subject": self.group_json(name)}

    def _rpc(self, call):
        if self.websudo or (call["method"], call["params"]) != ("getSpacePermissionSets", [self.key]):
            return {"jsonrpc": "2.0", "id": call["id"], "error": {"code": 500, "message": "Not permitted"}}
        sets = [
            {"type": kind, "spacePermissions": [self._rpc_grant(name) for name in sorted(names)]}
            for kind, names in (("VIEWSPACE", self.viewers), ("EDITSPACE", self.editors))
        ]
        return {"jsonrpc": "2.0", "id": call["id"], "result": sets}

    def _rpc_grant(self, name):
        is_group = name not in (*self.people, ANONYMOUS)
        return {"userName": name if name in self.people else None, "groupName": name if is_group else None}

    def _contents(self, request):
        rows = self.current(request.query["type"]) if self.may_see_space(request, request.query["spaceKey"]) else []
        return self.by_offset(request, self.contents_json(request, [each for each in rows if each.space == "ENG"]))

    def _search(self, request):
        return self.by_offset(request, self.found(request))

    def _page(self, request, id):
        self.require(self.expansions(request, "body.storage"), request)
        page = self.seen(id, "page", "blogpost")
        return self.content_json(page, set()) | {"body": {"storage": {"value": page.body}}}

    def _members(self, request, name):
        if name not in self.groups or "/" in name:
            raise web.HTTPNotFound
        expand = self.expansions(request, "status")
        return self.by_offset(request, [self.user_json(each, expand) for each in self.members(name)])

    def _download(self, request, page, id):
        return web.Response(body=self.seen(id, "attachment").body)
