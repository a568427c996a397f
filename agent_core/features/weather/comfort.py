"""A person's weather preferences, and how given conditions feel to them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Comfort:
    """The limits past which a person finds the weather cold, hot, cloudy or windy."""

    cold: float = 15  # °C
    hot: float = 28  # °C
    cloudy: float = 70  # per cent of the sky
    windy: float = 30  # km/h


@dataclass(frozen=True, slots=True)
class Preferences:
    home: str = ""
    units: Literal["metric", "imperial"] = "metric"
    comfort: Comfort = Comfort()


@dataclass(frozen=True, slots=True)
class Conditions:
    """Weather that a person was told about, in the units of `Comfort`."""

    temperature: float | None = None
    cloud: float | None = None
    wind: float | None = None


def verdicts(conditions: Conditions, comfort: Comfort) -> tuple[str, ...]:
    """Those of cold, hot, cloudy and windy that hold. Each is also the name of its limit in `Comfort`."""
    temperature, cloud, wind = conditions.temperature, conditions.cloud, conditions.wind
    holds = {
        "cold": temperature is not None and temperature < comfort.cold,
        "hot": temperature is not None and temperature > comfort.hot,
        "cloudy": cloud is not None and cloud > comfort.cloudy,
        "windy": wind is not None and wind > comfort.windy,
    }
    return tuple(verdict for verdict, held in holds.items() if held)
