"""Asks Google Workspace's Directory who is in a group, and who is suspended. It acts as an administrator to do so."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

from agent_core.access.document_permissions import Group, principal
from agent_core.conversation import Check
from agent_core.retrieval.connectors.api import Malformed, Refused
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.drive.auth import ServiceAccount, TokenRefused
from agent_core.retrieval.connectors.drive.client import Disabled, GoogleApi
from agent_core.retrieval.connectors.drive.resources import Member, Page, Resource, User
from agent_core.settings import Settings

NO_ADMIN = (
    "Google's groups cannot be listed, so sharing with a group lets nobody in. "
    "Set FOOTNOTE_GOOGLE_ADMIN to the address of a Workspace administrator."
)
_PATH = "/admin/directory/v1"
_OWN_COMPANY = "my_customer"
_UNAVAILABLE = (Refused, Malformed, TokenRefused, Disabled)  # these cost a group its members, and the refresh goes on


class _DirectoryApi(GoogleApi):
    """Groups and users each have their own token, so that one scope works without the other."""

    service, product = "Google's Directory", "Admin SDK API"
    default_url = "https://admin.googleapis.com"

    def __init__(self, kind: str, account: ServiceAccount, settings: Settings, on_wait: Callable[[str], None]) -> None:
        super().__init__(account, settings, on_wait)
        self.scope = f"https://www.googleapis.com/auth/admin.directory.{kind}.readonly"
        self.acting_as = settings.google_admin


class Directory:
    def __init__(self, account: ServiceAccount, settings: Settings, on_wait: Callable[[str], None]) -> None:
        self._admin = settings.google_admin
        self._groups_api = _DirectoryApi("group", account, settings, on_wait)
        self._users_api = _DirectoryApi("user", account, settings, on_wait)
        self._problem = "" if self._admin else NO_ADMIN  # why no group at all can be listed
        self._companies: dict[str, set[str]] = {}  # the people of each, by its id

    async def group(self, address: str) -> Group:
        """Google includes the members of the groups inside it. Those are kept too, as a role may be mapped to one."""
        name = principal("group", address)
        if self._problem:
            return Group(name, problem=self._problem)
        path = f"{_PATH}/groups/{quote(address, safe='@')}/members"
        try:
            pages = await self._groups_api.pages(
                Page[Member], path, {"includeDerivedMembership": True, "maxResults": 200}
            )
        except (TokenRefused, Disabled) as error:
            self._problem = str(error)
            return Group(name, problem=self._problem)
        except _UNAVAILABLE as error:
            return Group(name, problem=self._explained(error, "Groups"))
        members = [member for page in pages for member in page.entries]
        principals = {each for member in members if (each := _principal_of(member))}
        try:
            for company in (member.id for member in members if member.type == "CUSTOMER" and member.id):
                principals |= await self._everyone_in(company)
        except _UNAVAILABLE as error:
            return Group(name, problem=f"It holds the whole company. {self._explained(error, 'Users')}")
        return Group(name, frozenset(principals))

    async def suspended(self) -> frozenset[str]:
        """A suspended person stays in each file's permissions. Empty if the Directory does not tell who they are."""
        if self._admin:
            with suppress(*_UNAVAILABLE):
                users = await self._users(customer=_OWN_COMPANY, query="isSuspended=true")
                return frozenset(principal("email", user.primary_email) for user in users if user.suspended)
        return frozenset()

    async def check(self) -> list[Check]:
        checks = []
        for kind, api in (("groups", self._groups_api), ("users", self._users_api)):
            name = f"Google Drive {kind}"
            try:
                await api.resource(Resource, f"{_PATH}/{kind}", {"customer": _OWN_COMPANY, "maxResults": 1})
                checks.append(Check(name, True, f"They are read as {self._admin}."))
            except OriginDown as error:
                checks.append(Check(name, False, self._explained(error, kind.title())))
        return checks

    async def aclose(self) -> None:
        await self._groups_api.aclose()
        await self._users_api.aclose()

    async def _everyone_in(self, company: str) -> set[str]:
        if company not in self._companies:
            active = [user for user in await self._users(customer=company) if not (user.suspended or user.archived)]
            self._companies[company] = {principal("email", user.primary_email) for user in active}
        return self._companies[company]

    async def _users(self, **query: str) -> list[User]:
        params = {**query, "maxResults": 500, "fields": "nextPageToken,users(primaryEmail,suspended,archived)"}
        pages = await self._users_api.pages(Page[User], f"{_PATH}/users", params)
        return [user for page in pages for user in page.entries]

    def _explained(self, error: OriginDown, privilege: str) -> str:
        if isinstance(error, Refused) and error.status == 403:
            return (
                f"Google does not let {self._admin} read that. FOOTNOTE_GOOGLE_ADMIN needs an admin role with the "
                f"privilege {privilege} > Read, and cannot read another company's."
            )
        if isinstance(error, Refused) and error.status == 404:
            return "Google's Directory does not know it. Share with its people, or with a group of your own company."
        return str(error)


def person(address: str) -> str:
    """The principal of an account. It is empty for a service account, which is no person."""
    return principal("email", address) if address and not address.endswith(".gserviceaccount.com") else ""


def _principal_of(member: Member) -> str:
    if member.type == "GROUP" and member.email:
        return principal("group", member.email)
    is_active = member.status not in ("SUSPENDED", "ARCHIVED")  # an outsider has no status
    return person(member.email) if member.type in ("USER", "EXTERNAL") and is_active else ""
