"""Ratings. Reactions, buttons and words all end here, and a person counts once for each answer."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass

from agent_core.conversation import TraceStep
from agent_core.conversation.codec import decode, encode
from agent_core.learning.answers import KeptAnswer, daily_keys, day_of, find_answer
from agent_core.store import Store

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


@dataclass(frozen=True, slots=True)
class Complaint:
    """An answer that someone rated as bad."""

    turn: str
    at: float
    question: str
    answer: str
    model: str
    tools: tuple[str, ...]
    trace: tuple[TraceStep, ...]
    up: int
    down: int
    comments: tuple[str, ...]


def bare_emoji(emoji: str) -> str:
    """Without its skin tone, gender or variation selector."""
    return re.split("::|[\U0001f3fb-\U0001f3ff\ufe0f\u200d]", emoji)[0].strip(":")


def emoji_is_good(emoji: str) -> bool | None:
    """None for an emoji that is no rating."""
    bare = bare_emoji(emoji)
    return True if bare in _GOOD.split() else False if bare in _BAD.split() else None


def _key(kept: KeptAnswer) -> str:
    return f"ratings:{day_of(kept.at)}:{kept.message.thread.scope}"


async def ratings_of(store: Store, kept: KeptAnswer) -> list[Rating]:
    fields, turn = await store.read(_key(kept)), kept.message.turn
    return [decode(Rating, text) for field, text in fields.items() if field.startswith(turn)]


async def add_rating(store: Store, kept: KeptAnswer, rating: Rating, retention: float) -> bool:
    """Store a rating for as long as its answer, and say whether it is this person's first of that answer."""
    first = all(earlier.author != rating.author for earlier in await ratings_of(store, kept))
    await store.put(_key(kept), {rating.field: encode(rating)}, max(kept.at + retention - time.time(), 3600))
    return first


async def remove_ratings(store: Store, kept: KeptAnswer, ratings: Iterable[Rating]) -> None:
    if fields := [rating.field for rating in ratings]:
        await store.remove(_key(kept), *fields)


async def recent_ratings(store: Store, days: int, scope: str = "") -> list[Rating]:
    keys = await daily_keys(store, "ratings", days, scope)
    return [decode(Rating, text) for key in keys for text in (await store.read(key)).values()]


def verdicts(ratings: Iterable[Rating]) -> dict[str, list[bool]]:
    """For each turn, the one rating of each person that counts."""
    latest = {(rating.turn, rating.author): rating.good for rating in sorted(ratings, key=lambda rating: rating.at)}
    by_turn: dict[str, list[bool]] = {}
    for (turn, _), good in latest.items():
        by_turn.setdefault(turn, []).append(good)
    return by_turn


async def badly_rated(store: Store, days: int = 3650) -> list[Complaint]:
    """Newest first."""
    ratings = await recent_ratings(store, days)
    comments: dict[str, list[str]] = {}
    for rating in ratings:
        if rating.comment:
            comments.setdefault(rating.turn, []).append(rating.comment)
    complaints = [
        Complaint(
            turn=turn,
            at=kept.at,
            question=kept.message.text,
            answer=kept.answer.text,
            model=kept.answer.model,
            tools=kept.tools,
            trace=kept.trace,
            up=votes.count(True),
            down=votes.count(False),
            comments=tuple(comments.get(turn, ())),
        )
        for turn, votes in verdicts(ratings).items()
        if not all(votes) and (kept := await find_answer(store, turn))
    ]
    return sorted(complaints, key=lambda complaint: -complaint.at)
