"""Builds SQL that parses a column of numbers as `parse_numeral` parses one."""

import re
from collections.abc import Sequence

from agent_core.documents.readers.tabular.number_parser import (
    FOOTNOTE,
    ODD_SIGNS,
    PLAIN_SIGNS,
    STORED_DIGITS,
    TO_PLAIN,
    Numeral,
)
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK
from agent_core.documents.tables.sql_names import sql_literal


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
    digits = f"regexp_extract({cell}, {sql_literal(STORED_DIGITS)})" if with_unit else f"substr({cell}, 2)"
    return f"if(ascii({cell}) = {ord(NUMBER_MARK)}, try_cast({digits} AS {type}), {otherwise})"


def number_sql(cell: str, numerals: Sequence[Numeral], mark: str, type: str) -> str:
    """Build SQL that parses cells like these. It removes only the signs that occur, which is faster than a pattern."""
    units = sorted({each.unit for each in numerals} - {""}, key=len, reverse=True)
    held = "".join(each.text for each in numerals)
    if set(held) & set(ODD_SIGNS):
        cell, held = (
            f"translate({cell}, {sql_literal(ODD_SIGNS)}, {sql_literal(PLAIN_SIGNS)})",
            held.translate(TO_PLAIN),
        )
    if any(each.footnoted for each in numerals):
        cell = f"regexp_replace({cell}, {sql_literal(FOOTNOTE + '$')}, '')"
    changes = {**dict.fromkeys([*units, " ", "'", ")", "," if mark == "." else "."], ""), "(": "-", mark: "."}
    for old, new in changes.items():
        if old in held and old != new:
            cell = f"replace({cell}, {sql_literal(old)}, {sql_literal(new)})"
    if any(re.search(r"\d-", each.text.translate(TO_PLAIN)) for each in numerals):
        cell = rf"regexp_replace({cell}, '(.*)-$', '-\1')"
    return f"try_cast({cell} AS {type})"
