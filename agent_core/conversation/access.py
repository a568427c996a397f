"""Who may read what, as an adapter reports it. The core decides what follows from these facts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntFlag, auto
from typing import Literal, Protocol


class Right(IntFlag):
    """What a role or an overwrite gives or takes."""

    VIEW = auto()
    HISTORY = auto()
    CONNECT = auto()  # to a voice channel, without which its messages are hidden
    POST = auto()
    POST_IN_THREADS = auto()
    MANAGE_THREADS = auto()  # which opens every private thread
    MODERATE = auto()
    ADMINISTER = auto()


@dataclass(frozen=True, slots=True)
class Overwrite:
    allow: int = 0  # each holds `Right`s
    deny: int = 0


@dataclass(frozen=True, slots=True)
class Overwrites:
    """How a channel departs from its server's roles."""

    everyone: Overwrite = Overwrite()
    roles: Mapping[str, Overwrite] = field(default_factory=dict)
    people: Mapping[str, Overwrite] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Roles:
    """A server's roles. Footnote's own is left out, here and from overwrites, since nobody else can hold it."""

    everyone: int
    rights: Mapping[str, int]  # by role
    owner: str
    server: str = ""  # its id, which is also that of the role that everyone holds


@dataclass(frozen=True, slots=True)
class TeamChannel:
    """A channel, or a thread where threads have readers of their own."""

    id: str
    name: str = ""
    # Who may enter: every full member, those who were let in, or the two people of a direct conversation.
    entry: Literal["open", "invited", "direct"] = "invited"
    shared: bool = False  # with another workspace, or about to be
    joined: bool = True  # Footnote is in it, and so can read its history and post
    read_only: bool = False  # only moderators may post, or nobody
    parent: "TeamChannel | None" = None  # of a thread
    overwrites: Overwrites = Overwrites()
    voice: bool = False
    age_restricted: bool = False


@dataclass(frozen=True, slots=True)
class TeamMember:
    id: str
    guest: bool = False  # they see only the channels that they were put in, as do people from other workspaces
    moderator: bool = False  # on a platform without roles
    roles: frozenset[str] = frozenset()
    muted: bool = False


class Access(Protocol):
    """One workspace or server during one turn. It may keep what it has looked up, since each turn gets its own.

    Each method makes a bounded number of calls, and raises `PlatformError` where that cannot settle the matter.
    """

    has_roles: bool  # whether roles and overwrites say who may read a channel, instead of a list of members

    async def channel(self, id: str) -> TeamChannel | None:
        """None if this workspace or server has no such channel that Footnote can see."""

    async def channels_named(self, name: str) -> list[TeamChannel]:
        """Those whose name is `name`, once both are `folded`."""

    async def member(self, person: str) -> TeamMember | None:
        """None for someone who has left."""

    async def is_in(self, channel: TeamChannel, person: str) -> bool:
        """Whether someone is on the list of a channel's or a private thread's members."""

    async def is_in_group(self, group: str, person: str) -> bool:
        """Whether someone is in the user group, or holds the role, with this id."""

    async def members_of(self, channel: TeamChannel) -> set[str]:
        """The ids on a channel's list of members. Only where there are no roles."""

    async def members_of_group(self, group: str) -> set[str]:
        """Empty for an id that is no user group's. Only where there are no roles."""

    async def people(self, ids: Collection[str]) -> list[TeamMember]:
        """Those of them who can read: no bots and no closed accounts. Someone unknown counts as a guest."""

    async def roles(self) -> Roles | None:
        """None where lists of members say who may read."""
