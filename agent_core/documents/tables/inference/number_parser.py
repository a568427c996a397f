"""Parses one number as people write it (`1.234,50`, `$12`, `(40)`, `12%`), and builds SQL that does the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK
from agent_core.documents.tables.sql_names import sql_literal

_MONEY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[£¥￥฿円元\u20a0-\u20c0]|Rs\.?|kr\.?|zł|Kč|"
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|SGD|HKD|KRW|AED"
)
_MEASURES = r"[%％‰]|°[CF]?|(?:[kcm]?m|[km]?g|m?l|t|lbs?|oz|mi|ft|h|hrs?|min|m?s|days|pcs|[KMGT]B|[kM]Wh?|km/h|mph)"
UNIT = re.compile(rf"{_MONEY}|{_MEASURES}")
_FOOTNOTE = r" ?(?:[*†‡]+|(?:\[\w{1,3}\])+)"  # both Python and DuckDB read this
_NUMERAL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_MONEY})? ?(?P<inner>[-(])?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)"
    rf"(?P<exponent>[eE][-+]?\d{{1,3}})?(?P<minus>-)? ?(?P<after>{UNIT.pattern})?(?P<close>\))?"
    rf"(?P<footnote>{_FOOTNOTE})?",
    re.ASCII,
)
_STORED_DIGITS = r"-?([0-9]+(?:\.[0-9]+)?)([eE][-+]?[0-9]+)?"  # both Python and DuckDB read this
_STORED = re.compile(rf"{NUMBER_MARK}(\D*?){_STORED_DIGITS}(.*)")
_WITH_MARK = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:{group}\d\d)*|(?:{group}\d{{3}})*){group}\d{{3}})(?:[{mark}]\d+)?")
    for mark, group in ((".", "[,' ]"), (",", "[.' ]"))
}
_ODD, _PLAIN = "０１２３４５６７８９．，−–－’", "0123456789.,---'"
_TO_PLAIN = str.maketrans(_ODD, _PLAIN)


@dataclass(frozen=True, slots=True)
class Numeral:
    text: str
    digits: str  # with their separators
    marks: str  # the decimal marks with which it makes sense: `1,5` has one, and `1,500` both
    unit: str
    exponent: bool
    footnoted: bool
    stored: bool = False  # the file holds it as a number, so its point is a decimal point

    @property
    def is_money(self) -> bool:
        return bool(re.fullmatch(_MONEY, self.unit))

    @property
    def is_code(self) -> bool:
        """Whether it is a postcode, account or telephone number, which would lose something as a number."""
        padded = re.fullmatch(r"0\d+", self.text)
        return bool(padded or re.fullmatch(r"\d{19,}|\+[\d ]{10,}", self.text))

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and any(mark in self.digits for mark in self.marks)

    def size(self, mark: str) -> tuple[int, int]:
        """How many digits stand before the decimal mark, and how many after."""
        whole, _, fraction = self.digits.partition(mark if mark in self.marks else self.marks)
        return sum(map(str.isdigit, whole)), len(fraction)


def parse_numeral(text: str) -> Numeral | None:
    if stored := _STORED.fullmatch(text):
        before, digits, exponent, after = stored.groups()
        return Numeral(text[1:], digits, ".", f"{before}{after}".strip(), bool(exponent), footnoted=False, stored=True)
    if re.fullmatch(r"[12]\d\d0s", text):  # a decade, and not so many seconds
        return None
    if len(text) > 50 or not (found := _NUMERAL.fullmatch(text.translate(_TO_PLAIN))):
        return None
    signs = [sign for sign in found.group("open", "sign", "inner", "minus") if sign]
    marks = "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(found["digits"]))
    if not marks or len(signs) > 1 or ("(" in signs) != bool(found["close"]) or (found["before"] and found["after"]):
        return None
    unit = found["before"] or found["after"] or ""
    return Numeral(text, found["digits"], marks, unit, bool(found["exponent"]), bool(found["footnote"]))


def number_type(numerals: Sequence[Numeral], mark: str, more_decimals: int = 0) -> str:
    """Choose the SQL type. DECIMAL is preferred to DOUBLE where the digits fit, so that money adds up exactly."""
    whole, fraction = map(max, zip(*(each.size(mark) for each in numerals), strict=True))
    fraction += more_decimals
    if any(each.exponent for each in numerals) or fraction > 6 or whole + fraction > 18:
        return "DOUBLE"
    return f"DECIMAL(18,{fraction})" if fraction else "BIGINT"


def stored_number_sql(cell: str, numerals: Sequence[Numeral], type: str, otherwise: str) -> str:
    """SQL that reads the cells which the file holds as numbers, and leaves the others to `otherwise`."""
    with_unit = any(each.unit for each in numerals)
    digits = f"regexp_extract({cell}, {sql_literal(_STORED_DIGITS)})" if with_unit else f"substr({cell}, 2)"
    return f"if(ascii({cell}) = {ord(NUMBER_MARK)}, try_cast({digits} AS {type}), {otherwise})"


def number_sql(cell: str, numerals: Sequence[Numeral], mark: str, type: str) -> str:
    """Build SQL that parses cells like these. It removes only the signs that occur, which is faster than a pattern."""
    units = sorted({each.unit for each in numerals} - {""}, key=len, reverse=True)
    held = "".join(each.text for each in numerals)
    if set(held) & set(_ODD):
        cell, held = f"translate({cell}, {sql_literal(_ODD)}, {sql_literal(_PLAIN)})", held.translate(_TO_PLAIN)
    if any(each.footnoted for each in numerals):
        cell = f"regexp_replace({cell}, {sql_literal(_FOOTNOTE + '$')}, '')"
    changes = {**dict.fromkeys([*units, " ", "'", ")", "," if mark == "." else "."], ""), "(": "-", mark: "."}
    for old, new in changes.items():
        if old in held and old != new:
            cell = f"replace({cell}, {sql_literal(old)}, {sql_literal(new)})"
    if any(re.search(r"\d-", each.text.translate(_TO_PLAIN)) for each in numerals):
        cell = rf"regexp_replace({cell}, '(.*)-$', '-\1')"
    return f"try_cast({cell} AS {type})"
