"""Everyone who will be able to read one answer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from agent_core.access.acl import ACL, TEAM
from agent_core.access.gate import AudienceGate
from agent_core.conversation import Message, Platform
from agent_core.conversation.team import TeamPlatform


@dataclass(frozen=True, slots=True)
class Readers:
    """With no gate they are strangers, who may read only what is public."""

    gates: Sequence[AudienceGate] = ()  # one for each workspace or server that can vouch for them
    channel: str = ""  # where the answer is asked for
    is_operator: bool = False  # at a terminal or in a program: one of the team, but in no channel or group

    @classmethod
    def of(cls, platform: Platform, message: Message, homes: Collection[str], *, private: bool) -> "Readers":
        """`homes` are the team's own workspaces or servers. `private` says that only the asker will read.

        A direct message on Discord belongs to no server, so any home server may vouch for its sender.
        """
        thread = message.thread
        if not isinstance(platform, TeamPlatform):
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

    @property
    def unsure(self) -> bool:
        """Whether something was denied only because the platform could not be asked."""
        return any(gate.unsure for gate in self.gates)
