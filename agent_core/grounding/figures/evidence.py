"""The numbers of the tool results and the conversation, ready to be looked up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from agent_core.grounding.figures.parser import Figure, figures_in, numbers_in_words
from agent_core.grounding.figures.vocabulary import SCALES
from agent_core.text.passages import relevance, sentences

MARKER = re.compile(r"\[\d{1,9}\]")
_CLOSEST = 400  # characters
_FULL_DATE = re.compile(r"day,? \d\d? \w+ (\d{4})")  # as a question is dated
_TABLE_SCALE = re.compile(r"(?:\bin |\()\W{0,3}(?:US\W{1,2})?(thousand|million|billion)s?\b", re.I)


@dataclass(frozen=True, slots=True)
class Evidence:
    """The numbers found in some texts. Each list is sorted."""

    values: list[float]
    measures: dict[str, list[float]]  # by unit
    years: list[float]
    changes: list[float]  # in per cent, between amounts of like size that stand side by side


def gather(texts: Iterable[str]) -> Evidence:
    values: set[float] = set()
    measures: dict[str, set[float]] = defaultdict(set)
    years: set[float] = set()
    changes: set[float] = set()
    for text in texts:
        scales = {1, *(SCALES.get(word.lower(), 1) for word in _TABLE_SCALE.findall(text))}
        figures = list(figures_in(MARKER.sub(" ", text)))
        values.update(numbers_in_words(text))
        for figure in figures:
            values.update(value * scale for value in _values(figure) for scale in scales)
            if figure.unit:
                sign = -1 if figure.is_below_zero else 1
                measures[figure.unit].update(sign * reading.value for reading in figure.readings)
        years.update(float(figure.text) for figure in figures if figure.is_year)
        amounts = [figure.readings[0].value for figure in figures if figure.readings and not figure.is_year]
        for small, large in map(sorted, pairwise(amounts)):
            if large < 2 * small:
                changes.update((100 * (large - small) / small, 100 * (large - small) / large))
    by_unit = {unit: sorted(found) for unit, found in measures.items()}
    return Evidence(sorted(values), by_unit, sorted(years), sorted(changes))


def gather_closest(texts: Sequence[str], answer: str) -> Evidence:
    """Gather the few numbers that the answer could have worked from, and today's year.

    With all of the evidence's numbers, some arithmetic would explain any figure.
    """
    lines = [line for text in texts for line in text.splitlines()]
    parts = [part for line in lines for part in ([line] if len(line) <= _CLOSEST else sentences(line))]
    parts = [part for part in parts if re.search(r"\d", part)]
    scores = relevance(parts, answer)
    best, room, chosen = max(scores, default=0), _CLOSEST, []
    for score, part in sorted(zip(scores, parts, strict=True), reverse=True):
        if room > 0 and score >= best / 3:
            chosen.append(part)
            room -= len(part)
    closest = gather(chosen)
    this_year = {float(year) for text in texts for year in _FULL_DATE.findall(text)}
    return replace(closest, years=sorted({*closest.years, *sorted(this_year)[-1:]}))


def _values(figure: Figure) -> Iterator[float]:
    """A figure's values, and those of its parts if it may be several: a date, a version or cells of a row."""
    in_row = " " in figure.text[:4] or re.search(r"\S,\Z", figure.before) or re.match(r",\S", figure.after)
    yield from (reading.value for reading in figure.readings)
    for part in figure.parts() if in_row or not figure.readings else ():
        yield from _values(part)
    if not figure.readings and (version := re.match(r"\d+\.\d+", figure.text)):
        yield float(version[0])
