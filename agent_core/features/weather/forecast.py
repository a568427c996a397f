"""Weather as every provider reports it: in °C, km/h and mm, and by the place's own clock."""

from dataclasses import dataclass
from datetime import date, datetime

from agent_core.features.weather.comfort import Conditions

SECONDS = 600  # how long a forecast is cached
_LIKELY = 50  # per cent


@dataclass(frozen=True, slots=True)
class Period:
    """Now, or one day. A day's temperature is its high, and its wind the strongest."""

    day: date
    sky: str
    conditions: Conditions
    falling: bool  # rain or snow
    low: float | None = None
    feels_like: float | None = None
    humidity: float | None = None
    chance: float | None = None  # of rain or snow, in per cent
    amount: float | None = None

    @property
    def wet(self) -> bool:
        return self.falling or (self.chance or 0) >= _LIKELY


@dataclass(frozen=True, slots=True)
class Forecast:
    time: datetime
    now: Period
    days: tuple[Period, ...]
    url: str
    credit: str
    whole_today: bool = True  # False: today's figures cover only the hours still to come


def rounded(value: float | None, places: int = 0) -> float | None:
    """Round a provider's figure, so that verdicts are based on the same figures that people see."""
    return None if value is None else round(float(value), places) + 0
