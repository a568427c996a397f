"""The `weather` tool."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from agent_core.conversation import Picture, Source
from agent_core.features.weather import forecast, open_meteo, openweathermap, places
from agent_core.features.weather.chart import forecast_chart
from agent_core.features.weather.comfort import Conditions, Preferences
from agent_core.features.weather.forecast import Forecast, Period
from agent_core.features.weather.places import Locality
from agent_core.features.weather.report import Report, asked_days
from agent_core.tools import Context
from agent_core.tools.decorator import FunctionTool, Tool, tool
from agent_core.tools.result import ToolError, ToolResult, heading_size

# What models write when they were given no place, such as "Ann's location".
_HOME = re.compile(r"|home|here|unknown|(?:my|your) (?:home|city)|(?:(?:my|your|.{1,40}['’]s) )?(?:current )?location")
_PLACE_CHARS = 200


def _unit_system(units: object) -> object:
    initial = str(units).strip(" °").lower()[:1]
    return {"c": "metric", "m": "metric", "f": "imperial", "i": "imperial"}.get(initial, units)


@dataclass(frozen=True)
class Weather:
    """The tool for one person."""

    preferences: Preferences = field(default_factory=Preferences)
    reported: list[Conditions] | None = None  # if given, it collects what they are told, for "I was freezing" later

    def as_tool(self) -> Tool:
        return _unbound_tool().of(self)

    async def weather(
        self,
        context: Context,
        place: Annotated[str, Field(description="Town, or “Town, Region”. Leave out for the asker's home")] = "",
        day: Annotated[str, Field(description="tomorrow, a weekday, weekend or a date. Leave out for all")] = "",
        units: Annotated[Literal["", "metric", "imperial"], BeforeValidator(_unit_system)] = "",
        chart: bool = False,
    ) -> ToolResult:
        """Weather now and for the coming days, to advise on clothes or plans. Set chart only if asked for one."""
        preferences = self.preferences
        if _HOME.fullmatch(place.strip().lower()) and not (place := preferences.home):
            raise ToolError("No place was given, and the asker has no home place. Ask them which place they mean.")
        if len(place) > _PLACE_CHARS or not re.search(r"\w", place):
            raise ToolError("Give the name of one town.")
        where, found = await _look_up(place, context)
        report = Report(found, preferences.comfort, (units or preferences.units) == "imperial")

        periods, notes = asked_days(found, day), [report.limits()]
        if not periods:
            periods = [found.now, *found.days]
            if not re.fullmatch(r"(?:all|(?:this |the )?week|forecast|(?:next )?\d+[ -]days?)?", day.strip().lower()):
                notes.insert(0, f"The day asked for is not among the {len(found.days)} that the forecast covers.")
        pictures = (await _chart(where, report),) if chart and found.days else ()
        if pictures:
            notes.append("The chart is attached to your answer.")

        title, text = f"Weather in {where.label}", " ".join(notes)
        shown = _periods_that_fit(periods, report, context.budget - heading_size(title) - len(text))
        if self.reported is not None:
            self.reported.extend(period.conditions for period in shown)
        source = Source(title, found.url, "\n".join(map(report.line, shown)), found.credit)
        return ToolResult(text, (source,), pictures)


@cache
def _unbound_tool() -> FunctionTool[..., Any]:
    return tool(status="Checking the weather in {place}", privacy="public")(Weather.weather)


async def _look_up(text: str, context: Context) -> tuple[Locality, Forecast]:
    provider = openweathermap if context.settings.openweathermap_api_key else open_meteo

    async def search(name: str, area: str) -> list[Locality]:
        key = (provider.SERVICE, name.lower(), area.lower())
        return list(await context.cache.get(key, places.SECONDS, lambda: provider.search(name, area, context)))

    place = await places.find(text, search)
    key = (provider.SERVICE, place)
    return place, await context.cache.get(key, forecast.SECONDS, lambda: provider.forecast(place, context))


def _periods_that_fit(periods: list[Period], report: Report, room: int) -> list[Period]:
    """As many whole lines as there is room for, and at least one."""
    for count, period in enumerate(periods):
        if (room := room - len(report.line(period)) - 1) < 0:
            return periods[: count or 1]
    return periods


async def _chart(place: Locality, report: Report) -> Picture:
    def degrees(value: float | None) -> float:
        return float("nan") if value is None else report.degrees(value)

    days = report.forecast.days
    return await forecast_chart(
        place.label,
        [day.day for day in days],
        lows=[degrees(day.low) for day in days],
        highs=[degrees(day.conditions.temperature) for day in days],
        chances=[day.chance for day in days],
        scale=report.scale,
        credit=report.forecast.credit,
    )
