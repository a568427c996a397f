"""Recognises columns that look numeric but must stay text. As numbers, versions 1.1 and 1.10 would be equal."""

import re

from agent_core.documents.readers.tabular.date_parser import is_date
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK
from agent_core.documents.tables.formatting import in_quotes
from agent_core.documents.tables.inference.column_labels import Role
from agent_core.documents.tables.inference.conversion import Conversion
from agent_core.documents.tables.inference.profile import ColumnProfile
from agent_core.documents.tables.staging import StagedRows

_WHOLE = re.compile(r"-?\d+|\d{1,3}(?:,\d{3})+")
_DOTTED = re.compile(r"\d+(?:\.\d+)+")
_PADDED = re.compile(r"0\d\d?\.\d+")  # 01.10 is a day, a time or a code
_OCTET = r"(?:1\d\d|2[0-4]\d|25[0-5])"
_IP_ADDRESS = re.compile(rf"[1-9]\d{{0,2}}(?:\.{_OCTET}){{3}}")  # those that could be taken for billions
_BARE_EXPONENT = re.compile(r"\d+[eE]\d+")  # programs write 2E+10 or 2.0e10, so 2E10 is more often a room or a part
_SORTING = "to sort or compare, use regexp_extract_all({name}, '\\d+')::INT[]"


def as_identifiers(body: StagedRows, profile: ColumnProfile, role: Role) -> Conversion | None:
    """Keep the column as text if it holds identifiers that conversion to a number or a date would alter."""
    if not profile.shapes or role in ("quantity", "date"):
        return None
    examples = [shape.example.removeprefix(NUMBER_MARK) for shape in profile.shapes]
    text = body.text(profile.cell)
    if role == "version" and any(map(_DOTTED.fullmatch, examples)) and not _are_dates(examples):
        return Conversion(text, "TEXT", hint=_SORTING)
    if (role == "identifier" and not _survive_as_numbers(examples)) or (role == "reference" and _are_codes(examples)):
        return Conversion(text, "TEXT")
    written = [shape.example for shape in profile.shapes if not shape.example.startswith(NUMBER_MARK)]
    if any(map(_BARE_EXPONENT.fullmatch, written)) and not any(re.search(r"[.,]\d|[eE][-+]", e) for e in examples):
        return Conversion(text, "TEXT")
    if all(map(_IP_ADDRESS.fullmatch, examples)) or _has_lists(written) or any(map(_PADDED.fullmatch, written)):
        return Conversion(text, "TEXT")
    pair = _version_pair(body, profile)
    if pair and (pair[1] == f"{pair[0]}0" or pair[0].endswith(".9")) and pair[1].endswith((".10", ".20")):
        note = (
            f"{in_quotes(pair[0])} and {in_quotes(pair[1])} look like versions or sections, so I kept the cells as text"
        )
        return Conversion(text, "TEXT", notes=(note,), hint=_SORTING)
    return None


def doubts_on_numbers(body: StagedRows, profile: ColumnProfile, role: Role) -> tuple[str, ...]:
    """Return warnings for a column that was read as numbers but may hold identifiers."""
    if role == "quantity":
        return ()
    if pair := _version_pair(body, profile):
        return (
            f"{in_quotes(pair[0])} and {in_quotes(pair[1])} may be versions or sections, but I read them as numbers",
        )
    if all(re.fullmatch(r"\(\d+\)", shape.example) for shape in profile.shapes):
        return (
            f"every number is in brackets, such as {in_quotes(profile.shapes[0].example)}, which I read as negative",
        )
    return ()


def _are_dates(examples: list[str]) -> bool:
    """Whether all are dates. A column called "Release" may hold 21.03.2024 and not versions."""
    return all(is_date(text) and re.search(r"\d{4}$", text) for text in examples)


def _survive_as_numbers(examples: list[str]) -> bool:
    """Whether identifiers lose nothing as numbers, in which form they can be joined with those of other tables.

    That is true of whole numbers, and of 1001.0 and 1002.0, as pandas writes them.
    """
    decimals = {len(found[1]) if (found := re.fullmatch(r"\d+\.(\d{1,2})", text)) else 0 for text in examples}
    return all(map(_WHOLE.fullmatch, examples)) or decimals in ({1}, {2})


def _are_codes(examples: list[str]) -> bool:
    """Whether some are clearly codes, such as room 12A beside room 14, or a telephone number with spaces."""
    codes = r"[A-Za-z]+[-/]?\d+\w*|\d+[-/]?[A-Za-z]\w*|\d+[-/]\d+|\+?[\d ()-]*\d \d[\d ()-]{5,}"
    return any(re.fullmatch(codes, text) for text in examples) and not any(re.search(r"[.,]\d", e) for e in examples)


def _has_lists(examples: list[str]) -> bool:
    """Whether cells are like 1.2.1 beside 1.2, or 3,4,5 beside 3,4. Thousands come in threes, so these are text."""
    return any(
        all(re.fullmatch(rf"\d{{1,4}}(?:[{mark}]\d\d?)*", text) for text in examples)
        and {1, 2} <= {min(text.count(mark), 2) for text in examples}
        for mark in ".,"
    )


def _version_pair(body: StagedRows, profile: ColumnProfile) -> tuple[str, str] | None:
    """Find the likeliest pair of cells that suggests versions, such as 1.9 and 1.10.

    Amounts would be written as 1.90 and 1.10, or as 1.9 and 1.1.
    """
    found = [re.fullmatch(rf"{NUMBER_MARK}?\d{{1,4}}(?:\.(\d\d?))?", shape.example) for shape in profile.shapes]
    if not all(found) or not {1, 2} <= {len(each[1] or "") for each in found if each}:
        return None
    cell = profile.cell
    if body.fetch(rf"SELECT 1 FROM {body.sql} WHERE regexp_matches({cell}, '\.0\d') LIMIT 1"):  # no version is 1.05
        return None
    ending = body.fetch(rf"SELECT DISTINCT {cell} FROM {body.sql} WHERE regexp_matches({cell}, '\.\d0?$') LIMIT 5000")
    cells = {text.removeprefix(NUMBER_MARK) for (text,) in ending}
    long = sorted((text for (text,) in ending if re.fullmatch(r"\d+\.\d0", text)), key=lambda text: (text[-2:], text))
    for text in long:
        for short in (text[:-1], *(f"{text[:-2]}{digit}" for digit in "9876543210")):
            if short in cells:
                return short, text
    return None
