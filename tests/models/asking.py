"""Ask a model, and keep all that it streamed."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agent_core.conversation import AnswerText, Retraction
from agent_core.models import Completion, Request, ToolEntry, ToolSpec, UserEntry, open_model
from agent_core.settings import Settings
from tests.standins.model import Replay, model_standin

CALCULATE = ToolSpec(
    "calculate",
    "Work out arithmetic.",
    {"type": "object", "properties": {"expression": {"type": "string"}}, "required": ["expression"]},
)
QUESTION = UserEntry("What is 6 times 7?")


@dataclass
class Streamed:
    pieces: list
    completion: Completion

    @property
    def entry(self):
        return self.completion.entry

    @property
    def calls(self):
        return [(call.tool, call.arguments) for call in self.entry.calls]

    @property
    def shown(self):
        """What a reader is left with."""
        text = ""
        for piece in self.pieces:
            text = "" if isinstance(piece, Retraction) else text + piece.text
        return text

    @property
    def ever_shown(self):
        return "".join(piece.text for piece in self.pieces if isinstance(piece, AnswerText))

    @property
    def next_entries(self):
        return [QUESTION, self.entry, *(ToolEntry(call.id, "42") for call in self.entry.calls)]


def request(entries=(QUESTION,), seconds=600, system="Be brief.", tools=(CALCULATE,), **fields):
    return Request(system, entries, asyncio.get_running_loop().time() + seconds, tools, **fields)


async def ask(model, *arguments, **fields):
    *pieces, completion = [piece async for piece in model.stream(request(*arguments, **fields))]
    return Streamed(pieces, completion)


@asynccontextmanager
async def scripted(script, api="chat", tls=None, **settings):
    async with (
        model_standin(script, api=api, tls=tls) as provider,
        open_model(Settings(**provider.settings | settings)) as model,
    ):
        yield model, provider


def sse(*events):
    return b"".join(b"data: %b\n\n" % json.dumps(event, ensure_ascii=False).encode() for event in events)


def deltas(*parts, finish="stop", size=1 << 30):
    """A Chat Completions stream of these deltas."""
    chunks = [{"choices": [{"delta": part}]} for part in parts]
    return Replay(sse(*chunks, {"choices": [{"delta": {}, "finish_reason": finish}]}), size=size)
