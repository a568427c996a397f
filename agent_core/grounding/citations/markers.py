"""Finds citation markers such as `[1]` in every spelling that models use, and tells them from code like `a[1]`."""

import re
from collections.abc import Collection

_NUMBER = r"(?:(?:sources?|refs?|cite|citation)[ :.]{0,2}|[\^#])?\d{1,9}"
_NUMBERS = rf"{_NUMBER}(?: ?(?:[-–—,;&，、]|,? ?and) ?{_NUMBER}){{0,30}}"
_TARGET = r"\((?:<?(?:https?://|www\.)|\#)(?:[^\s()]|\([^\s()]{0,200}\)){0,2000}+(?: \"[^\"]{0,200}\")?\)"
_SPELLINGS = (
    rf"\[\[{_NUMBERS}\]\]",
    rf"\\?\[ ?{_NUMBERS} ?\\?\]",
    rf"[【［〔]{_NUMBERS}(?:[:†][^】\s]{{0,60}})?[】］〕]",
    rf"\((?=sources? \d){_NUMBERS}\)",
)
MARKER = rf"(?:<sup>)?(?:{'|'.join(_SPELLINGS)})(?:{_TARGET})?(?:</sup>)?"

_RUN = re.compile(rf"(?P<space> ?)(?P<open>\()?(?P<run>{MARKER}(?:,? ?{MARKER}){{0,50}})(?(open)\))", re.I)
_MAY_CITE = re.compile(r"[\[(【［〔]")
_ONE = re.compile(MARKER, re.I)
_INSIDE = re.compile(_NUMBERS, re.I)
_RANGE = re.compile(r"(\d+)(?: ?[-–—] ?(\d+))?")
_PLAIN = re.compile(r"(?:\[[\d, -]+\])+")
_LOOK_BACK = 40

_NAME_BEFORE = re.compile(r"(?P<amount>\d ?°?)?(?<![^\W\d])(?P<name>[^\W\d][\w.]*)(?<!\.)\Z")
_CODE_NAME = re.compile(
    r"[a-zA-Z]\d?|[a-z]+[A-Z]\w*|\w*_\w*|[a-z]\w*\.(?!com|org|net|js)[a-z][\w.]*"
    r"|arr|args|argv|array|buf|col|df|dp|foo|grid|items|list|lst|mat|matrix|nums|row|str|tuple|vec|xs",
    re.ASCII,
)
_BEFORE_DATA = re.compile(
    r"(?:[=∈→\[]|\b(?:is|are|list|array|vector|interval|range|set|shape|returns|gives|becomes|get):?) ?\**\Z", re.I
)
_CLAUSE_END = re.compile(r"[*_]*(?:[.,;:!?)。，]|\Z)")


def check_markers(prose: str, valid: Collection[int], cited: set[int]) -> str:
    """Rewrite each marker as `[1][2]`, dropping the numbers that are not valid. Add the valid ones to `cited`."""

    def again(marker: str) -> str:
        return check_markers(marker, valid, cited)

    def checked(found: re.Match[str]) -> str:
        if is_year_or_figure(found["run"], valid):  # it is no citation, but a marker beside it may be
            return _ONE.sub(lambda one: one[0] if is_year_or_figure(one[0], valid) else again(one[0]), found[0])
        numbers = _numbers(found["run"])
        kept = [number for number in dict.fromkeys(numbers) if number in valid]
        if not _cites(found, numbers, kept, valid):
            return found[0]
        cited.update(kept)
        after = prose[found.end() : found.end() + 1]
        if not kept:
            return found["space"] if after.isalnum() else ""
        # A bracket right after a marker would make a link of it.
        return found["space"] + "".join(f"[{number}]" for number in kept) + (" " if after == "(" else "")

    return _RUN.sub(checked, prose) if _MAY_CITE.search(prose) else prose


def is_year_or_figure(markers: str, valid: Collection[int]) -> bool:
    """Whether the markers hold a year, as in "Smith [2024]", or another number far above those of the sources."""
    large = [number for number in _numbers(markers) if number > 999 and number not in valid]
    return bool(large) and max(large) > max(valid, default=0) + 100


def _numbers(run: str) -> list[int]:
    numbers: list[int] = []
    for marker in _ONE.findall(run):
        for first, last in _RANGE.findall(_INSIDE.findall(marker)[0]):
            start, end = int(first), int(last or first)
            numbers += range(start, end + 1) if 0 <= end - start <= 30 else (start, end)
    return numbers


def _cites(found: re.Match[str], numbers: list[int], kept: list[int], valid: Collection[int]) -> bool:
    """Whether the brackets are a citation, and not an index or a list of values."""
    if not _PLAIN.fullmatch(found["run"]):
        return True
    before = found.string[max(0, found.start("run") - _LOOK_BACK) : found.start("run")]
    ends_clause = bool(_CLAUSE_END.match(found.string, found.end()))
    if word := _NAME_BEFORE.search(before):
        name = word["name"]
        if 0 in numbers or (_CODE_NAME.fullmatch(name) and not word["amount"]):
            return False
        # `prices[7]` and `city[7]` look alike, so a plain word keeps its brackets unless more points to a citation.
        if name.isascii() and name.islower() and not word["amount"]:
            return bool(kept or (valid and ends_clause))
    elif before.endswith("]") or (found["open"] and before[-2:-1].isalnum()):
        return False  # `a[i][1]`, `sum([1, 2])`
    if re.search(r"\d ?[,-] ?\d", found["run"]):
        is_data = 0 in numbers or _BEFORE_DATA.search(before)
        return not is_data and bool(kept or (ends_clause and before.strip() and max(numbers) < 20))
    return True
