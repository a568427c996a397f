"""Turns Confluence's users and groups into principals. Each is looked up once in a pass."""

from collections.abc import Iterable

from agent_core.access.document_permissions import Group, principal
from agent_core.retrieval.connectors.confluence.client import FAILURES
from agent_core.retrieval.connectors.confluence.payloads import User, UserGroup
from agent_core.retrieval.connectors.confluence.site import AccessClass, Site, Subject


class Principals:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._accounts: dict[tuple[str | None, str | None], str | None] = {}
        self._groups: dict[tuple[type, str | None], str] = {}
        self._new: list[Group] = []

    async def of(self, subjects: Iterable[Subject]) -> frozenset[str]:
        """Deactivated accounts and bots have none."""
        # Groups go first, since their members come with details that would otherwise take a request each.
        ordered = sorted(subjects, key=lambda each: isinstance(each, User))
        found = [await (self._account(each) if isinstance(each, User) else self._group(each)) for each in ordered]
        return frozenset(filter(None, found))

    def take_groups(self) -> list[Group]:
        """The groups and accounts that were met since the last call."""
        new, self._new = self._new, []
        return new

    async def _account(self, named: User) -> str | None:
        key = (named.id, None if named.id else named.username)
        if key not in self._accounts:
            self._accounts[key] = await self._look_up(named) if any(key) else None
        return self._accounts[key]

    async def _look_up(self, named: User) -> str | None:
        user = await self._site.user(named)
        if not user or not user.id:
            problem = "Confluence does not say whether this account is active, so it is given no access."
            self._new.append(Group(principal("confluence", named.id or named.username or ""), problem=problem))
            return None
        if not user.is_active_person:
            return None
        account, email = principal("confluence", user.id), await self._site.email(user)
        self._new.append(Group(account, frozenset([principal("email", email)] if "@" in email else [])))
        return account

    async def _group(self, group: UserGroup | AccessClass) -> str:
        key = (type(group), group.id if isinstance(group, AccessClass) else group.id or group.name)
        if key not in self._groups:
            name = principal("group", await self._site.group_name(group))
            while name in self._groups.values():  # two groups with one name must not share their members
                name = principal("group", f"{name.removeprefix('group:')} ({key[1]})")
            self._groups[key] = name
            try:
                members = await self.of([user async for user in self._site.members(group)])
                self._new.append(Group(name, members))
            except FAILURES as failure:
                self._new.append(Group(name, problem=f"Its members could not be listed. {failure}"))
        return self._groups[key]
