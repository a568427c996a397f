"""Money as it is stored and shown."""

from dataclasses import dataclass

NANO = 10**9  # the store counts in whole billionths of a dollar


@dataclass(frozen=True, slots=True)
class Charge:
    """The tokens and cost of one model call."""

    model: str
    tokens: int
    cost: int | None = None  # in billionths of a dollar; None if it is unpriced


def in_nano(amount: float) -> int:
    """Convert dollars to billionths of a dollar. A positive amount never rounds to 0."""
    return round(amount * NANO) or int(amount > 0)


def dollars(amount: float) -> str:
    """Format an amount to the cent, or to four places if it is under a dollar and not a whole number of cents."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${amount:.4f}"
