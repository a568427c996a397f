"""What the verifier's model is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pydantic import BaseModel, field_validator

from agent_core.conversation import Claim, Source
from agent_core.grounding.claims import cited_by, without_citations
from agent_core.text.passages import best_passages, relevance

LEAST_CHARS = 500  # of a source that has to be cut
_UNCITED_CHARS = 300


@dataclass(frozen=True, slots=True)
class Grounds:
    question: str
    sources: Sequence[Source]
    given: str = ""  # text that came with the question. An answer may repeat it, but it proves nothing.
    calls: Mapping[int, str] = field(default_factory=dict)  # by source: the query or the call whose result it is
    has_pictures: bool = False  # the answering model saw some, and the verifier does not
    is_follow_up: bool = False  # the sources were found for earlier questions, so they may be on another subject

    @property
    def is_complete(self) -> bool:
        """Whether this is all that the answering model saw. A source that never had any text hides nothing.

        The text of team messages is not kept, nor that of plain results which may repeat them.
        """
        return not (self.has_pictures or any(not each.text and (each.team or each.is_result) for each in self.sources))

    def as_text(self, source: Source) -> str:
        """A source as the verifier reads it."""
        call = f" (result of {self.calls[source.number]})" if source.number in self.calls else ""
        return f"{source.title}{call}: {source.text}" if source.title else source.text

    def focused_on(self, claims: Sequence[Claim]) -> Self:
        """If the claims cite some sources, cut the others. That saves tokens, and still shows a wrong citation."""
        said, cited = _said_and_cited(claims)
        cut = [
            each if each.number in cited else replace(each, text=best_passages(each.text, said, _UNCITED_CHARS))
            for each in self.sources
        ]
        return replace(self, sources=cut) if cited else self

    def within(self, claims: Sequence[Claim], room: int) -> list[Source]:
        """The sources whole or, if they do not fit, their passages closest to the claims. Cited ones get more room."""
        sources = [source for source in self.sources if source.text]
        if sum(len(source.text) for source in sources) <= room:
            return sources
        said, cited = _said_and_cited(claims)
        scores = dict(zip(sources, relevance([source.text for source in sources], said), strict=True))
        ranked = sorted(sources, key=lambda source: (source.number not in cited, -scores[source]))
        weights = {source: 4 if source.number in cited else 1 for source in ranked[: room // LEAST_CHARS]}
        fitted = []
        # Short ones come first, since they leave room for the rest.
        for source in sorted(weights, key=lambda source: len(source.text) / weights[source]):
            share = room * weights[source] // sum(weights.values())
            fitted.append(replace(source, text=best_passages(source.text, said, share)))
            room -= len(fitted[-1].text)
            del weights[source]
        return sorted(fitted, key=lambda source: source.number)


def _said_and_cited(claims: Sequence[Claim]) -> tuple[str, set[int]]:
    return " ".join(map(without_citations, claims)), set[int]().union(*map(cited_by, claims))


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
