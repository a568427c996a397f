"""The questions about permissions that the core asks a platform. Each adapter answers by its platform's own rules."""

from dataclasses import dataclass
from typing import Literal, Protocol

from agent_core.conversation.events import Message, ThreadId


@dataclass(frozen=True, slots=True)
class TeamChannel:
    """A channel, or a thread on a platform where threads have their own readers.

    An adapter may subclass it to add what its own rules need. Pass it back only to the adapter that it came from.
    """

    id: str
    name: str = ""
    # Who may enter: any full member, only those who were invited, or the two people of a direct conversation.
    # A platform's permissions may still hide an open channel from some members: see `Access.is_visible_to_all`.
    entry: Literal["open", "invited", "direct"] = "invited"
    joined: bool = True  # Footnote is in it, and so can read its history and post
    read_only: bool = False  # only moderators may post, or nobody may
    parent: "TeamChannel | None" = None  # for a thread, the channel that it is in


@dataclass(frozen=True, slots=True)
class TeamMember:
    id: str
    guest: bool = False  # a guest or someone from another workspace: they see only the channels that they were added to


@dataclass(frozen=True, slots=True)
class Reader:
    """Someone who can read an answer. With no id, it stands for all who cannot be listed and hold only these roles."""

    id: str = ""
    name: str = ""
    email: str = ""  # as the team's own workspace vouches for it
    roles: frozenset[str] = frozenset()


STRANGER = Reader()


@dataclass(frozen=True, slots=True)
class Grant:
    """The people who may read something that is not public. Matching any one part is enough."""

    # Of people, user groups, roles, servers, and channels, which stand for their readers.
    ids: frozenset[str] = frozenset()
    whole_team: bool = False  # every full member, but no guest and nobody from another organisation


class Access(Protocol):
    """The permissions of one workspace or server. Each turn gets its own, so it may cache what it looks up.

    Each method makes a bounded number of calls, and raises `PlatformError` if that is not enough to answer.
    `agent_core.access` asks these questions, and treats such an error as a refusal.
    """

    async def channel(self, id: str) -> TeamChannel | None:
        """The channel with this id. None if this workspace or server has no such channel that Footnote can see."""

    async def channel_at(self, place: ThreadId) -> TeamChannel | None:
        """The thread, if threads have their own permissions on this platform, and otherwise its channel."""

    async def channels_named(self, name: str) -> list[TeamChannel]:
        """The channels with this name. Names are compared after `normalise_name`, which drops case and punctuation."""

    async def member(self, person: str) -> TeamMember | None:
        """The person with this id. None for someone who is unknown here or has left."""

    def proves_access(self, message: Message, channel: str) -> bool:
        """Does the message itself prove that its author may read this channel, so that no look-up is needed?"""

    async def all_may_read(self, message: Message, grant: Grant, *, private: bool) -> bool:
        """Does the grant cover the message's author, and everyone else who will be able to read the answer?

        `private` means that only the author will see the answer.
        """

    async def covers_channel(self, grant: Grant, channel: str) -> bool:
        """Does the grant cover everyone who can read this channel?"""

    async def reader(self, person: str) -> Reader | None:
        """The person with this id. None for someone who is unknown here or has left."""

    async def readers_of(self, channel: str) -> list[Reader]:
        """Everyone who can read a channel, without bots and closed accounts. `STRANGER` if nothing is known of some."""

    async def everyone(self) -> list[Reader]:
        """All members and guests, without bots and closed accounts. Empty if the platform does not list them."""

    async def is_visible_to_all(self, channel: TeamChannel) -> bool:
        """Can an ordinary member, who has no special role or invitation, see this channel?"""

    async def may_post(self, person: str, channel: TeamChannel) -> bool:
        """May this person post in this channel? Never in a direct conversation."""

    async def is_moderator(self, person: str, channel: str = "") -> bool:
        """Is this person a moderator of this channel or, with no channel, of the whole workspace or server?"""

    async def is_in_group(self, group: str, person: str) -> bool:
        """Is this person in the user group, or do they hold the role, with this id?"""

    async def people_in(self, id: str) -> list[str]:
        """The person with this id, or the people in this user group. Empty if the platform does not list them."""

    async def is_role(self, id: str) -> bool:
        """Is this the id of a role? On Discord, a role's id looks just like a person's."""
