"""Finds the e-mail addresses of GitHub accounts. A token may be allowed any of three sources, or none."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass

from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.github.client import PAGE_SIZE, Connection, GitHubApi, Node

# Each is a query of its own, since one field that the token may not read fails the whole query.
_PROFILES = "query Profiles($ids: [ID!]!) { nodes(ids: $ids) { ... on User { login email } } }"
_VERIFIED = """
query Verified($ids: [ID!]!, $organisation: String!) {
  nodes(ids: $ids) { ... on User { login organizationVerifiedDomainEmails(login: $organisation) } }
}"""
_IDENTITIES = """
query Identities($organisation: String!, $after: String) {
  organization(login: $organisation) {
    samlIdentityProvider {
      externalIdentities(first: 100, after: $after, membersOnly: true) {
        nodes { user { login } samlIdentity { nameId emails { value } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}"""


class _User(Node):
    login: str
    email: str | None = None
    organization_verified_domain_emails: tuple[str, ...] = ()


class _Email(Node):
    value: str


class _Saml(Node):
    name_id: str | None
    emails: list[_Email] | None


class _Identity(Node):
    user: _User | None  # none until the person links an account
    saml_identity: _Saml | None


@dataclass(frozen=True, slots=True)
class Addresses:
    by_login: Mapping[str, set[str]]
    unread: Sequence[str]  # each source that could not be read, with what it needs


async def addresses_of(api: GitHubApi, organisation: str, ids: Sequence[str]) -> Addresses:
    """`ids` are the accounts' node ids. A source that fails only leaves people unmatched."""
    sources = {}
    if organisation:
        sources["addresses in verified domains need an owner's token with `read:org`"] = _of_users(
            api, _VERIFIED, ids, organisation=organisation
        )
        sources["SAML identities need single sign-on, and an owner's token with `read:org`"] = _of_identities(
            api, organisation
        )
    if not api.is_enterprise:  # github.com shows only a verified address, but a company's own server may not verify
        sources["addresses on public profiles need `read:user`"] = _of_users(api, _PROFILES, ids)
    by_login, unread = defaultdict[str, set[str]](set), []
    for needs, source in sources.items():
        try:
            async for login, address in source:
                if address and "@" in address:
                    by_login[login].add(address)
        except OriginDown:
            unread.append(needs)
    return Addresses(dict(by_login), unread)


async def _of_users(
    api: GitHubApi, query: str, ids: Sequence[str], **variables: str
) -> AsyncGenerator[tuple[str, str | None]]:
    for start in range(0, len(ids), PAGE_SIZE):
        for user in await api.query(list[_User], query, "nodes", ids=ids[start : start + PAGE_SIZE], **variables):
            for address in (user.email, *user.organization_verified_domain_emails):
                yield user.login, address


async def _of_identities(api: GitHubApi, organisation: str) -> AsyncGenerator[tuple[str, str | None]]:
    at = "organization.samlIdentityProvider.externalIdentities"
    async for page in api.connection(Connection[_Identity], _IDENTITIES, at, organisation=organisation):
        for identity in page.nodes:
            if identity.user and (saml := identity.saml_identity):
                for address in (saml.name_id, *(email.value for email in saml.emails or ())):
                    yield identity.user.login, address
