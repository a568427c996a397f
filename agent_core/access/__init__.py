"""The audience rule: a message or document is used only if everyone who can read the answer may read it too."""

from agent_core.access.acl import ACL, PUBLIC, SOURCE, TEAM
from agent_core.access.gate import AudienceGate, channel_at
from agent_core.access.readers import Readers

__all__ = ["ACL", "PUBLIC", "SOURCE", "TEAM", "AudienceGate", "Readers", "channel_at"]
