"""Applies a cell's number format to its value: a currency, a percent sign, leading zeros, or a date."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial

from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK, without_reserved

Formatter = Callable[[str], str]  # from a number as the file stores it to the cell's text

# The formats that a file may use without spelling them out (ECMA-376, part 1, 18.8.30), as far as they matter here.
_BUILT_IN = {
    **dict.fromkeys((2, 4, 39, 40, 43), "0.00"),
    **dict.fromkeys((5, 6, 42), "$0"),
    **dict.fromkeys((7, 8, 44), "$0.00"),
    9: "0%",
    10: "0.00%",
    46: "[h]:mm",
    **dict.fromkeys((14, 15, 16, 17, 22, *range(27, 32), 36, *range(50, 59)), "y-m-d"),
    **dict.fromkeys((18, 19, 20, 21, *range(32, 36), 45, 47), "h:mm"),
}
_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^]-]*)[^]]*]|(?P<elapsed>\[(?:h+|m+|s+)])|'
    r"\[[^]]*]|[_*].|(?P<digit>general|[0#?@](?:[0#?.,]|e[-+])*|\.[0#?]+)|(?P<bare>.)",
    re.IGNORECASE,
)
_TIDY = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
_CODE = re.compile(r"[^0#]*00+[^0#]*|.*[0#][^0#]*[-)][^0#]*[0#].*|0+(?:[ /]0+)+|\w+-[0#]+")  # 00000, 000-0000, INV-0


@dataclass(frozen=True, slots=True)
class NumberStyle:
    """How an amount is written. Its digits are never rounded."""

    prefix: str = ""
    suffix: str = ""
    decimals: int = 0  # the least number of decimals to show
    percent: bool = False

    @classmethod
    def around(cls, before: str, after: str, decimals: int = 0, *, percent: bool = False) -> "NumberStyle":
        """Build a style from the text that a sheet shows before and after the digits, ignoring signs and padding."""
        before, after = (" ".join(without_reserved(text).split()).strip("-−+() ") for text in (before, after))
        if percent:
            return cls("", "%", decimals, percent)
        before = "" if re.search(r"\d", before) else before + " " if re.search(r"[^\W\d]$|\.$", before) else before
        return cls(before, after if after in ("", "%") else f" {after}", decimals)

    def write(self, stored: str) -> str:
        digits = _digits(stored)
        if self.percent:
            digits = f"{Decimal(digits).scaleb(2):f}"
        if self.decimals and "e" not in digits:
            whole, _, fraction = digits.partition(".")
            digits = f"{whole}.{fraction.ljust(self.decimals, '0')}"
        text = f"{self.prefix}{digits}{self.suffix}"
        return text if text.isdigit() else NUMBER_MARK + text


def plain_number(stored: str) -> str:
    if stored.isdigit():
        return stored
    digits = _digits(stored)
    return digits if digits.isdigit() else NUMBER_MARK + digits


def formatter_of(number: int, code: str | None, *, from_1904: bool) -> Formatter:
    """Return the formatter for an Excel number format, given its id and, unless it is built in, its code."""
    parts = _parts(code or _BUILT_IN.get(number, "General"))
    kinds = [kind for kind, _ in parts]
    letters = {text.lower() for kind, text in parts if kind == "bare"}
    if "elapsed" in kinds:
        return lambda stored: duration_text(timedelta(float(stored)))
    if letters & set("ymdhs") and all(text.startswith(".") for kind, text in parts if kind == "digit"):
        clock = bool(letters & set("hs")) and not letters & set("yd")
        return lru_cache(2**14)(partial(_from_serial, from_1904=from_1904, clock=clock))
    if "digit" not in kinds:
        return plain_number
    first, end = kinds.index("digit"), len(kinds) - kinds[::-1].index("digit")
    before, figure, after = ("".join(text for _, text in run) for run in (parts[:first], parts[first:end], parts[end:]))
    if not re.search("[.,%]", figure + after) and _CODE.fullmatch((before + figure + after).strip()):
        return partial(_as_code, before, figure, after)
    if figure.endswith(",") or ",." in figure:  # shown in thousands or millions, whose "K" is not the number's unit
        after = re.sub(r"(?i)^\s*(?:k|m+|bn?|mn|mio|mrd|tsd|million|thousand|billion)\b\.?", "", after)
    decimals = len(found[1]) if (found := re.fullmatch(r"[0#?,]*\.(0+)[#?]*", figure)) else 0
    style = NumberStyle.around(before, after, decimals, percent="%" in letters)
    return plain_number if style == NumberStyle() else style.write


def moment_text(moment: datetime) -> str:
    return str(moment).removesuffix(" 00:00:00")


def duration_text(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration).total_seconds()), 60)
    return f"{'-' if duration.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _parts(code: str) -> list[tuple[str, str]]:
    """Split the format for positive numbers into (kind, text) pairs, without colours, conditions and padding."""
    parts = []
    for token in _TOKEN.finditer(code):
        if token["bare"] == ";":
            break
        if token.lastgroup:
            parts.append((token.lastgroup, without_reserved(token[token.lastgroup])))
    return parts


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


def _from_serial(stored: str, *, from_1904: bool, clock: bool) -> str:
    """Convert Excel's count of days to a date or time. The count includes 29 February 1900, which did not exist."""
    days = float(stored)
    if not 0 <= days < 2_950_000:
        return plain_number(stored)
    epoch = datetime(*(1904, 1, 1) if from_1904 else (1899, 12, 30 if days >= 60 else 31))  # noqa: DTZ001 (a sheet has no zone)
    moment = epoch + timedelta(milliseconds=round(days * 86_400_000))
    return str(moment.time()) if days < 1 and (clock or not from_1904) else moment_text(moment)
