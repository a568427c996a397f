"""The tools with which a model reads a request about schedules. They only note what it proposes: code does the rest."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any, Literal
from zoneinfo import ZoneInfo

from agent_core.features.schedules.parser import Said
from agent_core.features.schedules.parser.proposals import Proposal
from agent_core.models import Call, Entry, ModelEntry, ToolEntry, UserEntry
from agent_core.text.times.weekdays import EVERY_DAY, days_in
from agent_core.tools import Tool, ToolError, tool
from agent_core.tools.decorator import FunctionTool

SCHEDULE_TOOLS = ("set_schedule", "list_schedules", "cancel_schedule")  # an operator can switch these off

PROMPT = """\
You manage one person's reminders and briefings. A reminder repeats their words to them at a time. A briefing looks \
a topic up and sends the answer, once or on a schedule. Reply only with tool calls.

- Never guess. If the day, the hour or am/pm could be meant in two ways, or depends on something that you were not \
told, call ask_back.
- Copy the topic from their words, without the words that say when it is due.
- Give times as they said them, on the 24-hour clock. Do not convert between time zones.
- Nothing can repeat more often than daily or less often than monthly, start later, or end by itself. To change one, \
they must cancel it and set another. Say so with ask_back.
- Call answer_question if the message is about something else, or asks something else as well."""

# For a small model: what is said on Monday 5 May 2031, and the call that it needs.
_EXAMPLES: Sequence[tuple[str, str, dict[str, Any]]] = (
    ("buzz me thurs 4pm to ring the plumber", "set_schedule",
     {"kind": "reminder", "topic": "to ring the plumber", "time": "16:00", "date": "2031-05-08"}),
    ("remind me before the party to buy ice", "ask_back", {"question": "On which day, and at what time?"}),
    ("I want the gold price every Monday and Thursday at 8am", "set_schedule",
     {"kind": "briefing", "topic": "the gold price", "time": "08:00", "repeat": "Mon, Thu"}),
    ("give me a formula that adds up sales for every month", "answer_question", {}),
    ("remind me in one and a quarter hours to feed the fish", "set_schedule",
     {"kind": "reminder", "topic": "to feed the fish", "in_minutes": 75}),
    ("get rid of my reminder for the plumber", "cancel_schedule", {"about": "plumber"}),
    ("remind me half an hour before 2pm tomorrow to find the keys", "set_schedule",
     {"kind": "reminder", "topic": "to find the keys", "time": "13:30", "date": "2031-05-06"}),
    ("have I got any reminders?", "list_schedules", {}),
    ("remind me the title of the book we chose on Tuesday", "answer_question", {}),
    ("update me on the floods each day at 7pm", "set_schedule",
     {"kind": "briefing", "topic": "the floods", "time": "19:00", "repeat": "daily"}),
    ("remind me sometime in autumn to order bulbs", "ask_back", {"question": "On which date?"}),
)  # fmt: skip
_EXAMPLES_CALENDAR = (
    "(Now: Mon 2031-05-05 11:00, Europe/Oslo. Coming days: Tue 2031-05-06, Wed 2031-05-07, Thu 2031-05-08.)"
)

NOTED = "Noted."
_CALENDAR_DAYS = 14


@tool(local=True, status="Reading the request", privacy="derived")
async def manage_schedules() -> str:
    """Call this first and alone if the asker's own message asks to be reminded or sent something later or regularly."""
    return "Other code deals with that. Answer only whatever else the message asks."


class ScheduleTools:
    """The scheduling tools for one turn. The attributes collect what the model's calls have asked for."""

    def __init__(self) -> None:
        self.proposals: list[Proposal] = []
        self.cancellations: list[tuple[str, bool]] = []
        self.wants_list = False
        self.question = ""
        self.wants_answer = False

    def tools(self) -> list[Tool]:
        return [each.of(self) for each in _tools()]

    async def set_schedule(
        self,
        kind: Literal["reminder", "briefing"],
        topic: str,
        time: str = "",
        date: str = "",
        repeat: str = "",
        in_minutes: float = 0,
        every_weeks: int = 1,
        nth_of_month: int = 0,
        timezone: str = "",
        channel: str = "",
    ) -> str:
        """Set one reminder or briefing. Give `time` (HH:MM) with either `date` (YYYY-MM-DD) or `repeat` ("daily", "weekdays", "Mon, Thu"), or give only `in_minutes`. For monthly, `nth_of_month` is the day, or with `repeat` which such weekday; -1 is the last. Give `timezone` (IANA) and `channel` ("#name" or "here") only if they name one."""  # noqa: E501
        self.proposals.append(
            Proposal(
                kind == "reminder", topic, in_minutes, _clock(time), _day(date), _weekdays(repeat, nth_of_month),
                every_weeks, nth_of_month, timezone.strip(), channel,
            )
        )  # fmt: skip
        return NOTED

    async def list_schedules(self) -> str:
        """Show them their reminders and briefings."""
        self.wants_list = True
        return NOTED

    async def cancel_schedule(self, about: str = "", every: bool = False) -> str:
        """Cancel the one that a word or two of theirs name, such as "rent" or "8am briefing", or `every` such one."""
        self.cancellations.append((about, every))
        return NOTED

    async def ask_back(self, question: str) -> str:
        """Set nothing, and ask them one short question."""
        self.question = question
        return NOTED

    async def answer_question(self) -> str:
        """Have their message answered as an ordinary question."""
        self.wants_answer = True
        return NOTED


def examples_for(tools: Sequence[Tool]) -> list[Entry]:
    offered, entries = {each.name for each in tools}, list[Entry]()
    for said, name, arguments in (example for example in _EXAMPLES if example[1] in offered):
        call = Call(f"example{len(entries):02}", name, arguments)
        entries += [UserEntry(f"{said}\n\n{_EXAMPLES_CALENDAR}"), ModelEntry("", (call,)), ToolEntry(call.id, NOTED)]
    return entries


def with_calendar(said: Said, timezone: str, earlier: Sequence[str]) -> str:
    """A message as the model is given it. Models miscount days, so the coming ones are listed."""
    now = datetime.fromtimestamp(said.at, ZoneInfo(timezone))
    coming = ", ".join(f"{now + timedelta(ahead):%a %Y-%m-%d}" for ahead in range(1, _CALENDAR_DAYS + 1))
    before = "".join(f"\n\n(Earlier I asked: {text})" for text in earlier)
    return f"{said.text}{before}\n\n(Now: {now:%a %Y-%m-%d %H:%M}, {timezone}. Coming days: {coming}.)"


def _clock(text: str) -> time | None:
    if not text.strip():
        return None
    if not (found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?", text.strip())):
        raise ToolError("`time` must be HH:MM.")
    return time(int(found[1]), int(found[2]))


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        raise ToolError("`date` must be a real day, as YYYY-MM-DD.") from None


def _weekdays(text: str, nth_of_month: int) -> tuple[int, ...]:
    text = text.strip().lower()
    if text in ("", "no", "none", "once") or (nth_of_month and text == "monthly"):
        return ()
    if text in ("daily", "every day"):
        return EVERY_DAY
    if not (days := days_in(text)) or re.search(r"\d|\b(?:other|except|not|but|first|last|month\w*|\w+ly)\b", text):
        raise ToolError('`repeat` must be "daily" or days of the week.')
    return days


@cache
def _tools() -> list[FunctionTool[Any, Any]]:
    statuses: dict[Callable[..., Any], str] = {
        ScheduleTools.set_schedule: "Checking the time",
        ScheduleTools.list_schedules: "Listing your reminders and briefings",
        ScheduleTools.cancel_schedule: "Looking for what to cancel",
        ScheduleTools.ask_back: "Asking back",
        ScheduleTools.answer_question: "Reading the question",
    }
    return [tool(local=True, status=status)(method) for method, status in statuses.items()]
