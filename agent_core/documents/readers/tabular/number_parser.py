"""Parses one number as people write it (`1.234,50`, `$12`, `(40)`, `12%`)."""

import re
from dataclasses import dataclass

from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK

_MONEY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[£¥￥฿円元\u20a0-\u20c0]|Rs\.?|kr\.?|zł|Kč|"
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|SGD|HKD|KRW|AED"
)
_MEASURES = r"[%％‰]|°[CF]?|(?:[kcm]?m|[km]?g|m?l|t|lbs?|oz|mi|ft|h|hrs?|min|m?s|days|pcs|[KMGT]B|[kM]Wh?|km/h|mph)"
UNIT = re.compile(rf"{_MONEY}|{_MEASURES}")
FOOTNOTE = r" ?(?:[*†‡]+|(?:\[\w{1,3}\])+)"  # both Python and DuckDB read this
_NUMERAL = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_MONEY})? ?(?P<inner>[-(])?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)"
    rf"(?P<exponent>[eE][-+]?\d{{1,3}})?(?P<minus>-)? ?(?P<after>{UNIT.pattern})?(?P<close>\))?"
    rf"(?P<footnote>{FOOTNOTE})?",
    re.ASCII,
)
STORED_DIGITS = r"-?([0-9]+(?:\.[0-9]+)?)([eE][-+]?[0-9]+)?"  # both Python and DuckDB read this
_STORED = re.compile(rf"{NUMBER_MARK}(\D*?){STORED_DIGITS}(.*)")
_WITH_MARK = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:{group}\d\d)*|(?:{group}\d{{3}})*){group}\d{{3}})(?:[{mark}]\d+)?")
    for mark, group in ((".", "[,' ]"), (",", "[.' ]"))
}
ODD_SIGNS, PLAIN_SIGNS = "０１２３４５６７８９．，−–－’", "0123456789.,---'"
TO_PLAIN = str.maketrans(ODD_SIGNS, PLAIN_SIGNS)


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
    if len(text) > 50 or not (found := _NUMERAL.fullmatch(text.translate(TO_PLAIN))):
        return None
    signs = [sign for sign in found.group("open", "sign", "inner", "minus") if sign]
    marks = "".join(mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(found["digits"]))
    if not marks or len(signs) > 1 or ("(" in signs) != bool(found["close"]) or (found["before"] and found["after"]):
        return None
    unit = found["before"] or found["after"] or ""
    return Numeral(text, found["digits"], marks, unit, bool(found["exponent"]), bool(found["footnote"]))
