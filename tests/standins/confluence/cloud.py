"""Confluence Cloud, at its own host and behind the gateway for tokens with scopes."""

import base64
from functools import partial
from urllib.parse import urlencode

from aiohttp import web

from tests.standins.confluence.company import ANONYMOUS, LICENSED
from tests.standins.confluence.server import CHANGED_AT, Server

GATEWAY = "/ex/confluence/1b2c"
_LICENSED_GROUP = "confluence-users-acme"


class Cloud(Server):
    address = "https://acme.atlassian.net/wiki/spaces/ENG"
    email = "footnote@example.com"

    def __init__(self):
        super().__init__()
        self.scopes = None  # a set makes the token one with scopes, which works only at the gateway
        self.unlicensed = set()  # names of people whom only `permission/check` shows to be locked out

    @property
    def settings(self):
        url = self.url + (GATEWAY if self.scopes is not None else "")
        return {"confluence_url": url, "confluence_email": self.email, "confluence_api_token": self.token}

    @property
    def authorization(self):
        return "Basic " + base64.b64encode(f"{self.email}:{self.token}".encode()).decode()

    def routes(self):
        for prefix in ("/wiki", f"{GATEWAY}/wiki"):
            yield from self._version_2(f"{prefix}/api/v2")
            yield from self._version_1(f"{prefix}/rest/api")
        yield web.get("/media/{id}", self._media)

    def _version_2(self, at):
        route, paging = self.route, ("limit", "cursor")
        yield route(f"{at}/spaces", self._spaces, "keys", anonymous=True, scope="space")
        yield route(at + "/spaces/98304/{kind:page|blogpost}s", self._pages, "status", *paging, scope="page")
        yield route(f"{at}/spaces/98304/permissions", self._permissions, *paging, scope="space")
        yield route(f"{at}/spaces/98304/role-assignments", self._assignments, *paging, scope="space.permission")
        yield route(at + "/space-roles/{id}", self._role, scope="space.permission")
        yield route(at + "/{kind:page|blogpost}s/{id}", self._page, "body-format", scope="page")
        yield route(at + "/{kind}s/{id}/ancestors", self._ancestors, "limit", scope="content.metadata")

    def _version_1(self, at):
        details, paging = partial(self.route, scope="content-details"), ("start", "limit")
        yield details(f"{at}/user/current", self.current_user)
        yield details(f"{at}/user", self._user, "accountId")
        yield details(f"{at}/content/search", self._search, "cql", "expand", "cursor", "limit")
        yield details(at + "/content/{id}/restriction/byOperation/read", self.restriction, "expand", *paging)
        yield self.route(at + "/content/{id}/permission/check", self._check, method="POST", scope="content.permission")
        yield self.route(at + "/content/{page}/child/attachment/{id}/download", self._download, scope="attachment")
        yield self.route(f"{at}/group", self._groups, "accessType", *paging, scope="group")
        yield self.route(f"{at}/group/by-id", self._group, "id", scope="group")
        yield self.route(at + "/group/{id}/membersByGroupId", self._members, *paging, scope="group")

    def admit(self, request, anonymous, scope):
        """The gateway answers a bad credential with 401, and the site itself with 403."""
        if request.path.startswith(GATEWAY):
            if not self.is_logged_in(request) or f"read:{scope}:confluence" not in self.scopes:
                raise web.HTTPUnauthorized(text="Unauthorized; scope does not match")
        elif self.scopes is not None or not (self.is_logged_in(request) or (anonymous and self.admits_anonymous)):
            raise web.HTTPForbidden

    def link(self, content):
        return f"/spaces/{self.key}/pages/{content.id}"

    def user_json(self, person):
        return {
            "type": "known",
            "accountId": person.id,
            "accountType": "app" if person.bot else "atlassian",
            "accountStatus": "active" if person.active else "inactive",
            "email": "" if person.hides_email else person.email,
            "displayName": person.name.title(),
            "isExternalCollaborator": person.guest,
            "isGuest": person.guest,
        }

    def group_json(self, name):
        return {"type": "group", "name": name, "id": name.encode().hex()}

    def _by_cursor(self, request, rows):
        """The second page is empty, as when all of its rows are hidden from the caller."""
        cursor, limit = request.query.get("cursor", "0"), self.limit(request, 250)
        start = int(cursor.rstrip("+="))
        results = [] if cursor.endswith("+=") else rows[start : start + limit]
        if (end := start + len(results)) >= len(rows):
            return {"results": results, "_links": {}}
        query = {**request.query, "cursor": f"{end}+=" if cursor == "0" else end}
        link = f"{request.path.removeprefix(GATEWAY)}?{urlencode(query)}"
        return web.json_response(
            {"results": results, "_links": {"next": link}}, headers={"Link": f'<{link}>; rel="next"'}
        )

    def _spaces(self, request):
        return {"results": [{"id": "98304", "key": self.key}] * self.may_see_space(request, request.query["keys"])}

    def _pages(self, request, kind):
        self.require(request.query.get("status") == "current", request)
        return self._by_cursor(request, [self._page_json(each) for each in self.current(kind) if each.space == "ENG"])

    def _page_json(self, page):
        found = {"id": page.id, "status": page.status, "title": page.title, "_links": {"webui": self.link(page)}}
        if page.type == "page":
            found |= {"parentId": page.parent and page.parent.id, "parentType": page.parent and page.parent.type}
        return found | {"version": {"number": page.version, "createdAt": CHANGED_AT}, "body": {}}

    def _page(self, request, kind, id):
        self.require(request.query.get("body-format") == "storage", request)
        page = self.seen(id, kind)
        return self._page_json(page) | {"body": {"storage": {"value": page.body, "representation": "storage"}}}

    def _ancestors(self, request, kind, id):
        nearest = self.seen(id, kind).ancestors[-self.limit(request, 250) :]
        return {"results": [{"id": each.id, "type": each.type} for each in nearest]}

    def _principal(self, name):
        if name in (ANONYMOUS, LICENSED):
            return "access_class", name
        return ("user", self.people[name].id) if name in self.people else ("group", self.group_json(name)["id"])

    def _permissions(self, request):
        granted = [(name, "read", "space") for name in self.viewers] + [
            (name, "create", "page") for name in self.editors
        ]
        rows = [
            {
                "principal": dict(zip(("type", "id"), self._principal(name), strict=True)),
                "operation": {"key": key, "targetType": target},
            }
            for name, key, target in sorted(granted)
        ]
        return self._by_cursor(request, rows if self.is_admin else [])

    def _assignments(self, request):
        if self.roles is None:
            raise web.HTTPNotFound
        rows = [
            {"principal": {"principalType": kind.upper(), "principalId": id}, "roleId": role}
            for (kind, id), role in sorted((self._principal(name), role) for name, role in self.roles.items())
        ]
        return self._by_cursor(request, rows)

    def _role(self, request, id):
        return {"id": id, "spacePermissions": ["create/comment", *["read/space"] * (id == "viewer")]}

    def _user(self, request):
        return self.user_json(self.person_with(id=request.query["accountId"]))

    def _search(self, request):
        return self._by_cursor(request, self.found(request))

    def _check(self, question):
        if not self.is_admin:
            raise web.HTTPForbidden
        return {"hasPermission": self.person_with(id=question["subject"]["identifier"]).name not in self.unlicensed}

    def _download(self, request, page, id):
        """Files are served by another host."""
        self.require(self.seen(id, "attachment").parent.id == page, request)
        raise web.HTTPFound(f"{self.url.replace('127.0.0.1', 'localhost')}/media/{id}")

    async def _media(self, request):
        self.require("Authorization" not in request.headers, request)
        return web.Response(body=self.seen(request.match_info["id"]).body)

    def _groups(self, request):
        self.require(request.query.get("accessType") == "user", request)
        return self.by_offset(request, [self.group_json(_LICENSED_GROUP)])

    def _group_name(self, id):
        if (name := bytes.fromhex(id).decode()) not in (*self.groups, _LICENSED_GROUP):
            raise web.HTTPNotFound
        return name

    def _group(self, request):
        return self.group_json(self._group_name(request.query["id"]))

    def _members(self, request, id):
        name = self._group_name(id)
        members = self.people.values() if name == _LICENSED_GROUP else self.members(name)
        return self.by_offset(request, [*map(self.user_json, members)])
