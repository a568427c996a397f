"""Looks up a repository: its present name, whether it is public, and whether its issues or discussions are on."""

from pydantic import Field, StrictBool

from agent_core.retrieval.connectors.api import Refused
from agent_core.retrieval.connectors.base import OriginClosed, OriginDown
from agent_core.retrieval.connectors.github.address import Address
from agent_core.retrieval.connectors.github.client import GitHubApi, Row

CLOSED = (403, 404, 410, 451)


class Account(Row):
    login: str
    type: str = "User"  # or "Organization" or "Bot"


class Repository(Row):
    id: int
    full_name: str = Field(pattern=r"^[\w-]+/[\w.-]*[\w-][\w.-]*$")  # it goes into paths
    owner: Account
    private: StrictBool
    visibility: str | None = None
    has_issues: bool = True
    has_discussions: bool = True

    def document_name(self, number: int | str) -> str:
        """With its id, so that a repository that takes over this one's name cannot open its stored documents."""
        return f"{number}-in-{self.id}"

    @property
    def name(self) -> str:
        return self.full_name.partition("/")[2]

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"

    @property
    def is_public(self) -> bool:
        return not self.private and self.visibility in (None, "public")

    @property
    def organisation(self) -> str:
        """Empty if a person owns it."""
        return self.owner.login if self.owner.type == "Organization" else ""


async def repository_at(api: GitHubApi, address: Address) -> Repository:
    """A renamed repository is found by its redirect. Raises `OriginClosed` if there is nothing to read."""
    if address.tab == "discussions" and not api.has_token:
        raise OriginDown("GitHub shows discussions only to a token, even public ones. Set GITHUB_TOKEN.")
    try:
        repository = await api.get(Repository, f"/repos/{address.repository}")
    except Refused as refusal:
        if refusal.status not in CLOSED:
            raise
        shown = f"GitHub does not show the repository {address.repository} (HTTP {refusal.status})."
        raise OriginClosed(f"{shown} {_fix(api, refusal)}") from None
    if not (repository.has_issues if address.tab == "issues" else repository.has_discussions):
        raise OriginClosed(f"{address.repository} has its {address.tab} turned off, under Settings > Features.")
    return repository


def _fix(api: GitHubApi, refusal: Refused) -> str:
    if not api.has_token:
        return "Check the address. If the repository is private, set GITHUB_TOKEN."
    if "x-github-sso" in refusal.reply.headers:
        return "Its organisation uses single sign-on: choose Configure SSO beside the token in GitHub's settings."
    return "Check the address, and that GITHUB_TOKEN has the `repo` scope or, if it is fine-grained, this repository."
