"""Reads the figures of a text, each in every way that it could be meant."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from agent_core.grounding.figures.vocabulary import LETTER_SCALES, NUMBER_WORDS, SCALES, UNITS

_SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
_FIGURE = re.compile(
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3}(?!\d))++(?:[.,]\d+)?|(?:(?<![\w.)\]])\.)?\d++(?:[.,]\d++)*+)"
    r"(?:(?:e| ?[x×*] ?10\^)\(?(?P<power>[-+−]?\d{1,2})(?!\d))?"
    rf"(?:[ -]?(?P<scale>(?:(?:{_SCALE}) )?(?:{_SCALE}))(?![a-zа-я])|(?P<letter> ?[kmbt])(?![\w/]))?",
    re.I,
)
_SHARED_SCALE = re.compile(rf" ?(?:[-–—±]|to|and|or) ?\D?[\d.,]+ ?({_SCALE})\b", re.I)
_UNIT = re.compile(
    r"(?:(?: ?[-–×x] ?| to | and )-?[\d.,]+)?[ -]?(?:degrees )?"
    r"(° ?[cf]|(?:sq|square) (?:km|mi|kilo)|[a-z]+2?(?:/[hs])?)(?: per (hour))?",
    re.I,
)
_WORD = "|".join(NUMBER_WORDS)
_IN_WORDS = re.compile(rf"\b(?:(a|half a)|({_WORD})(?:[- ]({_WORD}))?)\b(?: ({_SCALE})\b)?")
_SUPERSCRIPT_POWER = re.compile(r"(?<=10)(?=[⁻⁰¹²³⁴-⁹])")
_DOTTED_DATE = re.compile(r"\b(\d\d?)\.(\d\d?)\.(?=\d{4}\b)")
_GROUPED = r"[1-9]\d{{0,2}}(?:(?:{0}\d{{3}})+|(?:{0}\d\d)+{0}\d{{3}})"
_LOCALES = [
    (re.compile(rf"(?:\d*|{_GROUPED.format(group)})(?:{point}\d+)?"), point[-1])
    for group, point in (("[, '’]", r"\."), ("[. '’]", ","))
]
_SPELLINGS = str.maketrans({"½": ".5", "٫": ".", "٬": ","})
_CONTEXT = 40
_MOST_DIGITS = 60


@dataclass(frozen=True, slots=True)
class Amount:
    value: float  # without its sign, since "fell 2%" reports -2%
    step: float  # the worth of its last digit as written


@dataclass(frozen=True, slots=True)
class Figure:
    text: str
    readings: tuple[Amount, ...]
    before: str
    after: str
    unit: str = ""  # a key of `UNITS`

    @property
    def is_year(self) -> bool:
        return self.text.isdigit() and len(self.text) == 4 and 1000 <= int(self.text) <= 2100 and not self.unit

    @property
    def is_percent(self) -> bool:
        return bool(re.match(r" ?(?:%|per ?cent)", self.after, re.I))

    @property
    def is_below_zero(self) -> bool:
        return bool(re.search(r"(?<![\w°])[-−]\Z", self.before))

    def parts(self) -> list["Figure"]:
        """The numbers that it would be if its spaces or commas only set them apart."""
        texts = re.split(r"[ ,](?=\d)" if re.search(r"\d[ ,]\d", self.text) else r"\.", self.text)
        return [part for text in texts for part in figures_in(text)] if len(texts) > 1 else []


def figures_in(text: str) -> Iterator[Figure]:
    text = unicodedata.normalize("NFKC", _SUPERSCRIPT_POWER.sub("^", text).translate(_SPELLINGS))
    text = _DOTTED_DATE.sub(r"\1/\2/", text)
    for found in _FIGURE.finditer(text):
        if len(found[0]) > _MOST_DIGITS:
            continue
        before, after = (
            text[max(0, found.start() - _CONTEXT) : found.start()],
            text[found.end() : found.end() + _CONTEXT],
        )
        readings = tuple(
            Amount(reading.value * scale, reading.step * scale)
            for reading in _readings(found["digits"], before)
            for scale in _scales(found, after)
        )
        yield Figure(found[0], readings, before, after, _unit(before, (found["letter"] or "") + after))


def numbers_in_words(text: str) -> Iterator[float]:
    """English numbers such as "twenty-five" and "half a million"."""
    for article, first, second, scale in _IN_WORDS.findall(text.lower()):
        if first or scale:
            count = NUMBER_WORDS.get(first, 0) + NUMBER_WORDS.get(second, 0) or (1 if article == "a" else 0.5)
            yield count * SCALES.get(scale, 1)


def _readings(digits: str, before: str) -> Iterator[Amount]:
    """1,234 is read both as over a thousand and as just over one."""
    for pattern, point in _LOCALES:
        if pattern.fullmatch(digits):
            whole, _, decimals = digits.partition(point)
            yield Amount(float(re.sub(r"\D", "", whole) + f".{decimals}0"), 10.0 ** -len(decimals))
    if len(digits) == 2 and (century := re.search(r"\b(\d\d)\d\d[-–/]\Z", before)):
        yield Amount(float(century[1] + digits.strip(".")), 1)  # 1914–18
    if digits.isdigit() and (
        larger := re.search(r"\b(\d+) ?(?:(h|hrs?|hours?|min|minutes?)|ft|feet|'),? ?(?:and )?\Z", before)
    ):
        yield Amount(int(larger[1]) * (60 if larger[2] else 12) + int(digits), 1)  # 2 hours 42 minutes


def _scales(found: re.Match[str], after: str) -> list[float]:
    if found["power"]:
        return [10.0 ** int(found["power"].replace("−", "-"))]
    if found["scale"]:
        return [prod(SCALES.get(word, 1) for word in found["scale"].lower().split())]  # "lakh crore", "mil millones"
    if found["letter"]:
        return [1, LETTER_SCALES.get(found["letter"].strip().lower(), 1)]
    if re.match(r" ?(?:basis point|(?:bps?|cents?|p|pence)\b)", after):
        return [1, 0.01]
    shared = _SHARED_SCALE.match(after)  # "3 to 4 million"
    return [1, SCALES.get(shared[1].lower(), 1)] if shared else [1]


def _unit(before: str, after: str) -> str:
    if before.endswith("£"):
        return "£"
    if not (found := _UNIT.match(after)) or re.match(r" in \w", after):
        return ""
    name = found[1].lower().replace("square", "sq").replace(" ", "").replace("sqkilo", "sqkm")
    if found[1] == "GBp":
        return "p"
    if name not in UNITS and not name.endswith("ps"):  # Gbps is no plural
        name = name.removesuffix("s")
    if found[2]:
        name = "mph" if name.startswith("mi") else "km/h"
    return name if name in UNITS else ""
