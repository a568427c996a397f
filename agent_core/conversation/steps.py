"""What the agent does on the way to an answer."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pydantic import model_validator


@dataclass(frozen=True, slots=True)
class Source:
    """A page that an answer can cite. Tools leave `number` alone: the agent gives it."""

    title: str
    url: str = ""  # without one, it is cited by its title alone
    text: str = ""  # what the page says, as the model is shown it
    credit: str = ""  # an attribution that the service asks for, shown beside the link
    number: int = 0
    author: str = ""  # the id of the person whose file or remark it is from, so that `forget me` reaches it
    sql: str = ""  # the query whose result it is
    restricted: bool = False  # it is a team message, or from a document that is not public
    team: bool = False  # it is a team message, so only its link may be stored
    origin: str = ""  # names the message or passage that it is from, so that it is found if that is edited or deleted
    is_result: bool = False  # it is the plain text that a tool gave, such as a sum, and `title` is the tool's name
    context: str = ""  # helps to understand `text`, as a question does its answer, but is no evidence for a claim

    def __post_init__(self) -> None:
        if not self.url:  # a team's own tool may pass None
            object.__setattr__(self, "url", "")

    @property
    def text_with_context(self) -> str:
        return f"{self.text}\n{self.context}" if self.context else self.text

    @property
    def is_remark(self) -> bool:
        """Whether it is an earlier message of the thread that it is cited in."""
        return bool(self.author and self.origin)


@dataclass(frozen=True, slots=True)
class Picture:
    name: str  # a file name
    data: bytes = field(repr=False)
    alt: str = ""
    media_type: str = "image/png"


@dataclass(frozen=True, slots=True)
class File:
    """Something to download that goes with an answer, such as a table or a report."""

    name: str
    data: bytes = field(repr=False)
    media_type: str = "text/plain"


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # the input tokens that were read from the provider's cache
    cache_write_tokens: int = 0  # the input tokens that were written to that cache
    reasoning_tokens: int = 0  # the output tokens that were spent on reasoning
    cost: float | None = None  # in US dollars, if it is known

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        """The sum has a cost only if every part that used tokens has one."""
        costs = [part.cost for part in (self, other) if part.tokens or part.cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            sum(filter(None, costs)) if costs and None not in costs else None,
        )


@dataclass(frozen=True, slots=True)
class Thought:
    """The model's reasoning, or a note that it wrote before a call."""

    text: str
    kind: Literal["thought"] = "thought"


@dataclass(frozen=True, slots=True)
class ToolCall:
    """The action of ReAct: a tool that the model asked for."""

    id: str
    tool: str
    arguments: dict[str, Any]
    status: str = ""  # for people: "Searching Wikipedia for Tartu"
    kind: Literal["action"] = "action"


@dataclass(frozen=True, slots=True)
class Observation:
    """The result of the `ToolCall` with the same `id`."""

    id: str
    tool: str
    text: str
    seconds: float = 0
    failed: bool = False
    sources: tuple[Source, ...] = ()
    kind: Literal["observation"] = "observation"


@dataclass(frozen=True, slots=True)
class AnswerText:
    """More of the answer as it is written, before its citations are checked."""

    text: str
    kind: Literal["text"] = "text"


@dataclass(frozen=True, slots=True)
class Retraction:
    """The answer text so far is void: it turned out to be a thought, or its stream broke."""

    kind: Literal["retraction"] = "retraction"


# "no_claim" is for a greeting, a question or the like. "unchecked" means that the verifier gave no valid verdict.
Verdict = Literal["supported", "contradicted", "unsupported", "no_claim", "unchecked"]


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence, a table's row or a block of code in an answer, with the verifier's verdict on it."""

    text: str
    start: int  # in the answer's text
    end: int
    verdict: Verdict = "unchecked"
    quotation: Source | None = None  # the source that supports or contradicts it, with only the quoted words as `text`

    @model_validator(mode="before")
    @classmethod
    def _migrate_doubt(cls, stored: object) -> object:
        """Release 0.2.0 compared words. Its doubts are kept, but what it passed was never verified."""
        return stored | {"verdict": "unsupported"} if isinstance(stored, dict) and stored.get("doubt") else stored

    @property
    def is_doubted(self) -> bool:
        return self.verdict in ("contradicted", "unsupported")

    @property
    def passed(self) -> bool:
        """False if it is doubted, and also if it is unchecked."""
        return self.verdict in ("supported", "no_claim")


@dataclass(frozen=True, slots=True)
class Answer:
    """The last step of every run."""

    text: str
    sources: tuple[Source, ...] = ()
    cited: bool = True  # False: the model cited nothing, and `sources` are those that it consulted
    pictures: tuple[Picture, ...] = ()
    usage: Usage = Usage()
    model: str = ""
    kind: Literal["answer"] = "answer"
    files: tuple[File, ...] = ()
    claims: tuple[Claim, ...] = ()  # empty unless the verifier was asked
    awaits_check: bool = False  # it had sources, in its turn or an earlier one, and the verifier has not been asked yet
    corrected: bool = False  # its text was changed after the check
    withheld: bool = False  # `claims` are those of a draft that failed the check, and `text` was shown in its place

    @property
    def unsupported(self) -> tuple[str, ...]:
        """The sentences that a source contradicts, or that no source supports."""
        return tuple(claim.text for claim in self.claims if claim.is_doubted)

    @property
    def quotations(self) -> tuple[Source, ...]:
        return tuple(claim.quotation for claim in self.claims if claim.quotation)

    def with_sources(self, change: Callable[[Source], Source]) -> Self:
        """Return a copy in which each source, and each claim's quotation, has been changed."""
        claims = tuple(replace(claim, quotation=claim.quotation and change(claim.quotation)) for claim in self.claims)
        return replace(self, sources=tuple(map(change, self.sources)), claims=claims)


TraceStep = Thought | ToolCall | Observation
Step = TraceStep | AnswerText | Retraction | Answer
