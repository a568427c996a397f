"""Discord's permission arithmetic: what a member may do, given the server's roles and a channel's overwrites.

Nothing here calls Discord. `DiscordAccess` looks up the facts and applies these rules.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cache
from itertools import combinations

from agent_core.conversation.access import TeamChannel, TeamMember
from agent_core.offload import threaded


class Permission(IntFlag):
    """The permissions that Footnote's checks depend on, with Discord's names and bits."""

    ADMINISTRATOR = 1 << 3
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    MANAGE_MESSAGES = 1 << 13
    READ_MESSAGE_HISTORY = 1 << 16
    CONNECT = 1 << 20  # without it, a voice channel's messages are hidden
    MANAGE_THREADS = 1 << 34  # also opens every private thread
    SEND_MESSAGES_IN_THREADS = 1 << 38


ANYONE = "*"  # in place of a person's id: any member whom no overwrite names

# Sets of permissions are plain integers, because arithmetic on an enum is many times slower.
_ALL = sum(Permission)
_VIEW_CHANNEL, _ADMINISTRATOR = int(Permission.VIEW_CHANNEL), int(Permission.ADMINISTRATOR)


@dataclass(frozen=True, slots=True)
class Overwrite:
    """The permissions that a channel gives to, and takes from, one role or person."""

    allow: int = 0
    deny: int = 0


_UNCHANGED = Overwrite()


@dataclass(frozen=True, slots=True)
class Overwrites:
    """All of one channel's overwrites."""

    everyone: Overwrite = _UNCHANGED
    roles: Mapping[str, Overwrite] = field(default_factory=dict)
    people: Mapping[str, Overwrite] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Roles:
    """A server's roles. Footnote's own role is left out, here and in overwrites, since nobody else can hold it."""

    everyone: int  # the permissions of @everyone
    permissions: Mapping[str, int]  # of each other role, by its id
    owner: str  # the id of the server's owner


@dataclass(frozen=True, slots=True)
class DiscordMember(TeamMember):
    """A `guest` came by a guest invite to a voice channel, and has not joined the server."""

    roles: frozenset[str] = frozenset()
    timed_out: bool = False  # a moderator has stopped them from posting for a while
    name: str = ""
    bot: bool = False


@dataclass(frozen=True, slots=True)
class DiscordChannel(TeamChannel):
    """A channel or thread. A thread has no overwrites or age limit of its own: its parent's apply."""

    parent: "DiscordChannel | None" = None
    overwrites: Overwrites = field(default_factory=Overwrites)
    voice: bool = False
    age_restricted: bool = False


@dataclass(frozen=True, slots=True)
class SourceReaders:
    """Who may read a text: the roles and people with these ids, and everyone who can read the channel."""

    ids: frozenset[str]
    channel: DiscordChannel | None


def as_discord(channel: TeamChannel) -> DiscordChannel:
    """Narrow the type of a channel that this adapter gave to the core, and that the core has passed back."""
    assert isinstance(channel, DiscordChannel)
    return channel


def parse_permissions(bits: str) -> int:
    """Read a permission field from Discord, keeping only the bits in `Permission`."""
    return int(bits) & _ALL


def permissions_of(member: DiscordMember, roles: Roles, channel: DiscordChannel | None = None) -> int:
    """A member's permissions in a channel or, with no channel, in the server. For a thread, pass its parent."""
    held = roles.everyone
    for role in member.roles:
        held |= roles.permissions.get(role, 0)
    if member.id == roles.owner or held & _ADMINISTRATOR:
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


def can_read(member: DiscordMember, roles: Roles, channel: DiscordChannel) -> bool:
    """Whether a member can read a channel's past messages."""
    needed = int(Permission.VIEW_CHANNEL | Permission.READ_MESSAGE_HISTORY)
    if channel.voice:
        needed |= int(Permission.CONNECT)
    return permissions_of(member, roles, channel) & needed == needed


def can_see(member: DiscordMember, roles: Roles, channel: DiscordChannel) -> bool:
    """Whether a member counts among a channel's readers.

    The owner and administrators never do, since no channel can be hidden from them.
    """
    is_shown = permissions_of(member, roles, channel) & _VIEW_CHANNEL
    return bool(is_shown and not permissions_of(member, roles) & _ADMINISTRATOR)


def would_leak_to(member: DiscordMember, roles: Roles, source: SourceReaders, destination: DiscordChannel) -> bool:
    """Whether a member would see an answer in `destination` although they may not read its source."""
    if not can_see(member, roles, destination) or member.id in source.ids or member.roles & source.ids:
        return False
    return not (source.channel and can_read(member, roles, source.channel))


@threaded(2)
def might_leak_to(roles: Roles, source: SourceReaders, destination: DiscordChannel) -> list[str]:
    """The ids of the people for whom `would_leak_to` is true under some combination of roles.

    Footnote cannot list a server's members, so it tries every combination. The result is `[ANYONE]` if the answer could
    leak to someone whom no overwrite names. Otherwise it holds only people whom an overwrite names.
    """
    channels = [destination, source.channel] if source.channel else [destination]
    role_sets = list(_role_sets(_distinct_roles(roles, source.ids, channels)))

    @cache
    def might_leak(person: str) -> bool:
        return any(would_leak_to(DiscordMember(person, roles=held), roles, source, destination) for held in role_sets)

    def overwrites_of(person: str) -> tuple[Overwrite | None, ...]:
        return tuple(channel.overwrites.people.get(person) for channel in channels)

    if might_leak(ANYONE):
        return [ANYONE]
    named = {person for channel in channels for person in channel.overwrites.people} - {roles.owner, *source.ids}
    # People with the same overwrites get the same result, so it is worked out for only one of them.
    representative = {overwrites_of(person): person for person in sorted(named)}
    return [person for person in sorted(named) if might_leak(representative[overwrites_of(person)])]


def _distinct_roles(roles: Roles, granted: Collection[str], channels: Collection[DiscordChannel]) -> Collection[str]:
    """One role from each group of roles that have the same effect in these channels.

    Granted roles are left out, since nothing can leak to someone who holds one.
    """
    return {
        (permissions, *(channel.overwrites.roles.get(role) for channel in channels)): role
        for role, permissions in roles.permissions.items()
        if role not in granted
    }.values()


def _role_sets(roles: Collection[str]) -> Iterator[frozenset[str]]:
    """Every set of up to two roles. A leak needs at most one to show the destination, and one to hide the source."""
    for size in range(3):
        yield from map(frozenset, combinations(roles, size))
