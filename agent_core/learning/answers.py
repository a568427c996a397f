"""Answers as they are kept for `why`, ratings and statistics."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from agent_core.conversation import Answer, Message, ToolCall, TraceStep
from agent_core.conversation.codec import decode, encode
from agent_core.store import Store

DAY = 86_400


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


@dataclass(frozen=True, slots=True)
class Tally:
    """All that statistics need of a turn. It holds no text."""

    person: str
    model: str
    tools: tuple[str, ...]
    seconds: float
    tokens: int
    failed: bool = False


@dataclass(frozen=True, slots=True)
class KeptAnswer:
    message: Message
    answer: Answer
    trace: tuple[TraceStep, ...]
    at: float
    personal: bool  # it drew on the asker's lessons or preferences, so only they may see its trace

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(sorted({step.tool for step in self.trace if isinstance(step, ToolCall)}))


async def keep_answer(store: Store, kept: KeptAnswer, lifetime: float) -> None:
    await store.put(f"answer:{kept.message.turn}", {"answer": encode(kept)}, lifetime)


async def find_answer(store: Store, turn: str) -> KeptAnswer | None:
    text = await store.get(f"answer:{turn}", "answer")
    return decode(KeptAnswer, text) if text else None


async def keep_tally(store: Store, message: Message, tally: Tally, lifetime: float) -> None:
    await store.put(f"tally:{day_of(time.time())}:{message.thread.scope}", {message.turn: encode(tally)}, lifetime)


async def link_post(store: Store, platform: str, post: str, turn: str, lifetime: float) -> None:
    """A reaction names only the post that it is on, which may be any part of an answer."""
    await store.put(f"post:{platform}:{post}", {"turn": turn}, lifetime)


async def turn_of_post(store: Store, platform: str, post: str) -> str | None:
    return await store.get(f"post:{platform}:{post}", "turn")


async def daily_keys(store: Store, kind: str, days: int, scope: str = "") -> list[str]:
    """The keys of the last days' records of one kind, for one workspace or server or else for all."""
    dates = [day_of(time.time() - ago * DAY) for ago in range(days)]
    if scope:
        return [f"{kind}:{date}:{scope}" for date in dates]
    return [key async for key in store.keys(f"{kind}:") if key.split(":")[1] in dates]
