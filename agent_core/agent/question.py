"""The agent's input: a question with the material that came with it, and the earlier turns of its thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from agent_core.conversation import Observation, Picture, Source, ToolCall, TraceStep

# Release 0.2.0 stored these tools' passages without saying where they came from, or who may read them.
UNTRACED_TOOLS = ("search_library", "read_library", "query_library")


def today(now: datetime | None = None) -> str:
    now = now or datetime.now(UTC)
    return f"{now:%A} {now.day} {now:%B %Y, %H:%M %Z}"


@dataclass(frozen=True, slots=True)
class Material:
    """Text that came with a question but is not the asker's own: a file, a quotation, an earlier remark."""

    label: str
    text: str
    author: str = ""  # an id, so that a person's remarks can be erased
    number: int = 0  # if it is a source that the answer may cite, with `label` as its title
    renewed: bool = False  # it is supplied again with each question, so memory does not keep it
    origin: str = ""  # the key of its message, so that it is found if that is edited or deleted
    url: str = ""  # a link to that message
    is_guide: bool = False  # it only says what the model is shown, as an outline does, so the verifier does not get it

    @property
    def is_passage(self) -> bool:
        """Whether it is a passage of a file."""
        return bool(self.number) and not self.origin


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    asker: str = ""
    date: str = field(default_factory=today)
    material: tuple[Material, ...] = ()
    pictures: tuple[Picture, ...] = ()
    lessons: tuple[str, ...] = ()
    numbers_taken: int = 0  # the thread's highest source number, even in a turn that this asker is not shown

    @property
    def texts(self) -> list[str]:
        """Everything that people wrote or sent."""
        return [self.text, *(material.text for material in self.material), *self.lessons]

    @property
    def sources(self) -> list[Source]:
        return [
            Source(item.label, item.url, item.text, number=item.number, author=item.author, origin=item.origin)
            for item in self.material
            if item.number
        ]


@dataclass(frozen=True, slots=True)
class Exchange:
    call: ToolCall
    observation: Observation


def pair_steps(trace: Sequence[TraceStep]) -> tuple[Exchange, ...]:
    """Each tool call of a finished run, with its result."""
    calls = [step for step in trace if isinstance(step, ToolCall)]
    results = [step for step in trace if isinstance(step, Observation)]
    return tuple(Exchange(replace(call, status=""), result) for call, result in zip(calls, results, strict=True))


@dataclass(frozen=True, slots=True)
class PastTurn:
    """An earlier question and answer. It keeps the tool calls, since a model that sees none stops using tools."""

    question: Question
    exchanges: tuple[Exchange, ...]
    answer: str
    restricted: bool = False  # the thread held text that not everyone may read
    private: tuple[str, ...] | None = None  # as in `OutboundGuard.private`. None if that was not recorded.

    @property
    def sources(self) -> list[Source]:
        found = [source for exchange in self.exchanges for source in exchange.observation.sources]
        return self.question.sources + found

    @property
    def texts(self) -> list[str]:
        return [*self.question.texts, *(exchange.observation.text for exchange in self.exchanges), self.answer]

    @property
    def size(self) -> int:
        return sum(map(len, self.texts)) + sum(len(str(exchange.call.arguments)) for exchange in self.exchanges)
