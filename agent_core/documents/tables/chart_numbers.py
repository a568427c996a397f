"""Writes a chart's numbers as people do: in full, with no exponent or offset, and with no comma or half in a year."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

_YEARS = range(1800, 2201)


def are_years(values: Collection[float]) -> bool:
    return all(value in _YEARS for value in values)


def number_text(value: float, *, is_year: bool = False) -> str:
    """Write a value for a bar's label or the alt text."""
    if value.is_integer():
        return f"{value + 0:.0f}" if is_year else f"{value + 0:,.0f}"
    return f"{value:,.2f}" if abs(value) >= 1 else f"{Decimal(f'{value:.3g}'):f}"


def scale_axis(axis: Any, values: Collection[float], most_ticks: int) -> None:
    """Set an axis's ticks. If its values are whole numbers, so are the ticks."""
    from matplotlib.ticker import FixedLocator, MaxNLocator

    whole = all(value.is_integer() for value in values)
    digits = ".0f" if whole else ".12g"
    form = "f" if all(_YEARS.start <= value < _YEARS.stop for value in values) else ",f"
    low, high = axis.get_data_interval()
    spread = MaxNLocator(most_ticks, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1 if whole else 2)
    axis.set_major_locator(FixedLocator([low]) if low == high else spread)
    axis.set_major_formatter(lambda value, _: format(Decimal(format(round(value, 14), digits)) + 0, form))
