"""The audience rule where roles and overwrites decide who sees a channel, as on Discord."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from agent_core.conversation.access import Access, Overwrite, Right, Roles, TeamChannel, TeamMember
from agent_core.offload import threaded

MOST_LOOK_UPS = 25  # of people whom two channels' overwrites name
_ANYONE = "*"
_ALL = sum(Right)
_VIEW, _ADMINISTER = int(Right.VIEW), int(Right.ADMINISTER)  # arithmetic on an enum is many times slower
_UNCHANGED = Overwrite()


@dataclass(frozen=True, slots=True)
class Grant:
    """Who may read something: the roles and people with these ids, and whoever can read the channel."""

    ids: frozenset[str]
    channel: TeamChannel | None


def rights_of(member: TeamMember, roles: Roles, channel: TeamChannel | None = None) -> int:
    """In a channel, or else in the server as a whole."""
    held = roles.everyone
    for role in member.roles:
        held |= roles.rights.get(role, 0)
    if member.id == roles.owner or held & _ADMINISTER:
        return _ALL
    if not channel:
        return held
    overwrites, allow, deny = channel.overwrites, 0, 0
    for role in member.roles:
        overwrite = overwrites.roles.get(role, _UNCHANGED)
        allow, deny = allow | overwrite.allow, deny | overwrite.deny
    for overwrite in (overwrites.everyone, Overwrite(allow, deny), overwrites.people.get(member.id, _UNCHANGED)):
        held = held & ~overwrite.deny | overwrite.allow
    return held


def can_read(member: TeamMember, roles: Roles, channel: TeamChannel) -> bool:
    needed = int(Right.VIEW | Right.HISTORY | (Right.CONNECT if channel.voice else 0))
    return rights_of(member, roles, channel) & needed == needed


async def all_may_read(access: Access, roles: Roles, grant: Grant, destination: TeamChannel) -> bool:
    """Whether a grant covers everyone who can see a channel. Raises `PlatformError`.

    A server's members cannot be listed, so this tries every kind of member that its roles allow. Only the people whom
    an overwrite names are looked up, and only if it matters.
    """
    doubtful = await _may_be_shut_out(roles, grant, destination)
    if _ANYONE in doubtful or len(doubtful) > MOST_LOOK_UPS:
        return False
    for person in doubtful:
        if (member := await access.member(person)) and _is_shut_out(member, roles, grant, destination):
            return False
    return True


def _is_shut_out(member: TeamMember, roles: Roles, grant: Grant, destination: TeamChannel) -> bool:
    """Whether they would see an answer in `destination` without being granted its source.

    The owner and administrators never count, since no channel can be hidden from them.
    """
    if not rights_of(member, roles, destination) & _VIEW or rights_of(member, roles) & _ADMINISTER:
        return False
    if member.id in grant.ids or member.roles & grant.ids:
        return False
    return not (grant.channel and can_read(member, roles, grant.channel))


@threaded(2)
def _may_be_shut_out(roles: Roles, grant: Grant, destination: TeamChannel) -> list[str]:
    """The people whom some choice of roles would shut out. `_ANYONE` stands for all whom no overwrite names."""
    channels = [destination, grant.channel] if grant.channel else [destination]
    choices = list(_choices(_unlike(roles, grant.ids, channels)))

    @cache
    def is_doubtful(person: str) -> bool:
        return any(_is_shut_out(TeamMember(person, roles=held), roles, grant, destination) for held in choices)

    def overwrites_of(person: str) -> tuple[Overwrite | None, ...]:
        return tuple(channel.overwrites.people.get(person) for channel in channels)

    if is_doubtful(_ANYONE):
        return [_ANYONE]
    named = sorted({person for channel in channels for person in channel.overwrites.people} - {roles.owner, *grant.ids})
    alike = {overwrites_of(person): person for person in named}
    return [person for person in named if is_doubtful(alike[overwrites_of(person)])]


def _unlike(roles: Roles, granted: Collection[str], channels: Collection[TeamChannel]) -> Collection[str]:
    """One of each set of roles that do the same in these channels. Whoever holds a granted role is never shut out."""
    return {
        (rights, *(channel.overwrites.roles.get(role) for channel in channels)): role
        for role, rights in roles.rights.items()
        if role not in granted
    }.values()


def _choices(roles: Collection[str]) -> Iterator[frozenset[str]]:
    """Pairs suffice: it takes at most one role to let someone in, and one to shut them out."""
    for size in range(3):
        yield from map(frozenset, combinations(roles, size))
