"""Decides which figures of an answer are claims, and whether the evidence bears them out."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from agent_core.agent.citations.links import without_links
from agent_core.agent.citations.prose import prose_of
from agent_core.agent.figures.arithmetic import is_derived
from agent_core.agent.figures.evidence import MARKER, Evidence, gather
from agent_core.agent.figures.reading import Figure, figures_in
from agent_core.agent.figures.vocabulary import UNITS

# Times are left out because they are rightly moved between zones and clocks.
_NOT_FIGURES = re.compile(
    r"^[ \t>#*|-]*+\d{1,3}[.)](?!\d)|\b\d{1,2}(?::\d\d){1,2}|\b\d{1,2}(?:\.\d\d)? ?(?:[ap]\.?m\b|uhr\b)|\b24/7",
    re.I | re.M,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_NAME_BEFORE = re.compile(r"(?:[A-Za-z_]|[A-Z]-|\b(?i:per|every|top|out of|step|option|next|last|past|SPF) )\Z")
_CURRENCY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|Rs)) ?\Z")
_IDIOM = re.compile(r"100 ?%|24[ -]hours?|\d+(?:st|nd|rd|th)[ -]century|\d+-(?:day|week|month)\b|\d0['’]?s\b", re.I)
_MEASURE_AFTER = re.compile(rf" ?(?:%|°|per ?cent|[$€£])|(?:st|nd|rd|th)?(?: of)? {_MONTH}", re.I)
_MONTH_BEFORE = re.compile(rf"\b{_MONTH}\.? \Z", re.I)
_HEDGE = re.compile(
    r"(?:[~≈<>]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost|some|over|under|than|above|below|least|near|close to"
    r"|circa|c\.|ca\.|etwa|rund|knapp|über|environ|près de|plus de|unos|unas|casi|más de|cerca de|около|более)|约|約)"
    r" ?\W{0,3}\Z",
    re.I,
)
_NEARBY = 4  # figures on each side from which one may have been worked out


def unverified_figures(answer: str, evidence: Iterable[str]) -> tuple[str, ...]:
    """The figures of the answer, as it writes them, that the evidence neither holds nor plainly leads to."""
    prose = _NOT_FIGURES.sub(" ", MARKER.sub("", without_links(prose_of(answer)))).replace("*", "")
    figures = list(figures_in(prose))
    if not any(map(_is_claim, figures)):
        return ()
    known = gather(evidence)
    found = [_is_found(figure, known) for figure in figures]
    missing = []
    for place, figure in enumerate(figures):
        if found[place] or not _is_claim(figure):
            continue
        nearby = range(max(0, place - _NEARBY), min(len(figures), place + _NEARBY + 1))
        operands = [figures[other] for other in nearby if found[other] or not _is_claim(figures[other])]
        found[place] = any(is_derived(figure, span, operands, known) for span in _spans(figure))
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


def _is_found(figure: Figure, known: Evidence) -> bool:
    for low, high in _spans(figure):
        if _holds(known.values, low, high) or (figure.unit and _converts(figure, low, high, known)):
            return True
        if figure.is_percent and high < 100 and _holds(known.values, low / 100, high / 100):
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
            slack = max(
                step * 0.99,
                min(roundness * 0.99, value * 0.12),
                step * 2.5 if digits.endswith("5") and value > 10 else 0,
            )
            slack = min(slack, value * 0.5, 50 if figure.is_year else slack)
        else:
            slack = max(step / 2, min(roundness / 2, value * 0.02))
        yield value - slack * 1.000001, value + slack * 1.000001


def _converts(figure: Figure, low: float, high: float, known: Evidence) -> bool:
    kind, worth = UNITS[figure.unit]
    if figure.is_below_zero:
        low, high = -high, -low
    for unit, values in known.measures.items():
        if UNITS[unit][0] == kind:
            ends = ((end - _zero(figure.unit)) * worth / UNITS[unit][1] + _zero(unit) for end in (low, high))
            if _holds(values, *ends):
                return True
    return False


def _zero(unit: str) -> float:
    return 32 if unit in ("°f", "fahrenheit") else 0


def _holds(values: list[float], low: float, high: float) -> bool:
    place = bisect_left(values, low)
    return place < len(values) and values[place] <= high


def _label(figure: Figure) -> str:
    sign = figure.before[-1:] if figure.before.endswith(tuple("$€£¥₹")) else ""
    return f"{sign}{figure.text}{'%' if figure.after.lstrip().startswith('%') else ''}"
