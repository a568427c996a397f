"""Finds who may read a repository. All its issues and discussions have the same readers.

Each document names one group, and the group holds the readers. So when a repository turns private or loses a
collaborator, one write takes access away, before the long listing of documents that might fail.
"""

from collections.abc import AsyncGenerator

from agent_core.access.document_permissions import ANYONE, Group, Permissions, principal
from agent_core.retrieval.connectors.api import Malformed, Refused
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.github.accounts import Addresses, addresses_of
from agent_core.retrieval.connectors.github.address import Address
from agent_core.retrieval.connectors.github.client import GitHubApi, Row
from agent_core.retrieval.connectors.github.repository import Account, Repository

# Each scope that a classic token needs, with the scopes that include it.
_SCOPES = {"repo": {"repo"}, "read:org": {"read:org", "write:org", "admin:org"}}


class _Rights(Row):
    pull: bool


class _Collaborator(Account):
    node_id: str
    permissions: _Rights | None = None


class _Team(Row):
    slug: str
    permissions: _Rights | None = None


class RepositoryAccess:
    """`permissions` is known once `groups` has been read to its end."""

    def __init__(self, api: GitHubApi, address: Address, repository: Repository) -> None:
        self._api, self._repository = api, repository
        # The space keeps these apart from any team's name.
        self._visitors = principal("group", f"visitors of {address.repository}")
        self._collaborators = principal("group", f"collaborators of {address.repository}")
        self.permissions = Permissions.unreadable("They have not been read.")
        self.summary = ""  # for the operator

    async def groups(self) -> AsyncGenerator[Group]:
        # On a company's own server, "public" may mean only those who can reach it and sign in.
        if self._repository.is_public and not self._api.is_enterprise:
            yield Group(self._visitors, frozenset([ANYONE]))
            self.permissions, self.summary = Permissions.of([self._visitors]), "It is public, so anyone may read them."
            return
        yield Group(self._visitors)
        people, problem = await self._people()
        if problem:
            yield Group(self._collaborators, problem=problem)
            self.permissions, self.summary = Permissions.unreadable(problem), problem
            return
        accounts = {each.login: principal("github", each.login) for each in people}
        yield Group(self._collaborators, frozenset([*accounts.values(), *await self._teams()]))
        addresses = await addresses_of(self._api, self._repository.organisation, [each.node_id for each in people])
        for login, account in accounts.items():
            yield Group(account, frozenset(principal("email", each) for each in addresses.by_login.get(login, ())))
        self.permissions, self.summary = Permissions.of([self._collaborators]), _summary({*accounts}, addresses)

    async def _people(self) -> tuple[list[_Collaborator], str]:
        """The collaborators, or else why they cannot be listed. They include teams' members and the owners."""
        unlisted = f"The collaborators of {self._repository.full_name} cannot be listed, so nobody may read it."
        if not self._api.has_token:
            return [], f"{unlisted} Set GITHUB_TOKEN."
        try:
            rows = await self._api.rows(list[_Collaborator], f"{self._repository.path}/collaborators")
        except (Refused, Malformed) as error:
            return [], f"{unlisted} {_fix(error) if isinstance(error, Refused) and error.status < 500 else error}"
        return [each for each in rows if each.type == "User" and _may_read(each.permissions)], ""

    async def _teams(self) -> list[str]:
        """They let an operator map a team to a role in chat. Their members are collaborators, and need no listing."""
        if not (organisation := self._repository.organisation):
            return []
        try:
            teams = await self._api.rows(list[_Team], f"{self._repository.path}/teams")
        except OriginDown:
            return []
        return [principal("group", f"{organisation}/{team.slug}") for team in teams if _may_read(team.permissions)]


def _may_read(rights: _Rights | None) -> bool:
    return rights is None or rights.pull


def _fix(refusal: Refused) -> str:
    """Only a classic token is told its scopes."""
    if (stated := refusal.reply.headers.get("x-oauth-scopes")) is None:
        return "GITHUB_TOKEN needs read access to Metadata, and its account needs write access to the repository."
    held = {scope.strip() for scope in stated.split(",")}
    if missing := [f"`{scope}`" for scope, including in _SCOPES.items() if not held & including]:
        return f"Give GITHUB_TOKEN the scope {' and '.join(missing)}."
    return "The account of GITHUB_TOKEN needs write access to the repository, and must belong to its organisation."


def _summary(logins: set[str], addresses: Addresses) -> str:
    matched = logins & addresses.by_login.keys()
    text = f"Its collaborators may read them, and {len(matched):,} of {len(logins):,} have a known address."
    if matched != logins:
        text += " Map the others to their GitHub logins."
        text += f" Not read: {'; '.join(addresses.unread)}." if addresses.unread else ""
    return text
