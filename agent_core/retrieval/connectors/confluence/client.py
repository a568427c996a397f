"""Calls Confluence's REST API: logs in, checks each reply's shape, and goes through long lists."""

import base64
import re
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote

from pydantic import BaseModel

from agent_core.retrieval.connectors.api import Api, Malformed, Refused, Reply
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.confluence.address import SpaceAddress
from agent_core.retrieval.connectors.confluence.payloads import Batch, User
from agent_core.settings import Settings

Model = TypeVar("Model", bound=BaseModel)

_MALFORMED = (
    "Confluence sent a reply that Footnote does not understand. "
    "Check FOOTNOTE_CONFLUENCE_URL, and that no login page stands before the API."
)
_MOST_STALLS = 500  # replies in a row that bring nothing new, and yet point to a next one
# What a Cloud token with scopes needs for each path. The first match counts.
_SCOPES = (
    (r"/ancestors$", "read:content.metadata:confluence"),
    (r"/role-assignments$|/space-roles/", "read:space.permission:confluence"),
    (r"^/api/v2/.*(pages|blogposts)", "read:page:confluence"),
    (r"^/api/v2/spaces", "read:space:confluence"),
    (r"/download$", "read:attachment:confluence"),
    (r"/membersByGroupId$", "read:group:confluence and read:user:confluence"),
    (r"^/rest/api/group", "read:group:confluence"),
    (r"", "read:content-details:confluence"),
)


FAILURES = (Refused, Malformed)  # these concern one request, unlike a bad credential or an outage


class Client(Api):
    service = "Confluence"

    def __init__(self, space: SpaceAddress, settings: Settings, on_wait: Callable[[str], None]) -> None:
        super().__init__(space.api_url(settings.confluence_url), settings, on_wait)
        self._is_cloud, self._settings = space.is_cloud, settings

    async def credentials(self) -> Mapping[str, str]:
        if problem := missing_settings(self._settings, is_cloud=self._is_cloud):
            raise OriginDown(problem)
        assert self._settings.confluence_api_token
        token = self._settings.confluence_api_token.get_secret_value()
        if not self._is_cloud:
            return {"Authorization": f"Bearer {token}"}
        login = f"{self._settings.confluence_email}:{token}".encode(errors="replace")
        return {"Authorization": f"Basic {base64.b64encode(login).decode()}"}

    async def request(self, path: str, params: Mapping[str, Any] | None = None, **options: Any) -> Reply:
        """Requests go one at a time, so the advice for a refused credential can name this one's scope."""
        self.credential_fix = self._credential_fix(path)
        return await super().request(path, params, **options)

    async def check_login(self) -> None:
        """Raise `OriginDown` if the credential is bad.

        Confluence often serves such a request as an anonymous one, so pages seem to be forbidden or deleted.
        """
        try:
            is_known = parsed(User, await self.request("/rest/api/user/current")).type != "anonymous"
        except Refused as refusal:
            if refusal.status >= 500:
                raise OriginDown(str(refusal)) from None
            is_known = refusal.status != 403
        if not is_known:
            raise OriginDown(f"Confluence does not accept Footnote's credential. {self.credential_fix}")

    async def fetch(self, path: str, params: Mapping[str, Any] | None = None) -> Reply:
        """Like `request`, but a refusal is believed only if the credential is still good."""
        try:
            return await self.request(path, params)
        except Refused as refusal:
            if refusal.status in (403, 404):
                await self.check_login()
            raise

    async def get(self, model: type[Model], path: str, params: Mapping[str, Any] | None = None) -> Model:
        return parsed(model, await self.fetch(path, params))

    async def find(self, model: type[Model], path: str, params: Mapping[str, Any] | None = None) -> Model | None:
        """For what Footnote can do without, such as a person's address."""
        try:
            return parsed(model, await self.request(path, params))
        except FAILURES:
            return None

    async def rows(
        self, model: type[Batch[Model]], path: str, params: Mapping[str, Any] | None = None, *, limit: int = 200
    ) -> AsyncGenerator[Model]:
        """Yield a whole list. A row may come twice, if the list changes meanwhile.

        Only the position is taken from a link to the next page, since its path is wrong behind a proxy or a gateway.
        """
        position: dict[str, str] = {}
        cursors: set[str] = set()
        previous: tuple[Model, ...] = ()
        stalls = 0
        while stalls < _MOST_STALLS:
            try:
                reply = await self.fetch(path, {**position, **(params or {}), "limit": limit})
            except Refused as refusal:
                if refusal.status != 504 or limit == 1:
                    raise
                limit = max(1, limit // 4)  # a shorter page may be ready before the gateway gives up
                continue
            batch = parsed(model, reply)
            stalls = stalls + 1 if batch.results in ((), previous) else 0
            for row in (previous := batch.results):
                yield row
            link = batch.next_url or reply.next_url
            if not link and (cursors or stalls or not batch.is_full):
                return
            asked = dict(parse_qsl(link.partition("?")[2]))
            if "cursor" not in asked:
                # A server that lowers `limit` may still count the higher one in its link, which would skip rows.
                position = {"start": str(int(position.get("start", 0)) + (len(batch.results) or 1))}
            elif asked["cursor"] in cursors:
                break
            else:
                position = asked
                cursors.add(asked["cursor"])
        raise Malformed(f"Confluence's list at {path} never ends. The next sync tries again.")

    def _credential_fix(self, path: str) -> str:
        if not self._is_cloud:
            return "Set CONFLUENCE_API_TOKEN to a personal access token that has not expired."
        fix = "Check that CONFLUENCE_API_TOKEN has not expired, and that CONFLUENCE_EMAIL is its owner's address."
        if "/ex/confluence/" in self.url.path:
            scope = next(scope for pattern, scope in _SCOPES if re.search(pattern, path))
            return f"{fix} For this request the token needs {scope}."
        return (
            f"{fix} For a token with scopes, set FOOTNOTE_CONFLUENCE_URL to "
            "https://api.atlassian.com/ex/confluence/CLOUDID, with the id that your site shows at /_edge/tenant_info."
        )


class AnonymousClient(Api):
    """Sees what a visitor who has not logged in sees."""

    service = "Confluence"
    credential_fix = ""


def missing_settings(settings: Settings, *, is_cloud: bool) -> str:
    """What the operator must still set, if anything."""
    if not is_cloud:
        fix = "Set CONFLUENCE_API_TOKEN to a personal access token, which you can create in your Confluence profile."
        return "" if settings.confluence_api_token else fix
    given = {"CONFLUENCE_EMAIL": settings.confluence_email, "CONFLUENCE_API_TOKEN": settings.confluence_api_token}
    names = " and ".join(name for name, value in given.items() if not value)
    return names and (
        f"Set {names}. Confluence Cloud takes an account's e-mail address, and an API token that the account "
        "created at https://id.atlassian.com/manage-profile/security/api-tokens."
    )


def parsed(model: type[Model], reply: Reply) -> Model:
    return reply.parsed(model, _MALFORMED)


def segment(text: str | None) -> str:
    """An id or a name as one part of a path."""
    if not text or not text.strip("."):
        raise Malformed("Confluence gave an id or a name that cannot be asked for.")
    return quote(text, safe="")
