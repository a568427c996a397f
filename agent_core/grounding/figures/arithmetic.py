"""Recognises the sums that a model rightly does in its head, which would otherwise be false alarms."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations, product

from agent_core.grounding.figures.evidence import Evidence
from agent_core.grounding.figures.parser import Figure, numbers_in_words

_GAP = re.compile(
    r"\W*(?:[\w/]+ ){0,2}(?:\w+er\b|more|above|below|ahead|behind"
    r"|less|fewer|older|younger|later|earlier|apart|after|before)\b"
)
_AGE = re.compile(r"\b(?:aged?|age of|at|is|was|turn(?:s|ed)) \Z")
_CHANGE = re.compile(r"\b(?:up|down|by|rose|fell|grew|\w+ed|growth|rise|drop|increase|decrease)\b", re.I)
_MOVED = re.compile(r"\b(?:up|down|by|lost|gained|added) \W?\Z")
_TOTAL = re.compile(r"\b(?:total|sum|(?:al)?together|combined|in all)", re.I)
_TWOFOLD = re.compile(r"\b(?:twice|doubl|hal[fv]|pairs)", re.I)
_RATIO = re.compile(r" ?(?:times|[x×]|per|each)\b")
_FEW = 40  # among more values than this, some pair gives almost any result
_FEW_TERMS = 12
_FEW_YEARS = 6
# The most that (results tried) × (relative width of the figure's range) may be: about a 2% chance of a stray match.
_LUCK = 0.15


def is_derived(figure: Figure, span: tuple[float, float], operands: list[Figure], known: Evidence) -> bool:
    """Whether one step of arithmetic, on the sound figures around it or on the evidence, ends within its span."""
    low, high = span
    if figure.is_year or high <= 0:
        return False
    amounts = {reading.value for other in operands if not other.is_year for reading in other.readings}
    amounts = (amounts | set(numbers_in_words(figure.before))) - {0}
    results = [*_plain(figure, amounts), *_periods(figure, operands, known)]
    if len(known.values) <= _FEW:
        if _GAP.match(figure.after):
            results += [large - small for small, large in combinations(known.values, 2)]
        if _MOVED.search(figure.before):
            results += [abs(other - amount) for amount, other in product(amounts, known.values)]
        if figure.is_percent and _CHANGE.search(figure.before):
            results += known.changes
    if _TOTAL.search(figure.before + figure.after[:12]):
        results.append(sum(amounts))
        if len(known.values) <= _FEW_TERMS:
            results += [sum(terms) for count in (2, 3) for terms in combinations(known.values, count)]
    # The more exact a figure, the more ways of reaching it can be tried before one fits by luck.
    for others in (amounts, known.values if len(known.values) <= _FEW else ()):
        tried = list(_any_step(amounts, others))
        if len(tried) * (high - low) / high <= _LUCK:
            results += tried
    return any(low <= result <= high for result in results)


def _plain(figure: Figure, amounts: set[float]) -> Iterator[float]:
    if _TWOFOLD.search(figure.before + figure.after):
        yield from (amount * factor for amount in amounts for factor in (2, 0.5))
    for small, large in combinations(sorted(amounts), 2):
        yield from (large - small, large + small)
        if figure.is_percent:
            yield from (100 * small / large, 100 * (large - small) / large, 100 * (large - small) / small)
        if _RATIO.match(figure.after):
            yield large / small
        if figure.before.endswith(tuple("$€£¥₹")) and small in range(2, 11):
            yield large * small  # so many at that price


def _periods(figure: Figure, operands: list[Figure], known: Evidence) -> Iterator[float]:
    if figure.unit or figure.is_percent:
        return
    years = {float(other.text) for other in operands if other.is_year} | set(known.years[-1:])
    if len(known.years) <= _FEW_YEARS and (_AGE.search(figure.before) or re.match(r"[ -]years?\b", figure.after)):
        years.update(known.years)
    if known.years and len(known.values) <= _FEW and re.match(r" years (?:ago|old)", figure.after):
        yield from (known.years[-1] + value for value in known.values if value > 100)  # since a year BC
    for early, late in combinations(sorted(years), 2):
        yield from (late - early, late - early - 1)  # an age is a year less until the birthday


def _any_step(amounts: Iterable[float], others: Iterable[float]) -> Iterator[float]:
    for amount, other in product(amounts, others):
        yield from (other * amount, other / amount, other + amount, abs(other - amount))
        if amount < 100:
            yield from (other * amount / 100, other * (1 + amount / 100), other * (1 - amount / 100))
