"""Decides which figures of an answer are claims, and whether the evidence supports them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from agent_core.grounding.citations.links import without_links
from agent_core.grounding.citations.prose import prose_of
from agent_core.grounding.figures.arithmetic import is_derived
from agent_core.grounding.figures.evidence import MARKER, Evidence, gather, gather_closest
from agent_core.grounding.figures.parser import Figure, figures_in
from agent_core.grounding.figures.vocabulary import FREEZING, UNITS

# Times are left out because they are rightly moved between zones and clocks.
_NOT_FIGURES = re.compile(
    r"^[ \t>#*|-]*+\d{1,3}[.)](?!\d)"
    r"|\b\d{1,2}(?::\d\d){1,2}|\b\d{1,2}(?:\.\d\d)? ?(?:[ap]\.?m\b|uhr\b)|\b24/7",
    re.I | re.M,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_NAME_BEFORE = re.compile(r"(?:[A-Za-z_]|[A-Z]-|\b(?i:per|top|out of|step|option|next|last|past|SPF) )\Z")
_CURRENCY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|Rs)) ?\Z")
_IDIOM = re.compile(r"100 ?%|24[ -]hours?|\d+(?:st|nd|rd|th)[ -]century|\d+-(?:day|week|month)\b|\d+0['’]?s\b", re.I)
_MEASURE_AFTER = re.compile(rf" ?(?:%|°|per ?cent|[$€£])|(?:st|nd|rd|th)?(?: of)? {_MONTH}", re.I)
_MONTH_BEFORE = re.compile(rf"\b{_MONTH}\.? \Z", re.I)
_HEDGE = re.compile(
    r"(?:[~≈<>]|\b(?:about|around|roughly|approx\w*\.?|nearly|almost|some|over|under|than|above|below|least|near"
    r"|circa|c\.|ca\.|etwa|rund|knapp|über|environ|près de|plus de|unos|unas|casi|más de|cerca de|около|более"
    r"|close to|почти|ruim|bijna|ongeveer|quasi|oltre|mais de|ok\.|około|약)|约|約)"
    r" ?\W{0,3}\Z",
    re.I,
)
_NEARBY = 4  # figures on each side from which one may have been worked out


def unverified_figures(answer: str, evidence: Iterable[str]) -> tuple[str, ...]:
    """The figures of the answer, as it writes them, that the evidence neither holds nor plainly leads to."""
    prose = _NOT_FIGURES.sub(" ", MARKER.sub("", without_links(prose_of(answer))))
    prose = re.sub(r"(?<=\d)\*{1,2}(?=\d)", " × ", prose).replace("*", "")  # between figures it is no emphasis
    figures = list(figures_in(prose))
    if not any(map(_is_claim, figures)):
        return ()
    texts = list(evidence)
    known = gather(texts)
    found = [_is_found(figure, known) for figure in figures]
    if all(found):
        return ()
    closest = gather_closest(texts, prose)
    missing = []
    for place, figure in enumerate(figures):
        if found[place] or not _is_claim(figure) or _is_own_duration(figure, closest):
            continue
        nearby = range(max(0, place - _NEARBY), min(len(figures), place + _NEARBY + 1))
        operands = [figures[other] for other in nearby if found[other] or not _is_claim(figures[other])]
        found[place] = any(is_derived(figure, span, operands, closest) for span in _spans(figure))
        if not found[place]:
            missing.append(_label(figure))
    return tuple(dict.fromkeys(missing))


def _is_claim(figure: Figure) -> bool:
    """Whether a figure needs checking. Names such as A380, idioms and small counts do not."""
    if _CURRENCY_BEFORE.search(figure.before):
        return True
    if _NAME_BEFORE.search(figure.before) or _IDIOM.match(figure.text + figure.after):
        return False
    if figure.text in ("11", "12") and re.search(r"\d/\Z|\d{4}-\Z", figure.before):
        return False  # a month, which the evidence may name
    if figure.text.isdigit() and int(figure.text) <= 10:
        is_measure = figure.unit and not _is_duration(figure) and not re.search(r"\d \w+ \Z", figure.before[-6:])
        return bool(is_measure or _MEASURE_AFTER.match(figure.after) or _MONTH_BEFORE.search(figure.before))
    return True


def _is_duration(figure: Figure) -> bool:
    return bool(figure.unit) and UNITS[figure.unit][0] == "time"


def _is_own_duration(figure: Figure, known: Evidence) -> bool:
    """A short span of time that is like none in the evidence is advice, or was worked out from dates and clocks."""
    if not (_is_duration(figure) and figure.text.isdigit() and int(figure.text) < 100):
        return False
    return not _converts(figure, figure.unit, int(figure.text) / 2, int(figure.text) * 2, known)


def _is_found(figure: Figure, known: Evidence) -> bool:
    units = [figure.unit, "fl"] if figure.unit in ("oz", "ounce") else [figure.unit] if figure.unit else []
    for low, high in _spans(figure):
        if _holds(known.values, low, high) or any(_converts(figure, unit, low, high, known) for unit in units):
            return True
        if any(_holds(known.values, low * scale, high * scale) for scale in _unwritten_scales(figure)):
            return True
    if figure.readings and not re.search(r"\d \d", figure.text):
        return False
    # A version such as 3.12.7, or two numbers side by side.
    return all(_is_found(part, known) for part in figure.parts())


def _unwritten_scales(figure: Figure) -> tuple[float, ...]:
    if figure.is_percent:
        return (0.01,)
    # The next word may be "million" in another language, or a larger unit, as Gbps is to Mbps.
    is_bare = not figure.unit and re.fullmatch(r"\d{1,3}[.,]\d\d?|\d{3}", figure.text)
    return (1e3, 1e6, 1e9) if is_bare and re.match(r" ?[^\W\d]", figure.after) else ()


def _spans(figure: Figure) -> Iterator[tuple[float, float]]:
    """The ranges of true values for which someone could fairly write this figure."""
    hedged = bool(_HEDGE.search(figure.before)) or figure.after.startswith("+")
    for reading in figure.readings:
        value, step = reading.value, reading.step
        if figure.is_year and not hedged:
            yield value, value
            continue
        digits = str(round(value / step))
        roundness = step * 10 ** (len(digits) - len(digits.rstrip("0"))) if not _has_decimals(figure) else step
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


def _has_decimals(figure: Figure) -> bool:
    return bool(re.search(r"\.(?!\d{3}\b)", figure.text))


def _converts(figure: Figure, written: str, low: float, high: float, known: Evidence) -> bool:
    kind, worth = UNITS[written]
    if figure.is_below_zero:
        low, high = -high, -low
    for unit, values in known.measures.items():
        if UNITS[unit][0] == kind:
            ends = (
                (end - FREEZING.get(written, 0)) * worth / UNITS[unit][1] + FREEZING.get(unit, 0) for end in (low, high)
            )
            if _holds(values, *ends):
                return True
    return False


def _holds(values: list[float], low: float, high: float) -> bool:
    place = bisect_left(values, low)
    return place < len(values) and values[place] <= high


def _label(figure: Figure) -> str:
    sign = figure.before[-1:] if figure.before.endswith(tuple("$€£¥₹")) else ""
    return f"{sign}{figure.text}{'%' if figure.after.lstrip().startswith('%') else ''}"
