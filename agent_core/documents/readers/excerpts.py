"""Chooses which of a document's passages to show for a query, within a limit on size."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent_core.documents.readers.document import Document, Passage
from agent_core.text.passages import fold, pages, relevance, terms

_SHORTLIST = 300  # how many passages get the slower scoring, which matches stems and related words
_MOST_WORDS = 40
_PLACE = re.compile(r"\b(page|slide|cell|row|line)s? ?(\d{1,9})(?: ?(?:-|–|to) ?(\d{1,9}))?\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, slots=True)
class Excerpt:
    passages: tuple[Passage, ...]  # in the document's order, and one for each place
    whole: bool  # it is all of the document
    more: bool  # there is a further part
    matched: bool  # something in the document matches the query
    notes: tuple[str, ...]  # copied from the document


def excerpt(document: Document, query: str, room: int, overhead: int = 0, part: int = 1) -> Excerpt:
    """Return one part of a document, of at most `room` characters. Part 1 holds the best matches for the query.

    Each passage costs the length of its text and its place, plus `overhead`.
    """
    scores = _scores(document.passages, query)
    chosen: list[tuple[int, Passage]] = []
    current, left, more = 1, room, False
    for index, passage in _best_first(document.passages, scores, query, room - overhead):
        cost = len(passage.text) + len(passage.place) + overhead
        if cost > left and left < room:
            if more := current == part:
                break
            current, left = current + 1, room
        left -= cost
        if current == part:
            chosen.append((index, passage))
    joined = _joined(sorted(chosen, key=lambda each: each[0]))
    return Excerpt(joined, part == 1 and not more, more, any(scores), document.notes)


def _best_first(
    passages: Sequence[Passage], scores: list[float], query: str, room: int
) -> Iterator[tuple[int, Passage]]:
    # A passage gains from a match just before it, which it often continues. Ties go to the first passage and then, if
    # there is a query, to the last.
    before, last = [0.0, *scores], len(passages) - 1 if query else 0
    order = sorted(range(len(passages)), key=lambda at: (-scores[at] - 0.3 * before[at], at not in (0, last)))
    for index in order:
        passage = passages[index]
        for text in pages(passage.text, query, max(room - len(passage.place), 60)):
            yield index, replace(passage, text=text)


def _joined(chosen: list[tuple[int, Passage]]) -> tuple[Passage, ...]:
    by_place: dict[str, tuple[int, Passage]] = {}
    for index, passage in chosen:
        if passage.place in by_place:
            previous, earlier = by_place[passage.place]
            gap = "\n" if previous + 1 == index else "\n…\n"
            passage = replace(earlier, text=earlier.text + gap + passage.text)
        by_place[passage.place] = index, passage
    return tuple(passage for _, passage in by_place.values())


def _scores(passages: Sequence[Passage], query: str) -> list[float]:
    named = [(unit.lower(), int(first), int(last or first)) for unit, first, last in _PLACE.findall(query)[:5]]
    texts = [f"{_PLACE.sub('', passage.place)}\n{passage.text}" for passage in passages]
    scores = _quick_scores(texts, query) if len(texts) > _SHORTLIST else [0.0] * len(texts)
    shortlist = sorted(range(len(texts)), key=lambda at: -scores[at])[:_SHORTLIST]
    for at, score in zip(shortlist, relevance([texts[at] for at in shortlist], query), strict=True):
        scores[at] += score
    best = max(scores, default=0) + 1
    for at, passage in enumerate(passages if named else ()):
        for unit, first, last in _PLACE.findall(passage.place):
            if any(unit == u and int(first) <= b and a <= int(last or first) for u, a, b in named):
                scores[at] += best
    return scores


def _quick_scores(texts: list[str], query: str) -> list[float]:
    """Score texts by the query's words, rare ones counting more, at the speed of a substring search."""
    folded = [text.lower() if text.isascii() else fold(text) for text in texts]
    scores = [0.0] * len(texts)
    for pattern in list(dict.fromkeys(_patterns(query)))[:_MOST_WORDS]:
        search = re.compile(pattern).search
        holding = [at for at, text in enumerate(folded) if search(text)]
        weight = math.log(1 + (len(texts) - len(holding) + 0.5) / (len(holding) + 0.5))
        for at in holding:
            scores[at] += weight
    return scores


def _patterns(query: str) -> Iterator[str]:
    """Yield a pattern for each word. Each checks the word's start last, which is far faster than a leading `\\b`."""
    for word in _WORD.findall(fold(query)):
        stems = sorted(terms(word))
        if stems and any(map(str.isdigit, word)) and word.isascii():
            yield rf"{word}(?<![^\W_]{word})(?![^\W_])"
        elif stems and word.isascii():
            stem = stems[0] if word.startswith(stems[0]) else word
            yield rf"{stem}(?<![^\W_]{stem})"
        else:
            yield from stems
