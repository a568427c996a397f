"""How statements are written and run, on either database."""

from collections.abc import Callable, Sequence
from typing import Any

Query = Callable[..., list[Any]]  # runs a statement with its `?` parameters, and returns its rows
Scores = dict[int, float]  # by passage, best first


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values)) or "NULL"


def storable(value: object) -> object:
    """Replace what cannot be stored: neither database accepts a lone surrogate, and Postgres accepts no NUL."""
    return value.encode(errors="replace").decode().replace("\0", " ") if isinstance(value, str) else value
