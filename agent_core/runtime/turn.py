"""`Turn`: what commands and turn policies are given."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

from agent_core.access.permissions import may_read_history
from agent_core.agent import Agent
from agent_core.conversation.team import Team
from agent_core.runtime.feature import Feature
from agent_core.runtime.records.profiles import Profile
from agent_core.runtime.records.progress import SILENCE, Outcome, Progress
from agent_core.runtime.records.threads import update_thread
from agent_core.runtime.replies.delivery import Delivery
from agent_core.runtime.replies.drafts import Draft
from agent_core.runtime.services import Services
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.runtime.usage import MeteredModel, UsageRecorder


class Turn:
    """One attempt at replying to one message."""

    def __init__(self, services: Services, agent: Agent, progress: Progress) -> None:
        self.services, self.records, self.settings = services, services.records, services.settings
        self.progress = progress
        self.message = message = progress.message
        self.command = services.parse_command(message)
        self.platform = services.platform_of(message.thread)
        self.delivery = Delivery(self.platform, progress)
        self.draft = Draft(message.turn, services.settings.redact)
        self.meter = MeteredModel(agent.model, services, message)
        self.usage = UsageRecorder(services, progress, self.meter)
        self.agent = services.telemetry.instrument(replace(agent, model=self.meter))
        self.answered = asyncio.Event()  # set once the reply is shown, or never will be
        self.side_tasks: list[asyncio.Task[None]] = []
        self.stayed_silent = False
        self.has_failed = False  # it could not be answered, though a feature may show something other than an apology
        self.policies_by_feature: Mapping[Feature, TurnPolicy] = {}
        self._may_read_history: bool | None = None

    def __enter__(self) -> Self:
        """Ask each feature for its policy."""
        self.policies_by_feature = {
            each: policy for each in self.services.features if (policy := each.turn_policy(self))
        }
        return self

    def __exit__(self, *exception: object) -> None:
        """The policies refer back to the turn, and that cycle would keep all that it read in memory."""
        self.policies_by_feature = {}

    @property
    def policies(self) -> Iterable[TurnPolicy]:
        return self.policies_by_feature.values()

    @cached_property
    def team(self) -> Team | None:
        """The workspace or server of the message, if there is one."""
        return self.services.team_of(self.message)

    async def may_read_from(self, authors: Iterable[str]) -> bool:
        """Whether the asker may be given what these people said or asked earlier in this thread.

        The platform is asked at most once, and not at all if the asker is the only author.
        """
        if all(author == self.message.author.id for author in authors):
            return True
        if self._may_read_history is None:
            self._may_read_history = await may_read_history(self.team, self.message)
        return self._may_read_history

    async def profile(self) -> Profile:
        return await self.services.profile_of(self.message)

    async def stay_silent(self) -> Outcome:
        """Show nothing. The thread's next turn then reads this message from the platform's history."""
        self.stayed_silent = True
        await update_thread(self.records, self.message.thread, missed_at=self.message.sent_at)
        return SILENCE

    def start_side_task(self, work: Coroutine[None, None, None]) -> None:
        """Run work beside the answer. Its model calls count for this turn, and the next turn waits briefly for it."""

        async def run() -> None:
            await work
            await self.usage.update()

        self.side_tasks.append(self.services.background.start(run()))
