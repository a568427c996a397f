"""OpenWeatherMap's free plan: current weather, and five days in steps of three hours."""

import asyncio
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import groupby
from statistics import fmean, mode
from typing import Any

from agent_core.features.weather.comfort import Conditions
from agent_core.features.weather.forecast import Forecast, Period, rounded
from agent_core.features.weather.places import Locality, country_code, region_code
from agent_core.tools import Context
from agent_core.tools.http import reading

SERVICE = "OpenWeatherMap"
_CREDIT = "Weather data provided by OpenWeather"
_KMH = 3.6  # in one m/s
_FIRST_DRY_CODE = 700
_LEAST_STEPS = 6  # a last day with fewer has not reached its afternoon


async def search(name: str, area: str, context: Context) -> list[Locality]:
    """Find places by name.

    The service takes a country's code, or a state's code followed by "US". An area such as CA or DE can be either, so
    both are tried.
    """
    country, region = country_code(area), region_code(area)
    queries = []
    if country:
        queries.append(f"{name},{country}")
    if region:
        queries.append(f"{name},{region},US")
    replies = [await _ask(context, "/geo/1.0/direct", q=query, limit=5) for query in queries or [name]]
    with reading(SERVICE):
        return [
            Locality(hit["name"], hit["lat"], hit["lon"], hit.get("state", ""), hit.get("country", ""))
            for reply in replies
            for hit in reply
        ]


async def forecast(place: Locality, context: Context) -> Forecast:
    where: dict[str, str | float] = {"lat": place.latitude, "lon": place.longitude, "units": "metric"}
    current, coming = await asyncio.gather(
        _ask(context, "/data/2.5/weather", **where), _ask(context, "/data/2.5/forecast", **where)
    )
    with reading(SERVICE):
        zone = timezone(timedelta(seconds=coming["city"]["timezone"]))
        time = datetime.fromtimestamp(current["dt"], UTC).astimezone(zone)
        main, sky = current["main"], current["weather"][0]
        now = Period(
            time.date(),
            sky["description"],
            _conditions([current]),
            sky["id"] < _FIRST_DRY_CODE,
            feels_like=rounded(main.get("feels_like"), 1),
            humidity=rounded(main.get("humidity")),
        )
        by_day = groupby([current, *coming["list"]], lambda step: datetime.fromtimestamp(step["dt"], zone).date())
        grouped = [(day, list(steps)) for day, steps in by_day]
        days = tuple(_day(day, steps) for day, steps in grouped if day == now.day or len(steps) >= _LEAST_STEPS)
    url = f"https://openweathermap.org/weathermap?lat={place.latitude}&lon={place.longitude}&zoom=10"
    return Forecast(time, now, days, url, _CREDIT, whole_today=False)


async def _ask(context: Context, path: str, **params: str | float) -> Any:
    key = context.settings.openweathermap_api_key
    params["appid"] = key.get_secret_value() if key else ""
    url = context.settings.openweathermap_url + path
    return await context.http.json(SERVICE, url, params, key="OPENWEATHERMAP_API_KEY")


def _conditions(steps: list[Any]) -> Conditions:
    return Conditions(
        rounded(max(step["main"]["temp"] for step in steps), 1),
        rounded(fmean(step["clouds"]["all"] for step in steps)),
        rounded(max(step["wind"]["speed"] for step in steps) * _KMH),
    )


def _day(day: date, steps: list[Any]) -> Period:
    skies = [step["weather"][0] for step in steps]
    wet = [sky for sky in skies if sky["id"] < _FIRST_DRY_CODE]
    return Period(
        day,
        mode(sky["description"] for sky in wet or skies),
        _conditions(steps),
        bool(wet),
        low=rounded(min(step["main"]["temp"] for step in steps), 1),
        chance=rounded(max((step["pop"] * 100 for step in steps if "pop" in step), default=None)),
        amount=rounded(sum(step.get(kind, {}).get("3h", 0) for step in steps for kind in ("rain", "snow")), 1),
    )
