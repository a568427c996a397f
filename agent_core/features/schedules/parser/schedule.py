"""The parser's input and output: a person's message, a request, and the schedule that says when it is due."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from agent_core.text.times.weekdays import DAYS, EVERY_DAY, week_of
from agent_core.text.times.zones import zone_name

HERE = "here"  # as a request's channel: the place where it was asked
ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth", -1: "last"}


@dataclass(frozen=True, slots=True)
class Schedule:
    """When a reminder or briefing is due. It is stored as JSON, so its fields must keep their names."""

    hour: int
    minute: int
    days: tuple[int, ...]  # Monday is 0
    timezone: str
    weeks: int = 1  # 2 means every other week, and so on
    first_week: int = 0  # the week from which `weeks` counts, as `week_of` numbers it
    monthly: int = 0  # the day of the month; with `days`, which such weekday of the month; -1 is the last
    once: float = 0  # the Unix time of a one-off schedule, or 0 if it repeats

    def next_after(self, moment: float) -> datetime:
        """Return the first due time after `moment`. A one-off schedule returns its own time, even if that is past.

        A time that a daylight-saving change skips is due right after the change. A time that occurs twice is due once.
        """
        start = datetime.fromtimestamp(self.once or moment, ZoneInfo(self.timezone))
        if self.once:
            return start
        times = CronSim(f"{self.minute} {self.hour} {self._cron_days()}", start)
        return next(due for due in times if (week_of(due) - self.first_week) % self.weeks == 0)

    def _cron_days(self) -> str:
        if self.monthly and not self.days:
            return f"{'L' if self.monthly < 0 else self.monthly} * *"
        which = "" if not self.monthly else "L" if self.monthly < 0 else f"#{self.monthly}"
        return "* * " + ",".join(f"{day + 1}{which}" for day in self.days)

    def __str__(self) -> str:
        return f"at {self.hour:02}:{self.minute:02} {self._spoken_days()} ({zone_name(self.timezone)})"

    def _spoken_days(self) -> str:
        names = ", ".join(DAYS[day] for day in self.days)
        if self.once:
            due = self.next_after(0)
            return f"on {due:%A} {due.day} {due:%B %Y}"
        if self.monthly > 0 and not self.days:
            return f"on day {self.monthly} of each month"
        if self.monthly:
            return f"on the {ORDINALS[self.monthly]} {names or 'day'} of each month"
        if self.weeks > 1:
            return f"every other {names}" if self.weeks == 2 else f"every {self.weeks} weeks on {names}"
        named = {EVERY_DAY: "every day", (0, 1, 2, 3, 4): "on weekdays", (5, 6): "at weekends"}
        return named.get(self.days) or "on " + ", ".join(f"{DAYS[day]}s" for day in self.days)


@dataclass(frozen=True, slots=True)
class Said:
    """A message from the person who is asking, and the Unix time at which they sent it."""

    text: str
    at: float


@dataclass(frozen=True, slots=True)
class ScheduleRequest:
    """A request for a briefing or a reminder, as it was understood."""

    topic: str
    schedule: Schedule
    channel: str = ""  # `#name` or `HERE`, if it names one
    reminder: bool = False
    assumed: str = ""  # a sentence on any assumption, such as that "at 3" is in the afternoon
