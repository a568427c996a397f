"""A number with its noun."""


def counted(count: int, noun: str) -> str:
    """Such as "1 source" or "1,200 sources"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
