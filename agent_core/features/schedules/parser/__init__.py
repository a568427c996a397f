"""Parses "the weather at 7:30 on weekdays" or "to call Sam tomorrow at 3" into a topic and a schedule.

The grammar is Footnote's own because date libraries guess: they misread everyday phrases without reporting any doubt. A
request is accepted only if the grammar accounts for every time word in it, and each has one meaning. Otherwise Footnote
asks the person, or a model proposes a reading, which `proposals` checks.
"""

from agent_core.features.schedules.parser.errors import ScheduleError, Unplaced, Unsupported
from agent_core.features.schedules.parser.requests import (
    EXAMPLE,
    REMINDER_EXAMPLE,
    read_briefing,
    read_reminder,
    read_request,
)
from agent_core.features.schedules.parser.schedule import HERE, Said, Schedule, ScheduleRequest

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
