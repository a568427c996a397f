"""Ratings. Reactions, buttons and words all end here, and a person counts once for each answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_GOOD = (
    "👍 +1 thumbsup thumbsup_all ❤ heart ♥ hearts 💯 100 🎉 tada 🙌 raised_hands 👏 clap ✅ white_check_mark "
    "✔ heavy_check_mark ☑ ballot_box_with_check 👌 ok_hand 🔥 fire ⭐ star 🌟 star2 🤩 star-struck 😍 heart_eyes "
    "🙏 pray 🎯 dart 😀 grinning 😃 smiley 😄 smile 😊 blush 💪 muscle 🥳 partying_face"
)
_BAD = (
    "👎 -1 thumbsdown ❌ x ✖ heavy_multiplication_x 🚫 no_entry_sign ⛔ no_entry 😕 confused 😞 disappointed "
    "🙁 slightly_frowning_face ☹ white_frowning_face 😠 angry 😡 rage 😒 unamused 🙄 face_with_rolling_eyes "
    "💩 hankey poop 🤦 face_palm facepalm man-facepalming woman-facepalming 🤥 lying_face"
)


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


def bare_emoji(emoji: str) -> str:
    """Without its skin tone, gender or variation selector."""
    return re.split("::|[\U0001f3fb-\U0001f3ff\ufe0f\u200d]", emoji)[0].strip(":")


def emoji_is_good(emoji: str) -> bool | None:
    """None for an emoji that is no rating."""
    bare = bare_emoji(emoji)
    return True if bare in _GOOD.split() else False if bare in _BAD.split() else None


def verdicts(ratings: Iterable[Rating]) -> dict[str, list[bool]]:
    """For each turn, the one rating of each person that counts."""
    latest = {(rating.turn, rating.author): rating.good for rating in sorted(ratings, key=lambda rating: rating.at)}
    by_turn: dict[str, list[bool]] = {}
    for (turn, _), good in latest.items():
        by_turn.setdefault(turn, []).append(good)
    return by_turn
