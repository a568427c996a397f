"""Days of the week: their names, and reading lists and ranges of them, such as Mon-Wed and Friday."""

import re
from datetime import date

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EVERY_DAY = tuple(range(7))
DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?\b"
DAY_GROUP = r"(?:week ?day|work(?:ing)? ?day|business day|weekend)"


def days_in(text: str) -> tuple[int, ...]:
    """Return the days of the week that the text names, in order. Monday is 0."""
    text = re.sub(f"{DAY_GROUP}s?", lambda group: "sat-sun" if "end" in group[0] else "mon-fri", text.lower())
    days: list[int] = []
    for reaches, name in re.findall(rf"(to|through|thru|-|–)? ?\b({DAY})", text):
        day = [full[:3].lower() for full in DAYS].index(name[:3])
        while reaches and days and days[-1] != day:
            days.append((days[-1] + 1) % 7)
        days.append(day)
    return tuple(sorted(set(days)))


def week_of(day: date) -> int:
    """Return the number of a day's week. Weeks begin on Monday, and the numbers do not restart each year."""
    return (day.toordinal() - 1) // 7
