"""Asks the model whether a message is a rating or a lesson. It sees only that message, so no page can poison it."""

import asyncio
import json
import re
from dataclasses import dataclass

from agent_core.conversation import Usage
from agent_core.models import Model, Request, UserEntry, complete
from agent_core.runtime.lessons import LONGEST_LESSON
from agent_core.text.clauses import LONGEST_REMARK

PROMPT = """\
Label a message sent to an assistant. Do not answer it. Reply with JSON only.
sentiment: "positive" or "negative" if it judges the last answer, else "neither".
lesson: a lasting preference of the writer, in a few words, else "".
stated: true only if they state that preference themselves.
thanks, spot on -> {"sentiment":"positive","lesson":"","stated":false}
no, that's too long -> {"sentiment":"negative","lesson":"wants short answers","stated":false}
wrong, it was 1912 -> {"sentiment":"negative","lesson":"","stated":false}
I prefer Fahrenheit -> {"sentiment":"neither","lesson":"prefers Fahrenheit","stated":true}
I live in Oslo -> {"sentiment":"neither","lesson":"lives in Oslo","stated":true}"""

_SCHEMA = {
    "type": "object",
    "properties": {
        "sentiment": {"type": "string", "enum": ["positive", "negative", "neither"]},
        "lesson": {"type": "string"},
        "stated": {"type": "boolean"},
    },
    "required": ["sentiment", "lesson", "stated"],
    "additionalProperties": False,
}


@dataclass(frozen=True, slots=True)
class Judgement:
    good: bool | None = None
    lesson: str = ""
    stated: bool = False


async def judge(model: Model, words: str) -> tuple[Judgement, Usage]:
    """Ask the model to label a message. Raises `ModelError`."""
    deadline = asyncio.get_running_loop().time() + model.profile.turn_seconds / 6
    request = Request(PROMPT, [UserEntry(words[:LONGEST_REMARK])], deadline, schema=_SCHEMA)
    completion = await complete(model, request)
    return read_judgement(completion.entry.text), completion.usage


def read_judgement(output: str) -> Judgement:
    """Parse the model's reply. Unexpected output counts as neither good nor bad, and gives no lesson."""
    try:
        fields = json.loads(output[output.index("{") : output.rindex("}") + 1])
    except (ValueError, RecursionError):
        fields = {"sentiment": output}
    sentiment = re.sub(r"[\s.\"*]", "", str(fields.get("sentiment"))).lower()
    lesson = fields.get("lesson")
    lesson = " ".join(lesson.split()) if isinstance(lesson, str) and len(lesson) <= LONGEST_LESSON else ""
    return Judgement({"positive": True, "negative": False}.get(sentiment), lesson, fields.get("stated") is True)
