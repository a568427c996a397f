"""Splits the evidence into sentences, and finds those that are closest to a claim."""

import heapq
import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from agent_core.conversation import Source
from agent_core.grounding.claims.words import Wording, language_of
from agent_core.text.passages import sentences

_LONGEST = 500  # characters of a sentence
_STRETCH = 450  # characters of neighbouring sentences that are read together
_MOST_STRETCHES = 5  # all of a long page would hold any word
_MARKER = re.compile(r"\[\d{1,3}\]")


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A sentence of the evidence."""

    text: str
    source: int  # 0 for text that is no numbered source
    wording: Wording
    subject: frozenset[str]  # the stems of its source's title, or of its table's header, which it need not repeat

    def shared(self, claim: Wording) -> frozenset[str]:
        return (claim.terms & self.wording.terms) | (claim.terms & self.subject)


class Passages:
    def __init__(self, sources: Iterable[Source]) -> None:
        self.languages: dict[int, str] = {}  # of the numbered sources
        self._stretches: list[list[Excerpt]] = []
        self._holding: dict[str, list[int]] = defaultdict(list)
        for source in sources:
            language = language_of(source.text)
            if source.number:
                self.languages[source.number] = language
            for stretch in _stretches(_passages(source, language)):
                for term in frozenset().union(*(passage.wording.terms | passage.subject for passage in stretch)):
                    self._holding[term].append(len(self._stretches))
                self._stretches.append(stretch)

    def lack(self, stems: Iterable[str]) -> bool:
        """Whether none of them is anywhere in the evidence."""
        return self._holding.keys().isdisjoint(stems)

    def near(self, claim: Wording, among: Collection[int] | None = None) -> list[Excerpt]:
        """The sentences of the few stretches that share most with a claim, the closest sentence first."""
        weights = {term: 1 / math.log(2 + len(self._holding[term])) for term in claim.terms & self._holding.keys()}
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(weights):  # in one order, so that sums and ties come out the same in every process
            for place in self._holding[term]:
                scores[place] += weights[term]
        allowed = [place for place in sorted(scores) if among is None or self._stretches[place][0].source in among]
        best = heapq.nlargest(_MOST_STRETCHES, allowed, key=scores.__getitem__)
        if len(self._stretches) > _MOST_STRETCHES:  # among so many, one word in common is chance
            best[1:] = [place for place in best[1:] if scores[place] > max(weights.values())]
        found = [passage for place in best for passage in self._stretches[place]]
        return sorted(found, key=lambda each: (-len(each.shared(claim)), -len(claim.terms & each.wording.terms)))


def _passages(source: Source, language: str) -> Iterator[Excerpt]:
    title, header = Wording.of(source.title, language).terms, frozenset[str]()
    for line in source.text.splitlines():
        is_row = " | " in line
        for sentence in [line.strip()] if is_row else sentences(line):
            for text in [sentence] if len(sentence) <= _LONGEST else textwrap.wrap(sentence, _LONGEST):
                wording = Wording.of(_MARKER.sub(" ", text), language)
                yield Excerpt(text, source.number, wording, title | header if is_row else title)
                header = (header or wording.terms) if is_row else frozenset()


def _stretches(passages: Iterable[Excerpt]) -> Iterator[list[Excerpt]]:
    stretch, size = [], 0
    for passage in passages:
        stretch.append(passage)
        if (size := size + len(passage.text)) >= _STRETCH:
            yield stretch
            stretch, size = [], 0
    if stretch:
        yield stretch
