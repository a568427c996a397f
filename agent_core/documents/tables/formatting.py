"""Formats values, rows, quotations, lists and counts for people and for the model."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from agent_core.text.passages import shorten


def format_value(value: object) -> str:
    """Format a value in full, without an exponent or float noise."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if 1e-9 < abs(value) < 1e18 or value == 0:
            return f"{Decimal(f'{value:.15g}'):f}"
        case Decimal():
            return f"{value:f}"
        case list():
            return ", ".join(map(format_value, value))
    return str(value)


def format_row(cells: Iterable[str], longest: int) -> str:
    return " | ".join(shorten(" ".join(cell.split()), longest) for cell in cells)


def in_quotes(text: str, longest: int = 60) -> str:
    return f"“{shorten(' '.join(text.split()), longest)}”"


def listed(items: Sequence[str], most: int = 4) -> str:
    parts = [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
