"""The lead agent's instructions, and how it takes up a plan again after a crash."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from secrets import token_hex

from agent_core.conversation import AnswerText, Retraction, Usage
from agent_core.features.research.evidence import INVESTIGATE
from agent_core.features.research.plan import Plan
from agent_core.models import Call, Completion, Model, ModelEntry, Request, ToolSpec

LEAD = """\
This is deep research, and you lead it. Your answer is a report, so the rule on keeping it short does not hold.

1. Split the topic into three to six questions that can be researched apart, and give them to `investigate` in one call.
2. If something that matters is missing or disputed, call it once more, on that alone.
3. Write the report. Open with a paragraph of at most 80 words that answers the topic: it is shown alone in the chat. \
Then give the findings under `##` headings, with a table where things are compared. End with a section on where the \
sources disagree and one on what was not found, and say so if there is nothing to put in them.

Cite the source's number after every claim. Add nothing from memory."""


def investigate_call(questions: Sequence[str]) -> ModelEntry:
    """A reply that calls `investigate`. Its id has the nine letters and digits that the strictest provider asks for."""
    return ModelEntry("", (Call(f"i{token_hex(4)}", INVESTIGATE, {"questions": list(questions)}),))


class ResumingModel:
    """A `Model` whose first replies are an earlier attempt's rounds. Asked anew, it would word other questions."""

    def __init__(self, model: Model, earlier: Plan) -> None:
        self.name, self.profile = model.name, model.profile
        self._model, self._rounds = model, earlier.rounds

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        self._model.warm_up(system, tools)

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        if self._rounds and request.may_call:
            yield Completion(investigate_call([each.question for each in self._rounds.pop(0)]), "", Usage(), self.name)
            return
        async with aclosing(self._model.stream(request)) as pieces:
            async for piece in pieces:
                yield piece
