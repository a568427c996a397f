"""The limit on what a model may write in one reply."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from agent_core.conversation import AnswerText, Retraction
from agent_core.models import Completion, Model, ModelEntry, Request
from agent_core.models.token_estimates import estimate

LONGEST_ANSWER = 60_000
TOO_LONG = f"I ended this answer at my limit of {LONGEST_ANSWER:,} characters, so please ask for the rest in parts."


async def within_limit(
    model: Model, request: Request, notes: list[str]
) -> AsyncGenerator[AnswerText | Retraction | Completion]:
    """Stream the model's reply, and close it at the limit so that no more is paid for. The text so far is kept."""
    written: list[str] = []
    room = LONGEST_ANSWER
    async with aclosing(model.stream(request)) as pieces:
        async for piece in pieces:
            if isinstance(piece, Retraction):
                written, room = [], LONGEST_ANSWER
            elif isinstance(piece, AnswerText):
                written.append(piece.text[:room])
                if (room := room - len(piece.text)) < 0:
                    yield replace(piece, text=written[-1])
                    break
            yield piece
    if room < 0:
        notes.append(TOO_LONG)
        text = "".join(written)
        # Drop the last word, since half a figure or URL would look like a whole one.
        words, _, rest = text.rpartition(" ")
        yield Completion(ModelEntry(f"{words if len(rest) < 200 else text} …"), "", estimate(request, text), model.name)
