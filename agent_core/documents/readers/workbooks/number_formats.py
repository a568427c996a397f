"""Applies a cell's number format to its value: a currency, a percent sign, leading zeros, or a date.

A number is written in one of two ways: with every digit, for SQL, or as the sheet displays it, for passages.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache, partial

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK, without_reserved

Formatter = Callable[[str], str]  # from a number as the file stores it to the cell's text

# The formats that a file may use without spelling them out (ECMA-376, part 1, 18.8.30), as far as they matter here.
_BUILT_IN = {
    1: "0",
    2: "0.00",
    **dict.fromkeys((3, 37, 38, 41), "#,##0"),
    **dict.fromkeys((4, 39, 40, 43), "#,##0.00"),
    **dict.fromkeys((5, 6, 42), "$#,##0"),
    **dict.fromkeys((7, 8, 44), "$#,##0.00"),
    9: "0%",
    10: "0.00%",
    17: "mmm-yy",
    46: "[h]:mm",
    **dict.fromkeys((14, 15, 16, 22, *range(27, 32), 36, *range(50, 59)), "y-m-d"),
    **dict.fromkeys((18, 19, 20, 21, *range(32, 36), 45, 47), "h:mm"),
}
_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^]-]*)[^]]*]|(?P<elapsed>\[(?:h+|m+|s+)])|'
    r"\[(?P<comparison>[<>]=?|<>|=)(?P<bound>-?\d+(?:\.\d+)?)]|"
    r"\[[^]]*]|[_*].|(?P<digit>general|[0#?@](?:[0#?.,]|e[-+])*|\.[0#?]+)|(?P<bare>.)",
    re.IGNORECASE,
)
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_SCALE = re.compile(r"\s*(?:k|m+|bn?|mn|mio|mrd|tsd|million|thousand|billion)\b\.?", re.IGNORECASE)
_FAIR_ROUNDING = Decimal("0.02")  # the share of a value that rounding may hide
_NOISE = Decimal("1e-9")  # what floating point leaves of a zero
_LONGEST_SUM = 366  # days. A time up to this is a sum of hours, and not a moment in 1900.
_TIDY = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
_CODE = re.compile(r"[^0#]*00+[^0#]*|.*[0#][^0#]*[-)][^0#]*[0#].*|0+(?:[ /]0+)+|\w+-[0#]+")  # 00000, 000-0000, INV-0


@dataclass(frozen=True, slots=True)
class NumberStyle:
    """How an amount is written."""

    prefix: str = ""
    suffix: str = ""
    decimals: int = 0  # the least number of decimals to show
    percent: bool = False
    basis: str = ""  # of a percentage, such as "p.a.". It is displayed, but left out where it would hinder computing.

    @classmethod
    def around(cls, before: str, after: str, decimals: int = 0, *, percent: bool = False) -> "NumberStyle":
        """Build a style from the text that a sheet shows before and after the digits, ignoring signs and padding."""
        gap = " " if before[-1:].isspace() else ""
        before, after = (" ".join(without_reserved(text).split()).strip("-−+() ") for text in (before, after))
        if percent:
            return cls("", "%", decimals, percent, after.replace("%", "").strip("-−+() "))
        gap = " " if re.search(r"[^\W\d]$|\.$", before) else gap
        before = before + gap if before and not re.search(r"\d", before) else ""
        return cls(before, after if after in ("", "%") else f" {after}", decimals)

    def write(self, stored: str) -> str:
        """Write a number with all its digits."""
        digits = _digits(stored)
        if self.percent:
            digits = f"{Decimal(digits).scaleb(2):f}"
        if self.decimals and "e" not in digits:
            whole, _, fraction = digits.partition(".")
            digits = f"{whole}.{fraction.ljust(self.decimals, '0')}"
        return _marked(f"{self.prefix}{digits}{self.suffix}")

    def display(self, stored: str, decimals: int | None, *, grouped: bool, thousands: int = 0, scale: str = "") -> str:
        """Write a number as a sheet shows it, but with more digits beside it if the rounding would mislead.

        It has at most `decimals` decimals. It is divided `thousands` times by 1,000, and followed by `scale`, as in 5M.
        """
        value = Decimal(_digits(stored)).scaleb(2 if self.percent else 0)
        scaled = value.scaleb(-3 * thousands)
        shown = scaled if decimals is None else _rounded(scaled, decimals)
        text = self._amount(shown, self.decimals, scale, grouped=grouped) + f" {self.basis}".rstrip()
        if abs(shown - scaled) > _FAIR_ROUNDING * abs(scaled) and abs(value) > _NOISE:
            closer = self._amount(_rounded(value, max(0, 3 - value.adjusted())), 0, "", grouped=grouped or bool(scale))
            text += " " + markers.labelled("more exactly", closer)
        return _marked(text)

    def _amount(self, value: Decimal, decimals: int, scale: str, *, grouped: bool) -> str:
        whole, _, fraction = format(abs(value), ",f" if grouped else "f").partition(".")
        digits = f"{whole}.{fraction.rstrip('0').ljust(decimals, '0')}".removesuffix(".")
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{scale}{self.suffix}"


@dataclass(slots=True)
class _Section:
    """One of a format's parts between semicolons, without colours and padding."""

    parts: list[tuple[str, str]] = field(default_factory=list)  # the kind and text of each token
    condition: Callable[[float], bool] | None = None


def plain_number(stored: str) -> str:
    return stored if stored.isdigit() else _marked(_digits(stored))


def formatter_of(number: int, code: str | None, *, from_1904: bool, displayed: bool) -> Formatter:
    """Return the formatter for an Excel number format, given its id and, unless it is built in, its code."""
    sections = _sections(code or _BUILT_IN.get(number, "General"))
    parts = sections[0].parts
    letters = "".join(text.lower() for kind, text in parts if kind == "bare")
    if any(kind == "elapsed" for kind, _ in parts):
        return lambda stored: duration_text(timedelta(float(stored)))
    if set(letters) & set("ymdhs") and all(text.startswith(".") for kind, text in parts if kind == "digit"):
        return lru_cache(2**14)(partial(_moment, letters=letters, from_1904=from_1904, displayed=displayed))
    first = _number_formatter(parts, displayed=displayed)
    if not displayed or (first and len(sections) == 1):
        return first or plain_number
    formatters = [_number_formatter(each.parts, displayed=True) or _words(each, first) for each in sections]
    return lambda stored: formatters[_section_for(float(stored), sections)](stored)


def displayed_date(text: str, *, month_only: bool, weekday: bool) -> str:
    """A date stays in ISO form, which is unambiguous, unless the sheet shows only its month or adds its weekday."""
    if not (month_only or weekday) or not re.match(r"\d{4}-\d\d-\d\d", text):
        return text
    day = date.fromisoformat(text[:10])
    return f"{day:%A} {text}" if weekday else f"{day:%B %Y}"


def moment_text(moment: datetime) -> str:
    return str(moment).removesuffix(" 00:00:00")


def duration_text(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration).total_seconds()), 60)
    return f"{'-' if duration.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _sections(code: str) -> list[_Section]:
    sections = [_Section()]
    for token in _TOKEN.finditer(code):
        if token["bare"] == ";":
            sections.append(_Section())
        elif token["comparison"]:
            sections[-1].condition = partial(_compares, token["comparison"], float(token["bound"]))
        elif token.lastgroup:
            sections[-1].parts.append((token.lastgroup, without_reserved(token[token.lastgroup])))
    return sections[:3]  # a fourth is for text


def _compares(comparison: str, bound: float, value: float) -> bool:
    return bool(_COMPARISONS[comparison](value, bound))


def _section_for(value: float, sections: Sequence[_Section]) -> int:
    """Without conditions of their own, the sections are for positive numbers, negative numbers and zero."""
    if sections[0].condition:
        return next((at for at, each in enumerate(sections) if not each.condition or each.condition(value)), -1)
    at = 1 if value < 0 else 2 if value == 0 else 0
    return at if at < len(sections) else 0


def _number_formatter(parts: Sequence[tuple[str, str]], *, displayed: bool) -> Formatter | None:
    """Return the formatter for a section, or None if it shows no digits."""
    if not (places := [at for at, (kind, _) in enumerate(parts) if kind == "digit"]):
        return None
    runs = (parts[: places[0]], parts[places[0] : places[-1] + 1], parts[places[-1] + 1 :])
    before, figure, after = ("".join(text for _, text in run) for run in runs)
    if not re.search("[.,%]", figure + after) and _CODE.fullmatch((before + figure + after).strip()):
        return partial(_as_code, before, figure, after)
    thousands = sum(map(len, re.findall(r",+(?=\.|$)", figure)))
    scale = found[0] if thousands and (found := _SCALE.match(after)) else ""  # the "K" of 5K is not the number's unit
    fixed = re.fullmatch(r"[0#?, ]*(?:\.(0*)([#?]*),*)?", figure)  # unlike General, fractions and exponents
    least, more = map(len, fixed.groups("") if fixed else ("", ""))
    style = NumberStyle.around(
        before, after.removeprefix(scale), 0 if thousands and not displayed else least, percent=("bare", "%") in parts
    )
    if displayed and (fixed or style != NumberStyle()):
        decimals, grouped = least + more if fixed else None, bool(fixed and re.search(r"[0#?][, ][0#?]", figure))
        return partial(style.display, decimals=decimals, grouped=grouped, thousands=thousands, scale=scale)
    return plain_number if style == NumberStyle() else style.write


def _words(section: _Section, usual: Formatter | None) -> Formatter:
    """Return the formatter for a section that shows a word in place of the number, or a dash, or nothing."""
    text = "".join(text for _, text in section.parts).strip()
    if text.strip("-–—$€£¥ "):
        return lambda _: text
    return usual or (lambda stored: NUMBER_MARK + markers.hidden(_digits(stored)))


def _marked(number: str) -> str:
    return number if number.isdigit() else NUMBER_MARK + number


def _rounded(value: Decimal, decimals: int) -> Decimal:
    return value.scaleb(decimals).to_integral_value(ROUND_HALF_UP).scaleb(-decimals)


def _digits(stored: str) -> str:
    """Round to the 15 digits that a spreadsheet keeps, to remove float noise. Whole numbers keep every digit."""
    if len(stored) < 16 and _TIDY.fullmatch(stored):
        return stored
    value = float(stored)
    if value.is_integer() and abs(value) < 1e21:
        return stored if stored.isdigit() else str(int(Decimal(repr(value))))
    digits = f"{value:.15g}"
    return f"{Decimal(digits):f}" if "e" in digits and 1e-9 < abs(value) < 1e21 else digits


def _as_code(before: str, figure: str, after: str, stored: str) -> str:
    """Format a postcode, telephone number or invoice number as the sheet shows it."""
    if not (digits := plain_number(stored)).isdigit():
        return digits
    left, shown = list(digits), []
    for sign in reversed(figure):
        shown.append(sign if sign not in "0#?" else left.pop() if left else "0" if sign == "0" else "")
    return "".join([before, *left, *reversed(shown), after]).strip()


def _moment(stored: str, *, letters: str, from_1904: bool, displayed: bool) -> str:
    """Convert Excel's count of days to a date or time. The count includes 29 February 1900, which did not exist."""
    days = float(stored)
    if not 0 <= days < 2_950_000:
        return plain_number(stored)
    epoch = datetime(*(1904, 1, 1) if from_1904 else (1899, 12, 30 if days >= 60 else 31))  # noqa: DTZ001 (a sheet has no zone)
    moment = epoch + timedelta(milliseconds=round(days * 86_400_000))
    units = set(letters) & set("ymdhs")
    is_time = units & set("hs") and not units & set("yd")
    if days < 1 and (is_time or not from_1904):
        return str(moment.time())
    if is_time and days < _LONGEST_SUM:
        return duration_text(timedelta(days))
    text = moment_text(moment)
    return displayed_date(text, month_only=units == set("ym"), weekday="ddd" in letters) if displayed else text
