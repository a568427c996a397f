"""`Readers`: everyone who will be able to read one answer, and what they may all read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from agent_core.access.acl import ACL, TEAM
from agent_core.access.gate import AudienceGate
from agent_core.conversation import Message, Platform
from agent_core.conversation.access import STRANGER, Reader
from agent_core.conversation.team import has_teams


@dataclass(frozen=True, slots=True)
class Readers:
    """The readers of one answer. With no gates they count as strangers, who may read only what is public."""

    gates: Sequence[AudienceGate] = ()  # one for each workspace or server that the readers may belong to
    channel: str = ""  # where the answer is asked for
    is_operator: bool = False  # at a terminal or in a program: counts as a team member, but is in no channel or group

    @classmethod
    def of(cls, platform: Platform, message: Message, homes: Collection[str], *, private: bool) -> "Readers":
        """The readers of the answer to a message.

        `homes` are the team's own workspaces or servers. `private` means that only the asker will see the answer. A
        direct message on Discord belongs to no server, so its sender may read whatever any home server lets them.
        """
        thread = message.thread
        if not has_teams(platform):
            return cls(channel=thread.channel)
        if thread.space:
            asked = [message] if thread.space in homes else []
        else:
            asked = [replace(message, thread=replace(thread, space=home)) for home in sorted(homes)]
        return cls([AudienceGate(platform.team(each), each, private=private) for each in asked], thread.channel)

    async def may_read(self, acl: ACL) -> bool:
        if acl.is_public or (self.is_operator and TEAM in acl.entries):
            return True
        for gate in self.gates:
            if await gate.allows(acl):
                return True
        return False

    async def listed(self) -> list[frozenset[Reader]]:
        """The readers as each of their workspaces or servers knows them."""
        return [await gate.readers() for gate in self.gates] or [frozenset([STRANGER])]

    @property
    def unsure(self) -> bool:
        """Whether something was denied only because the platform could not be asked."""
        return any(gate.unsure for gate in self.gates)
