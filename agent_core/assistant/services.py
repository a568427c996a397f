"""What every part of the assistant works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent_core.assistant.background import Background
from agent_core.assistant.monitoring import Metrics
from agent_core.conversation import Message, Platform, ThreadId
from agent_core.settings import Settings
from agent_core.store import Inbox, Store

TERMINAL = "terminal"  # the platform on which the asker is the operator


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    inbox: Inbox
    platforms: Mapping[str, Platform]
    metrics: Metrics = field(default_factory=Metrics)
    background: Background = field(default_factory=Background)

    def platform_of(self, thread: ThreadId) -> Platform:
        return self.platforms[thread.platform]

    async def running_in(self, thread: ThreadId) -> Message | None:
        """The message that is being answered in a thread, even if the thread is only that answer's offshoot."""
        lane = self.platform_of(thread).lane
        if message := await self.inbox.first(lane, thread):
            return message
        message = await self.inbox.first(lane, ThreadId(thread.platform, thread.space, thread.channel))
        return message if message and message.offshoot == thread else None
