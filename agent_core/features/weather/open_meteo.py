"""Open-Meteo, which needs no key."""

from datetime import date, datetime
from types import MappingProxyType
from typing import Any

from agent_core.features.weather.comfort import Conditions
from agent_core.features.weather.forecast import Forecast, Period, rounded
from agent_core.features.weather.places import Locality
from agent_core.tools import Context
from agent_core.tools.http import reading

SERVICE = "Open-Meteo"
_CREDIT = "Weather data by Open-Meteo.com, CC BY 4.0"
_CURRENT = "weather_code,temperature_2m,apparent_temperature,relative_humidity_2m,cloud_cover,wind_speed_10m"
_DAILY = (
    "weather_code,temperature_2m_min,temperature_2m_max,cloud_cover_mean,wind_speed_10m_max,"
    "precipitation_probability_max,precipitation_sum"
)
_FIRST_WET_CODE = 51
_SKIES = MappingProxyType(
    {0: "clear", 1: "mostly clear", 2: "partly cloudy", 3: "overcast", 45: "fog", 48: "freezing fog"}
    | {51: "light drizzle", 53: "drizzle", 55: "heavy drizzle", 56: "freezing drizzle", 57: "heavy freezing drizzle"}
    | {61: "light rain", 63: "rain", 65: "heavy rain", 66: "freezing rain", 67: "heavy freezing rain"}
    | {71: "light snow", 73: "snow", 75: "heavy snow", 77: "snow grains", 85: "snow showers", 86: "heavy snow showers"}
    | {80: "light showers", 81: "showers", 82: "violent showers"}
    | {95: "thunderstorm", 96: "thunderstorm with hail", 99: "thunderstorm with heavy hail"}
)


async def search(name: str, area: str, context: Context) -> list[Locality]:
    params = {"name": f"{name}, {area}" if area else name, "count": "100", "language": "en"}
    reply = await context.http.json(SERVICE, f"{context.settings.geocoding_url}/v1/search", params)
    with reading(SERVICE):
        return [
            Locality(
                hit["name"],
                hit["latitude"],
                hit["longitude"],
                region=hit.get("admin1", ""),
                country_code=hit.get("country_code", ""),
                country=hit.get("country", ""),
                district=hit.get("admin2", ""),
                population=hit.get("population") or 0,
            )
            for hit in reply.get("results", ())
        ]


async def forecast(place: Locality, context: Context) -> Forecast:
    params = {"latitude": str(place.latitude), "longitude": str(place.longitude), "timezone": "auto"}
    params |= {"current": _CURRENT, "daily": _DAILY, "forecast_days": "7"}
    reply = await context.http.json(SERVICE, f"{context.settings.open_meteo_url}/v1/forecast", params)
    with reading(SERVICE):
        current, daily = reply["current"], reply["daily"]
        time = datetime.fromisoformat(current["time"])
        now = _period(
            time.date(),
            current.get("weather_code"),
            (current["temperature_2m"], current.get("cloud_cover"), current.get("wind_speed_10m")),
            feels_like=current.get("apparent_temperature"),
            humidity=current.get("relative_humidity_2m"),
        )
        rows = (dict(zip(daily, values, strict=False)) for values in zip(*daily.values(), strict=False))
        days = tuple(_day(row) for row in rows if row["temperature_2m_max"] is not None)
    url = f"https://open-meteo.com/en/docs?latitude={place.latitude}&longitude={place.longitude}"
    return Forecast(time, now, days, url, _CREDIT)


def _day(row: dict[str, Any]) -> Period:
    return _period(
        date.fromisoformat(row["time"]),
        row.get("weather_code"),
        (row["temperature_2m_max"], row.get("cloud_cover_mean"), row.get("wind_speed_10m_max")),
        low=row.get("temperature_2m_min"),
        chance=row.get("precipitation_probability_max"),
        amount=row.get("precipitation_sum"),
    )


def _period(day: date, code: Any, measured: tuple[Any, Any, Any], **more: float | None) -> Period:
    temperature, cloud, wind = measured
    conditions = Conditions(rounded(temperature, 1), rounded(cloud), rounded(wind))
    figures = {name: rounded(value, 1) for name, value in more.items()}
    return Period(day, _SKIES.get(code, ""), conditions, code in _SKIES and code >= _FIRST_WET_CODE, **figures)
