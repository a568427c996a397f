"""Puts the newer of two near-identical passages first. Both stay, since they may be about different things."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from agent_core.retrieval.types import Extract
from agent_core.text.identifiers import identifiers_held, identifiers_in
from agent_core.text.passages import terms

_DEPTH = 40  # hits. Two versions of a passage score alike, so the newer one is never far behind.
_ALIKE = 0.7  # the share of their words, other than numbers, that two versions have in common
_EDITIONS = """old older new newer current previous former latest draft final revised updated archived copy version
january february march april may june july august september october november december"""


@dataclass(frozen=True, slots=True)
class _Hit:
    extract: Extract
    wording: set[str]
    subject: set[str]  # the words of its title and headings, other than those that only name an edition
    matched: set[str]  # what it has of the query

    @classmethod
    def of(cls, extract: Extract, query: str) -> Self:
        title = "" if extract.title == PurePosixPath(extract.document).name else extract.title
        subject = _words(f"{title} {extract.place}") - terms(f"{_EDITIONS} line lines row rows page")
        matched = (terms(query) & terms(extract.labelled)) | identifiers_held(extract.labelled, identifiers_in(query))
        return cls(extract, _words(extract.text), subject, matched)

    def supersedes(self, other: Self) -> bool:
        """Whether this is a later version of the other passage, and the query does not ask for what sets that apart."""
        common, total = len(self.wording & other.wording), len(self.wording) + len(other.wording)
        return (
            "" < other.extract.date < self.extract.date
            and 2 * common >= _ALIKE * total > 0
            and (self.subject == other.subject or not (self.subject and other.subject))
            and other.matched <= self.matched
        )


def newer_first(found: Sequence[Extract], query: str) -> list[Extract]:
    """Move each hit in front of the best hit that it is a later version of."""
    if len({extract.date for extract in found[:_DEPTH]} - {""}) < 2:
        return [*found]
    ordered: list[_Hit] = []
    for hit in (_Hit.of(extract, query) for extract in found[:_DEPTH]):
        ordered.insert(next((at for at, other in enumerate(ordered) if hit.supersedes(other)), len(ordered)), hit)
    return [*(hit.extract for hit in ordered), *found[_DEPTH:]]


def _words(text: str) -> set[str]:
    return {term for term in terms(text) if not re.search(r"\d", term)}
