"""Reading "the weather at 7:30 on weekdays" or "to call Sam tomorrow at 3" as a topic and a schedule.

The wording is read here because date libraries guess: each one tried took some everyday phrase for another time, and
said nothing. A request is accepted only if every word about time is placed and has one meaning. Otherwise Footnote
asks, or a model proposes a reading, which `proposals` checks.
"""

from agent_core.features.schedules.parser.errors import Unplaced, Unsupported
from agent_core.features.schedules.parser.requests import (
    EXAMPLE,
    REMINDER_EXAMPLE,
    read_briefing,
    read_reminder,
    read_request,
)
from agent_core.features.schedules.parser.schedule import HERE, Said, Schedule, ScheduleRequest
from agent_core.text.times.errors import ScheduleError

__all__ = [
    "EXAMPLE",
    "HERE",
    "REMINDER_EXAMPLE",
    "Said",
    "Schedule",
    "ScheduleError",
    "ScheduleRequest",
    "Unplaced",
    "Unsupported",
    "read_briefing",
    "read_reminder",
    "read_request",
]
