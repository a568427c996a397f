"""A rating of an answer. Each person counts once for each answer, however they rated it."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rating:
    """One way in which a person rated an answer. Their latest one counts, so taking it back restores the one before."""

    turn: str
    author: str
    via: str  # "button", "words", or a post and an emoji
    good: bool
    at: float
    comment: str = ""

    @property
    def field(self) -> str:
        return f"{self.turn} {self.author} {self.via}"


def verdicts(ratings: Iterable[Rating]) -> dict[str, list[bool]]:
    """For each turn, the one rating of each person that counts."""
    latest = {(rating.turn, rating.author): rating.good for rating in sorted(ratings, key=lambda rating: rating.at)}
    by_turn: dict[str, list[bool]] = {}
    for (turn, _), good in latest.items():
        by_turn.setdefault(turn, []).append(good)
    return by_turn
