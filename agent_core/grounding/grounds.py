"""What the verifier's model is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel, field_validator

from agent_core.conversation import Claim, Source
from agent_core.grounding.claims import cited_by
from agent_core.text.passages import best_passages, relevance

LEAST_CHARS = 500  # of a source that has to be cut


@dataclass(frozen=True, slots=True)
class Grounds:
    question: str
    sources: Sequence[Source]
    given: str = ""  # text that came with the question. An answer may repeat it, but it proves nothing.
    calls: Mapping[int, str] = field(default_factory=dict)  # by source: the query or the call whose result it is
    has_pictures: bool = False  # the answering model saw some, and the verifier does not

    def as_text(self, source: Source) -> str:
        """A source as the verifier reads it."""
        call = f" (result of {self.calls[source.number]})" if source.number in self.calls else ""
        return f"{source.title}{call}: {source.text}" if source.title else source.text

    def within(self, claims: Sequence[Claim], room: int) -> list[Source]:
        """The sources whole or, if they do not fit, their passages closest to the claims. Cited ones get more room."""
        sources = [source for source in self.sources if source.text]
        if sum(len(source.text) for source in sources) <= room:
            return sources
        said, cited = " ".join(claim.text for claim in claims), set[int]().union(*map(cited_by, claims))
        scores = dict(zip(sources, relevance([source.text for source in sources], said), strict=True))
        ranked = sorted(sources, key=lambda source: (source.number not in cited, -scores[source]))[
            : room // LEAST_CHARS
        ]
        weights = {source: 4 if source.number in cited else 1 for source in ranked}
        fitted = []
        for source in sorted(
            ranked, key=lambda source: len(source.text) / weights[source]
        ):  # short ones leave room over
            share = room * weights[source] // sum(weights.values())
            fitted.append(replace(source, text=best_passages(source.text, said, share)))
            room -= len(fitted[-1].text)
            del weights[source]
        return sorted(fitted, key=lambda source: source.number)


class Ruling(BaseModel):
    """One verdict as the model gives it, before code has checked it."""

    claim: int
    verdict: Literal["supported", "contradicted", "unsupported", "no_claim"]
    source: int | None = None
    quote: str | None = None

    @field_validator("verdict", mode="before")
    @classmethod
    def _in_any_case(cls, verdict: object) -> str:
        return str(verdict).strip().lower()
