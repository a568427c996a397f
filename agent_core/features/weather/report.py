"""A forecast in words, in a person's units and against their comfort."""

import re
from dataclasses import dataclass
from datetime import date

from agent_core.features.weather.comfort import Comfort, verdicts
from agent_core.features.weather.forecast import Forecast, Period

_KM_IN_MILE = 1.609344
_MM_IN_INCH = 25.4


@dataclass(frozen=True, slots=True)
class Report:
    forecast: Forecast
    comfort: Comfort
    imperial: bool

    @property
    def scale(self) -> str:
        return "°F" if self.imperial else "°C"

    def degrees(self, celsius: float) -> float:
        return round(celsius * 1.8 + 32) if self.imperial else round(celsius, 1)

    def speed(self, kmh: float) -> str:
        return f"{kmh / _KM_IN_MILE:.0f} mph" if self.imperial else f"{kmh:.0f} km/h"

    def line(self, period: Period) -> str:
        return f"{self._name(period)}: {', '.join(self._facts(period))}. Verdict: {self._verdict(period)}."

    def _name(self, period: Period) -> str:
        if period is self.forecast.now:
            return f"Now ({self.forecast.time:%H:%M} local time)"
        today = "Today" if self.forecast.whole_today else "Rest of today"
        relative = {0: f"{today}, ", 1: "Tomorrow, "}.get((period.day - self.forecast.now.day).days, "")
        return f"{relative}{period.day:%a} {period.day.day} {period.day:%b}"

    def _facts(self, period: Period) -> list[str]:
        now, facts = period.conditions, []
        if span := [f"{self.degrees(value):g}" for value in (period.low, now.temperature) if value is not None]:
            facts.append(f"{' to '.join(dict.fromkeys(span))} {self.scale}")
        if period.feels_like is not None:
            facts.append(f"feels like {self.degrees(period.feels_like):g} {self.scale}")
        if period.sky:
            facts.append(period.sky)
        if period.chance is not None:
            facts.append(f"{period.chance:.0f}% chance of {'snow' if 'snow' in period.sky else 'rain'}")
        if period.amount:
            facts.append(f"{period.amount / _MM_IN_INCH:.2f} in" if self.imperial else f"{period.amount:g} mm")
        if now.cloud is not None:
            facts.append(f"cloud {now.cloud:.0f}%")
        if now.wind is not None:
            facts.append(f"wind {self.speed(now.wind)}")
        if period.humidity is not None:
            facts.append(f"humidity {period.humidity:.0f}%")
        return facts

    def _verdict(self, period: Period) -> str:
        found = list(verdicts(period.conditions, self.comfort))
        if period.conditions.temperature is not None and not {"cold", "hot"} & set(found):
            found.insert(0, "mild")
        if "cold" not in found and period.low is not None and period.low < self.comfort.cold:
            found.insert(1, "cold at night")
        return ", ".join([*found, "wet" if period.wet else "dry"])

    def limits(self) -> str:
        comfort = self.comfort
        return (
            f"For this person, cold is below {self.degrees(comfort.cold):g} {self.scale}, hot above "
            f"{self.degrees(comfort.hot):g} {self.scale}, cloudy above {comfort.cloudy:.0f}%, windy above "
            f"{self.speed(comfort.windy)}. Base any advice on the verdict, and give the reason."
        )


def asked_days(forecast: Forecast, asked: str) -> list[Period]:
    """The days that `asked` names, such as "tomorrow", "Sat", "the weekend", "26 Dec" or "2026-12-26"."""
    asked = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", asked.lower())
    asked = re.sub(r"day after tomorrow", "in 2 days", asked)
    days = [period for period in forecast.days if _names(asked, period.day, forecast.now.day)]
    return [forecast.now, *days] if re.search(r"\b(?:now|today|current)", asked) else days


def _names(asked: str, day: date, today: date) -> bool:
    month, ahead = f"{day:%b}".lower(), (day - today).days
    if dated := re.search(r"\b(\d{4})[-/.](\d\d?)[-/.](\d\d?)", asked):
        return tuple(map(int, dated.groups())) == (day.year, day.month, day.day)
    if re.search(r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", asked):
        return month in asked and bool(re.search(rf"\b0?{day.day}\b", asked))
    spellings = [rf"{day:%a}".lower(), rf"in {ahead} days?"]
    if ahead == 0:
        spellings.append("today|tonight|this (?:morning|afternoon|evening)")
    elif ahead == 1:
        spellings.append("tomorrow")
    if day.weekday() >= 5 and today.weekday() + ahead < 7:
        spellings.append("weekend")
    return bool(re.search(rf"\b(?:{'|'.join(spellings)})", asked)) and not re.search(r"\b(?:last|next week)", asked)
