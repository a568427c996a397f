"""Recognises and converts columns of numbers, with their decimal mark and unit."""

from collections import Counter
from collections.abc import Iterable, Mapping

from agent_core.documents.readers.tabular.number_parser import Numeral
from agent_core.documents.tables.formatting import in_quotes, listed
from agent_core.documents.tables.inference.conversion import Conversion, missing_note, strays_note
from agent_core.documents.tables.inference.number_sql import number_sql, number_type, stored_number_sql
from agent_core.documents.tables.inference.profile import ColumnProfile, Shape, cell_count
from agent_core.documents.tables.sql_names import sql_literal

_SAME_CURRENCY = {"EUR": "€", "GBP": "£", "INR": "₹", "PLN": "zł", "CZK": "Kč", "US$": "USD", "￥": "¥"}


def count_decimal_marks(profiles: Iterable[ColumnProfile]) -> Counter[str]:
    """For each decimal mark, count the text cells that make sense only with that mark."""
    shown = Counter[str]()
    for profile in profiles:
        if profile.mostly(numbers := _numbers(profile)):
            for shape, numeral in numbers.items():
                if len(numeral.marks) == 1 and not numeral.stored:
                    shown[numeral.marks] += shape.count
    return shown


def as_numbers(profile: ColumnProfile, in_table: Counter[str], usual_mark: str) -> Conversion | None:
    numbers = _numbers(profile)
    if not profile.mostly(numbers) or any(numeral.is_code for numeral in numbers.values()):
        return None
    shown = count_decimal_marks([profile]) or in_table
    mark = shown.most_common(1)[0][0] if shown else usual_mark
    numerals, other = list(numbers.values()), "," if mark == "." else "."
    strays = [shape for shape in profile.shapes if shape not in numbers]
    # Beside other numbers, a sheet's 12% is the 0.12 that the sheet holds.
    percents = [shape for shape, numeral in numbers.items() if numeral.unit == "%"]
    fractions = percents if len(percents) < len(numbers) else []
    type = number_type(numerals, mark, more_decimals=2 if fractions else 0)

    sql = _value_sql(profile, numbers, mark, type)
    if fractions:
        sql = f"if({profile.among(fractions)}, {sql}::DOUBLE / 100, {sql})::{type}"
    if strays or profile.missing:
        sql = f"if({profile.among([*strays, *profile.missing])}, NULL, {sql})"

    doubts = strays_note([shape.example for shape in strays], cell_count(strays), "plain number")
    # If no cell settles the mark, and such files usually use a decimal point, reading a point that way needs no
    # warning.
    unsure = [n for n in numerals if n.is_ambiguous and (shown or usual_mark == "," or "," in n.digits)]
    if unsure and len(shown) != 1:
        meant = unsure[0].digits.replace(other, "").replace(mark, ".")
        doubts += (
            f"{in_quotes(unsure[0].text)} is ambiguous: I read it as {meant}, with “{mark}” as the decimal mark",
        )
    if fractions:
        doubts += (
            f"only some cells are percentages, such as {in_quotes(fractions[0].example)}, so those are fractions",
        )
    units = _units({shape: numeral for shape, numeral in numbers.items() if shape not in fractions})
    notes = missing_note(profile)
    if footnoted := [numeral.text for numeral in numerals if numeral.footnoted]:
        notes += (f"I dropped the footnote marks, as in {in_quotes(footnoted[0])}",)
    if len(units) <= 1:
        return Conversion(sql, type, "" if fractions else "".join(units), notes, doubts)
    kind = "currencies" if all(numeral.is_money for numeral in numerals if numeral.unit) else "units"
    doubts += (f"the amounts are in different {kind} ({listed(sorted(units))}), and were not converted",)
    cases = " ".join(f"WHEN {profile.among(shapes)} THEN {sql_literal(unit)}" for unit, shapes in units.items())
    return Conversion(sql, type, "", notes, doubts, f"CASE {cases} END", "add up each unit apart")


def _value_sql(profile: ColumnProfile, numbers: Mapping[Shape, Numeral], mark: str, type: str) -> str:
    stored = [numeral for numeral in numbers.values() if numeral.stored]
    written = {shape: numeral for shape, numeral in numbers.items() if not numeral.stored}
    numerals, other = list(written.values()), "," if mark == "." else "."
    sql = number_sql(profile.cell, numerals, mark, type)
    if others := [shape for shape, numeral in written.items() if numeral.marks == other]:
        sql = f"if({profile.among(others)}, {number_sql(profile.cell, numerals, other, type)}, {sql})"
    return stored_number_sql(profile.cell, stored, type, otherwise=sql) if stored else sql


def _numbers(profile: ColumnProfile) -> dict[Shape, Numeral]:
    """Return the numbers that have the column's usual unit, since 300 g must not be added to 2 kg, nor 12% to 0.3.

    A cell that the file stores as a number is always included.
    """
    numbers = {shape: shape.numeral for shape in profile.shapes if shape.numeral}
    measures = Counter[str]()
    for shape, numeral in numbers.items():
        measures[_measure(numeral)] += shape.count
    usual = max(measures, key=measures.__getitem__, default="")
    typed = any(numeral.stored for numeral in numbers.values())  # then bare whole numbers were stored as numbers too
    return {
        shape: numeral
        for shape, numeral in numbers.items()
        if _measure(numeral) == usual or numeral.stored or (typed and numeral.text.isdigit())
    }


def _measure(numeral: Numeral) -> str:
    return "" if numeral.is_money else numeral.unit


def _units(numbers: Mapping[Shape, Numeral]) -> dict[str, list[Shape]]:
    """Group the shapes by unit. A currency that is spelled in two ways is one unit, under its first spelling."""
    spellings: dict[str, str] = {}
    units: dict[str, list[Shape]] = {}
    for shape, numeral in numbers.items():
        if unit := numeral.unit:
            spelling = spellings.setdefault(_SAME_CURRENCY.get(unit, unit.removesuffix(".")), unit)
            units.setdefault(spelling, []).append(shape)
    return units
