"""What the schedules feature adds to Footnote."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent_core.conversation import Message
from agent_core.features.schedules.commands import COMMANDS
from agent_core.features.schedules.job import send_briefings
from agent_core.features.schedules.policy import DuePolicy, RequestPolicy
from agent_core.features.schedules.records import BRIEFINGS, briefings_of, save_briefing
from agent_core.features.schedules.scheduler import Scheduler, list_briefings
from agent_core.features.schedules.tools import SCHEDULE_TOOLS, manage_schedules
from agent_core.runtime.events import CommandRan, FeatureEvent, TimezoneChanged
from agent_core.runtime.feature import Feature, Job
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy


class SchedulesFeature(Feature):
    commands = COMMANDS
    kinds = (BRIEFINGS,)
    turn_tools = dict.fromkeys((*SCHEDULE_TOOLS, manage_schedules.name), "")

    def jobs(self) -> Sequence[Job]:
        return [Job(partial(send_briefings, self.services))]

    async def on_event(self, event: FeatureEvent) -> None:
        match event:
            case CommandRan(message) if message.edited_at:
                await Scheduler(self.services, message).withdraw_earlier_version()
            case TimezoneChanged():
                await self._move_to_new_timezone(event)

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        if turn.message.kind.is_scheduled:
            return DuePolicy(turn)
        return RequestPolicy(turn) if turn.message.kind.asker_is_waiting else None

    async def home_section(self, viewer: Message) -> str:
        return list_briefings(await briefings_of(self.services.records, viewer.person))

    async def _move_to_new_timezone(self, change: TimezoneChanged) -> None:
        """Move the person's repeating schedules from their former time zone to the new one. Others stay as they are."""
        records = self.services.records
        for briefing in await briefings_of(records, change.person):
            if briefing.schedule.timezone == change.former and not briefing.schedule.once:
                schedule = replace(briefing.schedule, timezone=change.timezone)
                await save_briefing(records, replace(briefing, schedule=schedule))
