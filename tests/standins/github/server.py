"""The stand-in's HTTP side: authentication, routes, pages, faults and the log."""

import re
import time
from contextlib import asynccontextmanager

from aiohttp import web

from tests.standins.github import rest
from tests.standins.github.graph import Graph
from tests.standins.github.world import Clock, Organisation, Repository, User
from tests.standins.loopback import serve
from tests.standins.openapi import Exchange

_ROUTE = re.compile(r"/(?:repos/(?P<name>[^/]+/[^/]+)|repositories/(?P<id>\d+))(?P<rest>/.*)?")
_PARAMETERS = {"/issues": {"state", "sort", "direction", "after"}, "/issues/comments": {"sort", "direction", "since"}}


class Answer(Exception):
    def __init__(self, status, body=None, headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"message": "Refused"} if body is None else body


def _spent():
    return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) - 1)}


_THROTTLES = {
    "primary": lambda: Answer(403, {"message": "API rate limit exceeded"}, _spent()),
    "secondary": lambda: Answer(403, {"message": "You have exceeded a secondary rate limit."}),
    "429": lambda: Answer(429, None, {"retry-after": "0"}),
    "graphql": lambda: Answer(200, {"errors": [{"type": "RATE_LIMITED", "message": "Exceeded"}]}, _spent()),
}


class GitHub:
    def __init__(self, *, is_server=False):
        self.url, self.token, self.is_server = "", "ghp_standin", is_server
        self.clock, self.organisation, self.users, self.repositories = Clock(), Organisation(), {}, []
        self.owner_type = "Organization"
        self.scopes = "repo, read:org"  # None for a fine-grained token
        self.denied = set()  # of issues, discussions, collaborators, teams, verified, saml and profile
        self.broken = set()  # discussions that come as null, with an error beside the rest of the data
        self.page_size = 2
        self.has_cursors = not is_server  # otherwise the pages of issues are numbered
        self.schema = None  # for GraphQL, in place of the stand-in's own
        self.log, self.mistakes = [], []
        self._interruptions = []

    @property
    def settings(self):
        return {"github_url": self.url, "github_token": self.token}

    def user(self, login, **facts):
        self.users[login] = User(login, **facts)
        return self.users[login]

    def repository(self, full_name, **facts):
        host = {"host": self.url} if self.is_server else {}
        self.repositories.append(Repository(self.clock, full_name, **host, **facts))
        return self.repositories[-1]

    def named(self, full_name):
        return next((each for each in self.repositories if each.full_name.lower() == full_name.lower()), None)

    def before(self, pattern, action, times=1):
        """Call `action` before the next requests in whose address or GraphQL query the pattern is found."""
        self._interruptions += [(pattern, action)] * times

    def fail(self, pattern, status, body=None, headers=None, times=1):
        def refuse():
            raise Answer(status, body, headers)

        self.before(pattern, refuse, times)

    def throttle(self, pattern, kind, times=1):
        answer = _THROTTLES[kind]()
        self.fail(pattern, answer.status, answer.body, answer.headers, times)

    def recover(self):
        self._interruptions.clear()

    async def handle(self, request):
        body = await request.json() if request.can_read_body else None
        try:
            answer = self._answer(request, body)
        except Answer as early:
            answer = early
        except AssertionError as mistake:
            self.mistakes.append(f"{request.path_qs}: {mistake}")
            answer = Answer(400)
        sent = (request.method, request.path, dict(request.query), request.headers, body)
        self.log.append(Exchange(*sent, answer.status, answer.body))
        scopes = {"x-oauth-scopes": self.scopes} if self.scopes is not None else {}
        return web.json_response(answer.body, status=answer.status, headers=answer.headers | scopes)

    def _answer(self, request, body):
        assert request.headers["Accept"] == "application/vnd.github+json"
        assert request.headers.get("X-GitHub-Api-Version") == "2022-11-28"
        for interruption in self._interruptions:
            if re.search(interruption[0], f"{request.path_qs} {body['query'] if body else ''}".strip()):
                self._interruptions.remove(interruption)
                interruption[1]()
                break
        if (credential := request.headers.get("Authorization")) not in (None, f"Bearer {self.token}"):
            return Answer(401, {"message": "Bad credentials"})
        if request.path == ("/api/graphql" if self.is_server else "/graphql"):
            assert request.method == "POST"
            return Answer(200, Graph(self).answer(**body)) if credential else Answer(401)
        route = _ROUTE.fullmatch(request.path.removeprefix(self._prefix))
        assert route and request.method == "GET" and request.path.startswith(self._prefix)
        return self._rest(request, self._found(request, route, credential), route["rest"] or "", credential)

    @property
    def _prefix(self):
        return "/api/v3" if self.is_server else ""

    @property
    def _api(self):
        return self.url + self._prefix

    def _found(self, request, route, credential):
        found = self.named(route["name"] or "")
        for each in () if found else self.repositories:
            if str(each.id) == route["id"]:
                found = each
            elif (route["name"] or "").lower() in each.former_names:
                raise self._moved(request, each, route["rest"] or "")
        if not found or (found.visibility != "public" and not credential):
            raise Answer(404, {"message": "Not Found"})
        return found

    def _moved(self, request, repository, path):
        location = f"{self._api}/repositories/{repository.id}{path}?{request.query_string}".rstrip("?")
        return Answer(301, {"message": "Moved Permanently"}, {"Location": location})

    def _rest(self, request, repository, path, credential):
        query, api = request.query, self._api
        assert query.keys() <= _PARAMETERS.get(path, set()) | ({"page", "per_page"} if path else set())
        if not path:
            return Answer(200, rest.repository(api, repository, self.owner_type))
        if (resource := path.split("/")[1]) in self.denied or (resource != "issues" and not credential):
            return Answer(403)
        threads = repository.of_kind("issues", "pull")
        if path == "/collaborators":
            users = [self.users.get(login) or self.user(login) for login in sorted(self._readers(repository))]
            rows, shown = users, rest.collaborator
        elif path == "/teams":
            rows, shown = sorted(repository.teams), lambda _, slug: {"slug": slug, "permission": "pull"}
        elif path == "/issues":
            assert (query["state"], query["sort"], query["direction"]) == ("all", "created", "asc")
            rows, shown = threads, rest.issue
        elif path == "/issues/comments":
            assert (query["sort"], query["direction"]) == ("updated", "desc")
            since = query.get("since", "")
            comments = [each for thread in threads for each in thread.comments if each.updated_at >= since]
            rows, shown = sorted(comments, key=lambda each: each.updated_at, reverse=True), rest.comment
        else:
            numbered = re.fullmatch(r"/issues/(\d+)/comments", path)
            assert numbered, "there is no such route"
            if moved := repository.transferred.get(number := int(numbered[1])):
                return self._moved(request, moved.repository, f"/issues/{moved.number}/comments")
            if number not in repository.threads:
                return Answer(410)
            rows, shown = repository.threads[number].comments, rest.comment
        page, following = self._page(rows, query, by_cursor=path == "/issues" and self.has_cursors)
        link = request.url.with_path(f"{self._prefix}/repositories/{repository.id}{path}").with_query(following)
        return Answer(200, [shown(api, row) for row in page], following and {"Link": f'<{link}>; rel="next"'})

    def _page(self, rows, query, *, by_cursor):
        """Its rows, and the query for the next page if there is one."""
        size, number = int(query.get("per_page", 30)), int(query.get("page", 1))
        assert 1 <= size <= 100
        size = min(size, self.page_size)
        if by_cursor:
            assert number == 1 or "after" in query, "a large repository refuses a page number without a cursor"
            left = [row for row in rows if row.number > int(query.get("after", 0))]
        else:
            left = rows[(number - 1) * size :]
        if len(left) <= size:
            return left, None
        return left[:size], {**query, "page": number + 1} | ({"after": left[size - 1].number} if by_cursor else {})

    def _readers(self, repository):
        organisation = self.organisation
        by_default = organisation.members if organisation.members_may_read else ()
        in_teams = map(organisation.members_of, repository.teams)
        return repository.collaborators.union(organisation.owners, by_default, *in_teams)


@asynccontextmanager
async def running_github(**options):
    """At the end it fails if any request was one that GitHub would not take."""
    github, app = GitHub(**options), web.Application()
    app.router.add_route("*", "/{path:.*}", github.handle)
    async with serve(app) as github.url:
        try:
            yield github
        finally:
            assert not github.mistakes, github.mistakes
