"""Money as it is stored and shown."""

from dataclasses import dataclass

NANO = 10**9  # the store counts in whole billionths of a dollar


@dataclass(frozen=True, slots=True)
class Charge:
    """What one model call came to."""

    model: str
    tokens: int
    cost: int | None = None  # in billionths of a dollar; None if it is unpriced


def in_nano(amount: float) -> int:
    """Nothing that costs anything comes to 0."""
    return round(amount * NANO) or int(amount > 0)


def dollars(amount: float) -> str:
    """Cents, or more places for an amount that cents would hide or blur."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${amount:.4f}"
