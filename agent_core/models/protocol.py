"""The `Model` interface, with the request, transcript and completion types that are the same for every provider."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from agent_core.conversation import AnswerText, Picture, Retraction, Usage
from agent_core.models.profile import ModelProfile


class ModelError(Exception):
    """The model gave no answer. The text is one plain sentence for the asker, and `fix` is for the operator."""

    def __init__(self, sentence: str, fix: str = "") -> None:
        super().__init__(sentence)
        self.fix = fix


class ContextOverflow(ModelError):
    """The request is longer than the model can read."""


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]
    fault: str = ""  # why the arguments could not be read; such a call has none, and must not be run


@dataclass(frozen=True, slots=True)
class UserEntry:
    text: str
    pictures: tuple[Picture, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelEntry:
    text: str
    calls: tuple[Call, ...] = ()
    # Provider data, such as signed reasoning, to send back unchanged within the turn. It is never stored, and is sent
    # only to the model that produced it.
    native: object = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class ToolEntry:
    call_id: str
    text: str


Entry = UserEntry | ModelEntry | ToolEntry


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema
    # True for the team's own tools and MCP tools, which are left out first if a provider limits the number of tools.
    extension: bool = field(default=False, repr=False)
    # The part of the description that is the team's own text. Its words are not sent outside without approval.
    private_text: str = field(default="", repr=False)
    # For the built-in model: a GBNF expression that limits a required parameter, and below it any rules that it uses.
    grammars: Mapping[str, str] = field(default_factory=dict, repr=False)
    # For the built-in model: a request, then the call that it should write, and so on in turn.
    examples: tuple[str, ...] = field(default=(), repr=False)

    @cached_property
    def as_text(self) -> str:
        """Roughly what a model reads of the tool."""
        return f"{self.name} {self.description} {self.parameters}"


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    entries: Sequence[Entry]
    deadline: float  # on the event loop's clock: no retry waits past it
    tools: Sequence[ToolSpec] = ()
    may_call: bool = True  # False still describes the tools, so that the prompt's prefix stays the same
    schema: dict[str, Any] | None = None  # a JSON Schema for the text, enforced where the provider is known to do so
    wants_odds: bool = False  # the reply is one token, with `Completion.odds`. Only the built-in model does this.
    examples: int = 0  # how many of the first entries never change. The built-in model reads them only once.
    model: str = ""  # FOOTNOTE_VERIFY_MODEL, to ask that model instead
    is_one_off: bool = False  # no later request begins with these entries, so caching them would be wasted
    reply_room: int = 0  # the tokens that the window leaves for the reply. `WindowGuard` fills it in.
    # Called with the model and the usage of each try that was cancelled or failed, which no `Completion` reports.
    on_waste: Callable[[str, Usage], None] = field(default=lambda model, usage: None, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Completion:
    entry: ModelEntry
    reasoning: str
    usage: Usage  # estimated from the characters, where the provider gives none
    model: str
    cut_short: bool = False  # the provider's limit on length ended it
    odds: Mapping[str, float] = field(default_factory=dict)  # the probabilities of the likeliest first tokens


Pieces = AsyncGenerator[AnswerText | Retraction | Completion]  # a reply, as `Model.stream` yields it


class Model(Protocol):
    name: str

    @property
    def profile(self) -> ModelProfile:
        """Its window may change, as a local server's real one becomes known."""

    def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        """Yield text as it comes, then one `Completion`. A `Retraction` voids earlier text. Raises `ModelError`."""

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        """Get ready, in the background, for requests that begin this way."""


async def complete(model: Model, request: Request) -> Completion:
    """Return the model's whole reply, for a caller that shows nothing meanwhile. Raises `ModelError`, also if late."""
    try:
        async with asyncio.timeout_at(request.deadline), aclosing(model.stream(request)) as pieces:
            [completion] = [piece async for piece in pieces if isinstance(piece, Completion)]
    except TimeoutError:
        raise too_slow() from None
    return completion


def too_slow() -> ModelError:
    fix = "Raise FOOTNOTE_TURN_SECONDS, or use a faster model."
    return ModelError("The model took too long to answer, so please try again.", fix)
