"""Decides which figures of an answer are claims, and whether the evidence bears them out."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from agent_core.agent.citations.links import without_links
from agent_core.agent.citations.prose import prose_of
from agent_core.agent.figures.reading import Figure, figures_in, numbers_in_words
from agent_core.agent.figures.vocabulary import SCALES, UNITS

_MARKER = re.compile(r"\[\d{1,3}\]")
# Times are left out because they are rightly moved between zones and clocks.
_NOT_FIGURES = re.compile(
    r"^[ \t>#*|-]*+\d{1,3}[.)](?!\d)|\b\d{1,2}(?::\d\d){1,2}|\b\d{1,2}(?:\.\d\d)? ?(?:[ap]\.?m\b|uhr\b)|\b24/7", re.I | re.M
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_NAME_BEFORE = re.compile(r"(?:[A-Za-z_]|[A-Z]-|\b(?i:per|top|out of|step|option|next|last|past|SPF) )\Z")
_CURRENCY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|Rs)) ?\Z")
_IDIOM = re.compile(r"100 ?%|24[ -]hours?|\d+(?:st|nd|rd|th)[ -]century|\d+-(?:day|week|month)\b|\d0['’]?s\b", re.I)
_MEASURE_AFTER = re.compile(rf" ?(?:%|°|per ?cent|[$€£])|(?:st|nd|rd|th)?(?: of)? {_MONTH}", re.I)
_MONTH_BEFORE = re.compile(rf"\b{_MONTH}\.? \Z", re.I)
_PERCENT = re.compile(r" ?(?:%|per ?cent)", re.I)
_HEDGE = re.compile(
    r"(?:[~≈<>]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost|some|over|under|than|above|below|least|near|close to"
    r"|circa|c\.|ca\.|etwa|rund|knapp|über|environ|près de|plus de|unos|unas|casi|más de|cerca de|около|более)|约|約)"
    r" ?\W{0,3}\Z",
    re.I,
)
_GAP_AFTER = re.compile(r"\W*(?:[\w/]+ ){0,2}(?:\w+er than|more|less|fewer|older|younger|later|earlier|apart|after|before)\b")
_TABLE_SCALE = re.compile(r"(?:\bin |\()\W{0,3}(?:US\W{1,2})?(thousand|million|billion)s?\b", re.I)
_NEARBY = 4  # figures on each side from which one may have been worked out
_FEW = 40  # among more values than this, some pair has almost any difference


@dataclass(frozen=True, slots=True)
class _Evidence:
    values: list[float]  # sorted, like each list of `measures`
    measures: dict[str, list[float]]  # by unit
    latest_year: float


def unverified_figures(answer: str, evidence: Iterable[str]) -> tuple[str, ...]:
    """The figures of the answer, as it writes them, that the evidence neither holds nor plainly leads to."""
    prose = _NOT_FIGURES.sub(" ", _MARKER.sub("", without_links(prose_of(answer)))).replace("*", "")
    figures = list(figures_in(prose))
    if not any(map(_is_claim, figures)):
        return ()
    known = _gather(evidence)
    found = [_is_found(figure, known) for figure in figures]
    missing = []
    for place, figure in enumerate(figures):
        if found[place] or not _is_claim(figure):
            continue
        nearby = range(max(0, place - _NEARBY), min(len(figures), place + _NEARBY + 1))
        found[place] = _is_derived(figure, [figures[other] for other in nearby if found[other]], known)
        if not found[place]:
            missing.append(_label(figure))
    return tuple(dict.fromkeys(missing))


def _is_claim(figure: Figure) -> bool:
    """Names such as A380, turns of phrase and small counts are not."""
    if _CURRENCY_BEFORE.search(figure.before):
        return True
    if _NAME_BEFORE.search(figure.before) or _IDIOM.match(figure.text + figure.after):
        return False
    if figure.text.isdigit() and int(figure.text) <= 10:
        is_measure = figure.unit and UNITS[figure.unit][0] != "time"
        return bool(is_measure or _MEASURE_AFTER.match(figure.after) or _MONTH_BEFORE.search(figure.before))
    return True


def _gather(evidence: Iterable[str]) -> _Evidence:
    values: set[float] = set()
    measures: dict[str, set[float]] = defaultdict(set)
    latest_year = 0
    for text in evidence:
        scales = {1, *(SCALES.get(word.lower(), 1) for word in _TABLE_SCALE.findall(text))}
        values.update(numbers_in_words(text))
        for figure in figures_in(_MARKER.sub(" ", text)):
            in_row = not figure.readings or " " in figure.text[:4] or re.search(r"\S,\Z", figure.before)
            for each in [figure, *figure.parts()] if in_row or re.match(r",\S", figure.after) else [figure]:
                values.update(reading.value * scale for reading in each.readings for scale in scales)
            if figure.unit:
                sign = -1 if _is_below_zero(figure) else 1
                measures[figure.unit].update(sign * reading.value for reading in figure.readings)
            if figure.is_year:
                latest_year = max(latest_year, int(figure.text))
    return _Evidence(sorted(values), {unit: sorted(found) for unit, found in measures.items()}, latest_year)


def _is_found(figure: Figure, known: _Evidence) -> bool:
    for low, high in _spans(figure):
        if _holds(known.values, low, high) or (figure.unit and _converts(figure, low, high, known)):
            return True
        if _PERCENT.match(figure.after) and high < 100 and _holds(known.values, low / 100, high / 100):
            return True
    # A date such as 25.12.2026, or two numbers side by side.
    parts = figure.parts() if not figure.readings or re.search(r"\d \d", figure.text) else []
    return bool(parts) and all(_is_found(part, known) for part in parts)


def _spans(figure: Figure) -> Iterator[tuple[float, float]]:
    """The ranges of true values for which someone could fairly write this figure."""
    hedged = bool(_HEDGE.search(figure.before)) or figure.after.startswith("+")
    for reading in figure.readings:
        value, step = reading.value, reading.step
        if figure.is_year and re.match(r"['’]?s\b", figure.after):
            yield value, value + (99 if value % 100 == 0 else 9)
            continue
        if figure.is_year and not hedged:
            yield value, value
            continue
        digits = str(round(value / step))
        roundness = step * 10 ** (len(digits) - len(digits.rstrip("0"))) if "." not in figure.text else step
        if hedged:
            slack = max(step * 0.99, min(roundness * 0.99, value * 0.12), value * 0.03 if digits.endswith("5") else 0)
            slack = min(slack, value * 0.5, 50 if figure.is_year else slack)
        else:
            slack = max(step / 2, min(roundness / 2, value * 0.02))
        yield value - slack * 1.000001, value + slack * 1.000001


def _converts(figure: Figure, low: float, high: float, known: _Evidence) -> bool:
    kind, worth = UNITS[figure.unit]
    if _is_below_zero(figure):
        low, high = -high, -low
    for unit, values in known.measures.items():
        if UNITS[unit][0] == kind:
            ends = ((end - _zero(figure.unit)) * worth / UNITS[unit][1] + _zero(unit) for end in (low, high))
            if _holds(values, *ends):
                return True
    return False


def _zero(unit: str) -> float:
    return 32 if unit in ("°f", "fahrenheit") else 0


def _is_below_zero(figure: Figure) -> bool:
    return bool(re.search(r"(?<![\w°])[-−]\Z", figure.before))


def _is_derived(figure: Figure, operands: list[Figure], known: _Evidence) -> bool:
    """Whether one step of arithmetic leads to it from the sound figures around it."""
    results = []
    amounts = {reading.value for other in operands if not other.is_year for reading in other.readings}
    years = sorted({float(other.text) for other in operands if other.is_year} | {known.latest_year})
    for small, large in combinations(sorted(amounts - {0}), 2):
        if _PERCENT.match(figure.after):
            results += [100 * small / large, 100 * (large - small) / large, 100 * (large - small) / small]
        results += [large - small, large + small]
        if re.match(r" ?(?:times|[x×]|per|each)\b", figure.after):
            results.append(large / small)
    if not figure.unit and not _PERCENT.match(figure.after):
        # An age is a year less until the birthday.
        results += [late - early - pending for early, late in combinations(years, 2) for pending in (0, 1)]
    if _GAP_AFTER.match(figure.after) and len(known.values) <= _FEW:
        results += [large - small for small, large in combinations(known.values, 2)]
    return not figure.is_year and any(low <= result <= high for low, high in _spans(figure) for result in results)


def _holds(values: list[float], low: float, high: float) -> bool:
    place = bisect_left(values, low)
    return place < len(values) and values[place] <= high


def _label(figure: Figure) -> str:
    sign = figure.before[-1:] if figure.before.endswith(tuple("$€£¥₹")) else ""
    return f"{sign}{figure.text}{'%' if figure.after.lstrip().startswith('%') else ''}"
