"""A person's comfort thresholds: how they judge the weather, and how they move when the person says how it felt."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from agent_core.text.clauses import statements

Threshold = Literal["cold", "hot", "cloudy", "windy"]
LEAST_MILD_RANGE = 2  # °C between cold and hot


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
    """Return which of "cold", "hot", "cloudy" and "windy" apply. Each is also the name of a field of `Comfort`."""
    temperature, cloud, wind = conditions.temperature, conditions.cloud, conditions.wind
    holds = {
        "cold": temperature is not None and temperature < comfort.cold,
        "hot": temperature is not None and temperature > comfort.hot,
        "cloudy": cloud is not None and cloud > comfort.cloudy,
        "windy": wind is not None and wind > comfort.windy,
    }
    return tuple(verdict for verdict, held in holds.items() if held)


@dataclass(frozen=True, slots=True)
class Scale:
    words: str
    reading: str  # the field of `Conditions`
    side: int  # 1 where the word applies above the threshold, -1 below
    step: float  # the most that one remark moves it, which bounds the harm of a mistaken one
    margin: float  # how far past the reported reading it aims
    low: float
    high: float


SCALES: dict[Threshold, Scale] = {
    "cold": Scale("cold|freezing|frozen|froze|chilly|shivering|nippy", "temperature", -1, 3, 1, -30, 30),
    "hot": Scale("hot|boiling|roasting|sweating|sweltering|melting|too warm", "temperature", 1, 3, 1, 5, 50),
    "cloudy": Scale("cloudy|overcast|gloomy|gr[ae]y", "cloud", 1, 12, 4, 0, 100),
    "windy": Scale("windy|gusty|blustery|blowy", "wind", 1, 7, 2, 0, 120),
}

_LEAD = (
    r"(?:(?:and|but|well|actually|no) )*(?:(?:i|we|it|that|today)(?:'s|'m| am| is| was| were| felt| got| did)?)?"
    r"(?P<negated>n'?t| ?not| ?never)?"
    r"(?: ?\b(?:feel|so|too|very|really|way|far|a bit|a little|quite|that|at all|even|absolutely|still|actually))*"
)


def feelings_in(text: str) -> dict[Threshold, bool]:
    """ "I was freezing" gives `cold: True`, and "that wasn't windy at all" gives `windy: False`."""
    clauses = [part for clause in statements(text) for part in re.split(r" (?:and|but) ", clause)]
    tail = r"(?: (?:cold|hot|at all|today|yesterday|out|outside|there|though"
    tail += r"|for|in (?:that|the|my|a)|all|this|enough to)\b.*)?\W*"
    return {
        name: not found["negated"]
        for clause in clauses
        for name, scale in SCALES.items()
        if (found := re.fullmatch(rf"(?P<lead>{_LEAD}) ?(?:{scale.words}){tail}", clause))
        and (found["lead"] or clause.startswith("too "))  # a bare "hot in Madrid" asks about the weather
    }


def nudge(comfort: Comfort, name: Threshold, felt: bool, conditions: Conditions) -> Comfort:
    """Move one threshold a bounded step, if it gave the wrong verdict on these conditions."""
    scale, threshold = SCALES[name], getattr(comfort, name)
    reading = getattr(conditions, scale.reading)
    if reading is None or ((reading - threshold) * scale.side > 0) == felt:
        return comfort
    target = reading + scale.margin * (-scale.side if felt else scale.side)
    low, high = bounds(comfort, name)
    moved = min(max(target, threshold - scale.step, low), threshold + scale.step, high)
    return replace(comfort, **{name: round(moved, 1)})


def bounds(comfort: Comfort, name: Threshold) -> tuple[float, float]:
    low, high = SCALES[name].low, SCALES[name].high
    if name == "cold":
        return low, min(high, comfort.hot - LEAST_MILD_RANGE)
    return (max(low, comfort.cold + LEAST_MILD_RANGE) if name == "hot" else low), high


def amount(name: Threshold, value: float, units: str) -> str:
    if name == "cloudy":
        return f"{round(value, 1):g}%"
    if name == "windy":
        return f"{value / 1.609344:.0f} mph" if units == "imperial" else f"{round(value, 1):g} km/h"
    return f"{value * 1.8 + 32:.0f} °F" if units == "imperial" else f"{round(value, 1):g} °C"


def describe_threshold(comfort: Comfort, name: Threshold, units: str) -> str:
    return f"{name} {'above' if SCALES[name].side > 0 else 'below'} {amount(name, getattr(comfort, name), units)}"


def read_amount(name: Threshold, text: str, units: str) -> float | None:
    """Parse a typed threshold, and convert it to the units of `Comfort`. A bare number is taken to be in `units`."""
    pattern = r"(?:(?:to|at|below|under|above|over) )*([-−]?\d{1,3}(?:[.,]\d+)?) ?(?:°|º|degrees?)? ?([a-z/%]*)"
    if not (found := re.fullmatch(pattern, text.lower())):
        return None
    value, imperial = float(found[1].replace(",", ".").replace("−", "-")), units == "imperial"
    if name == "cloudy":
        return value if found[2] in ("", "%", "percent") else None
    if name == "windy":
        factors = {"km/h": 1, "kmh": 1, "kph": 1, "mph": 1.609344, "m/s": 3.6, "knots": 1.852}
        factor = factors.get(found[2] or ("mph" if imperial else "km/h"))
        return factor and value * factor
    unit = found[2] or ("f" if imperial else "c")
    return {"c": value, "celsius": value, "f": (value - 32) / 1.8, "fahrenheit": (value - 32) / 1.8}.get(unit)
