"""Puts the newer of two near-identical passages first. Both stay, since they may be about different things."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from agent_core.retrieval.types import Extract
from agent_core.text.identifiers import identifiers_held, identifiers_in
from agent_core.text.passages import fold, terms

_DEPTH = 40  # hits. Two versions of a passage score alike, so the newer one is never far behind.
_MOST_AHEAD = 2  # later versions put before one hit. A long series, such as weekly reports, must not push it out.
_ALIKE = 0.7  # the share of their words, other than numbers, that two versions have in common
_EDITIONS = """old older new newer current previous former latest draft final revised updated archived copy version
january february march april may june july august september october november december"""
_HOST = re.compile(r"^https?://[^/]*")
_NOT_IN_FORCE = re.compile(
    r"(?<![a-z])(?:old|previous|former|draft|archiv|deprecat|obsolet|supersed|outdat)(?:ed|e?s|e)?(?![a-z])"
)
_EDITION_NUMBER = re.compile(r"(?<![a-z\d])(?:(?:19|20)\d\d|v\d{1,4}(?:\.\d{1,4})*|\d{1,4}(?:\.\d{1,4})+)(?![a-z\d])")


@dataclass(frozen=True, slots=True)
class _Hit:
    extract: Extract
    wording: set[str]
    subject: set[str]  # the words of its title and headings, other than those that only name an edition
    matched: set[str]  # what it has of the query
    caveats: set[str]  # words of its path and title such as "draft" and "archive"
    edition: list[int]  # the years and version numbers there

    @classmethod
    def of(cls, extract: Extract, query: str) -> Self:
        title = "" if extract.title == PurePosixPath(extract.document).name else extract.title
        subject = _words(f"{title} {extract.place}") - terms(f"{_EDITIONS} line lines row rows page")
        matched = (terms(query) & terms(extract.labelled)) | identifiers_held(extract.labelled, identifiers_in(query))
        names = fold(f"{_HOST.sub('', extract.document)} {title}")
        edition = [int(number) for number in re.findall(r"\d+", " ".join(_EDITION_NUMBER.findall(names)))]
        return cls(extract, _words(extract.text), subject, matched, {*_NOT_IN_FORCE.findall(names)}, edition)

    def supersedes(self, other: Self) -> bool:
        """Whether this is a later version of the other passage, and the query does not ask for what sets that apart."""
        common, total = len(self.wording & other.wording), len(self.wording) + len(other.wording)
        return (
            "" < other.extract.date < self.extract.date
            and 2 * common >= _ALIKE * total > 0
            and (self.subject == other.subject or not (self.subject and other.subject))
            and other.matched <= self.matched
            # An old edition gets a later date when it is archived or corrected, so its name counts for more.
            and self.caveats <= other.caveats
            and not [] < self.edition < other.edition
        )


def newer_first(found: Sequence[Extract], query: str) -> list[Extract]:
    """Move the latest versions of each hit in front of it."""
    if len({extract.date for extract in found[:_DEPTH]} - {""}) < 2:
        return [*found]
    waiting, ordered = [_Hit.of(extract, query) for extract in found[:_DEPTH]], list[_Hit]()
    while waiting:
        later = [hit for hit in waiting if hit.supersedes(waiting[0])]
        moved = [*sorted(later, key=lambda hit: hit.extract.date, reverse=True)[:_MOST_AHEAD], waiting[0]]
        ordered, waiting = ordered + moved, [hit for hit in waiting if hit not in moved]
    return [*(hit.extract for hit in ordered), *found[_DEPTH:]]


def _words(text: str) -> set[str]:
    return {term for term in terms(text) if not re.search(r"\d", term)}
