"""The `convert_units` tool, built on pint.

Units are checked before pint sees them, because it reads C as coulomb, and evaluates powers of any size.
"""

import re
from functools import cache
from itertools import product
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from agent_core.offload import threaded
from agent_core.tools.builtin.calculator import evaluate, format_number
from agent_core.tools.decorator import tool
from agent_core.tools.result import ToolError

if TYPE_CHECKING:
    from pint import Unit, UnitRegistry

_NAME = r"[A-Za-z_µμΩ°Å%]{1,30}(?:\^-?[1-4])?"
_UNIT = re.compile(rf"{_NAME}(?: ?[ /*] ?{_NAME}){{0,4}}")
# What people mean by a spelling, where pint takes it for something else or for nothing. Exact case is tried first.
_ALIASES = MappingProxyType(
    {"c": "degC", "celsius": "degC", "centigrade": "degC", "f": "degF", "fahrenheit": "degF", "k": "kelvin"}
    | {"kmh": "km/h", "kph": "km/h", "kmph": "km/h", "kt": "knot", "kts": "knot", "kwh": "kWh", "hz": "Hz"}
    | {"mpg": "mile/gallon", "l/100km": "liter_per_hundred_km", "st": "stone", "hpa": "hPa", "mmhg": "mmHg"}
    | {"kb": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "Kb": "kbit", "Mb": "Mbit", "Gb": "Gbit", "Tb": "Tbit"}
    | {"kbps": "kbit/s", "mbps": "Mbit/s", "gbps": "Gbit/s", "Kb/s": "kbit/s", "Mb/s": "Mbit/s", "Gb/s": "Gbit/s"}
    | {"kBps": "kB/s", "KBps": "kB/s", "MBps": "MB/s", "GBps": "GB/s"}
    | {"m": "m", "km": "km", "cm": "cm", "mm": "mm", "ml": "ml", "mg": "mg", "g": "g", "kw": "kW", "kj": "kJ"}
    | {"sqft": "ft^2", "sqm": "m^2", "fl oz": "floz", "kilo": "kg", "kilos": "kg", "'": "ft", '"': "inch"}
)
_SECOND_MEANINGS = MappingProxyType({"oz": "floz", "ounce": "floz", "ounces": "floz", "pound": "lbf", "pounds": "lbf"})
_AMERICAN = re.compile(r"\b(gallon|quart|pint|cup|fluid ounce|ton|tablespoon|teaspoon)\b")
_CURRENCY = re.compile(r"(?i)[$€£¥₹]|usd|eur|euros?|gbp|jpy|yen|chf|cad|aud|inr|cny|(?:us )?dollars?")


def _typed(value: object) -> object:
    return float(evaluate(value)) if isinstance(value, str) else value


@tool(status="Converting {value} {from_unit} to {to_unit}", local=True, privacy="derived")
async def convert_units(
    value: Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_typed)], from_unit: str, to_unit: str
) -> str:
    """Convert between units of length, weight, temperature, speed, volume and the like. Not currencies."""
    return await _convert(value, from_unit, to_unit)


@threaded(1)  # the shared registry is not thread-safe
def _convert(value: float, from_unit: str, to_unit: str) -> str:
    import pint

    pairs = list(product(_meanings(from_unit), _meanings(to_unit)))
    for source, target in pairs:
        quantity = _registry().Quantity(value, source)
        try:
            if value and _is_fuel_use(source, target):
                quantity = 1 / quantity
            result = quantity.to(target).magnitude
        except pint.PintError:
            continue
        if re.search("degree_|kelvin", f"{source}{target}"):
            result = round(result, 9)  # adding an offset leaves noise around zero
        equation = f"{format_number(value)} {source:~P} = {format_number(float(result), 6)} {target:~P}"
        return f"{equation} ({_named(source)} to {_named(target)})"
    source, target = pairs[0]
    raise ToolError(
        f"{_named(source)} and {_named(target)} measure different things, so neither converts to the other."
    )


@cache
def _registry() -> "UnitRegistry[float]":
    import pint

    registry: UnitRegistry[float] = pint.UnitRegistry()
    registry.define("liter_per_hundred_km = liter / (100 * kilometer) = L_per_100km")
    return registry


def _is_fuel_use(source: "Unit", target: "Unit") -> bool:
    """Miles per gallon and litres per 100 km are each other's inverse."""
    return "per_hundred_km" in f"{source}{target}" and (source * target).dimensionless


def _named(unit: "Unit") -> str:
    name = f"{unit:P}".replace("_", " ")
    return name if re.search("imperial|metric|long|US", name) else _AMERICAN.sub(r"US \1", name)


def _meanings(typed: str) -> list["Unit"]:
    """The units that a spelling may stand for, likeliest first."""
    import pint

    if _CURRENCY.fullmatch(typed.strip()):
        raise ToolError("Currencies are not units. Get the rate from stock_quote (as EURUSD=X), then calculate.")
    units = []
    for spelling in filter(_UNIT.fullmatch, _spellings(typed[:80])):
        try:
            units.append(_registry().parse_units(spelling))
        except (pint.PintError, ValueError, TypeError):
            continue
    if not units:
        raise ToolError(f"“{typed[:40]}” is not a unit that I know. Give one unit with no number, such as km or lb.")
    return units


def _spellings(typed: str) -> list[str]:
    text = " ".join(typed.replace(".", "").replace("**", "^").replace("·", "*").split())
    text = text.replace("²", "^2").replace("³", "^3").replace("℃", "C").replace("℉", "F")
    text = re.sub(r"(?i)^(?:degrees?|deg|[°º]) ?(?=[cfk])|^us ", "", text)
    text = re.sub(r"(?i)^(?:uk|imp|imperial|british) ", "imperial ", text)
    text = re.sub(r"(?i)^l(?:it(?:er|re)s?)? ?(?:/|per) ?100 ?km$", "l/100km", text)
    text = re.sub(r"(?<=[A-Za-z])([23])\b", r"^\1", text).replace("-", " ").replace("^ ", "^-")
    lower = text.lower()
    alias = _ALIASES.get(text) or _ALIASES.get(lower)
    if alias:
        return [alias, text]
    shouted = [lower] if re.match(r"[KCM]?M\b", text) else []  # KM/H is not about molarity
    return [*shouted, lower.replace(" ", "_") if " " in text else text, text, lower, _SECOND_MEANINGS.get(lower, "")]
