"""Inferring the type of a column: numbers, dates, identifiers and missing values."""

import io
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
import xlsxwriter

from agent_core.documents.tables.descriptions import describe


def column(files, cells, sign="\t", name="x"):
    files.add(f"who{sign}{name}\n" + "".join(f'p{at}{sign}"{cell}"\n' for at, cell in enumerate(cells)))
    return files.values(f"SELECT {name} FROM t")


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        ("1.234,50|7,1|1.000", "1234.5 7.1 1000"),
        ("1,234.50|1,000|.5", "1234.5 1000 0.5"),
        ("1\xa0234,5|1'000|1,23,456", "1234.5 1000 123456"),
        ("$12|-$3.50|$-4|($1,200.00)|$ 5", "12 -3.5 -4 -1200 5"),
        ("12,50 €|3,00 €|5-", "12.5 3 -5"),
        ("12%|7.5 %|−3%", "12 7.5 -3"),
        ("1.5E+03|2|+4|１２", "1500 2 4 12"),
        ("Rs. 1,200.5|Rs. 3", "1200.5 3"),
        ("2 kg|0.125 kg", "2 0.125"),
    ],
)
def test_numbers_are_read_however_they_are_written(files, cells, meant):
    assert column(files, cells.split("|")) == [Decimal(number) for number in meant.split()]
    assert not files.said


def test_money_adds_up_to_the_cent_and_keeps_its_unit(files):
    column(files, ["$0.10"] * 3)
    assert files.values("SELECT sum(x) FROM t") == [Decimal("0.30")]
    assert files.tables[0].columns[1].unit == "$"


@pytest.mark.parametrize(
    "cells", [["00123", "45678"], ["+4915112345678"], ["1" * 20], ["1.2.10", "1.3.11"], ["NA", "DE"]]
)
def test_codes_stay_as_they_are(files, cells):
    files.add("n,x\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells)))
    assert files.values("SELECT x FROM t") == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("version", "1.1 1.9 1.10 1.20"),
        ("x", "1.1 1.9 1.10 1.20"),
        ("x", "1 1.8 1.9 1.10 2"),
        ("Firmware", "2.9 2.11 3"),
        ("appVersion", "10.11.12 10.12.13"),
        ("Section no", "4.2 4.12"),
        ("x", "1.1 1.2 1.2.1 1.3 1.4"),
        ("room", "2E10 4E01"),
        ("x", "101 102 103 2E10 104"),
        ("Room", "101 102 103 104 12A"),
        ("Order ID", "8.81E+15 8.82E+15"),
        ("Cost code", "250 250.0 250.00"),
        ("Sort code", "20-11-24 10-10-10"),
        ("sku", "CAD1001 CAD1002"),
        ("phone", "555_123_456 612_345_678"),
        ("x", "192.168.100.200 172.116.100.101"),
        ("x", "1,2 3 4,5 1,2,3 4"),
        ("x", "01.10 12.11"),
        ("x", "1980s 1990s"),
    ],
)
def test_names_that_look_like_numbers_stay_as_they_are(files, name, cells):
    cells = [cell.replace("_", " ") for cell in cells.split()]
    files.add(f"who\t{name}\n" + "".join(f"p{at}\t{cell}\n" for at, cell in enumerate(cells)))
    assert [cell for _, cell in files.rows()] == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Price", "1.1 1.9 1.10 1.20"),
        ("x", "3.5 12.50 7"),
        ("x", "1.1 1.10 1.05"),
        ("x", "1e5 2.5e6"),
        ("count", "100 1e6"),
        ("id", "1001 1002"),
        ("Phone", "45.5 38.25"),
        ("Cost per section", "1.5 2.25"),
        ("Amount due", "25000 31000"),
        ("Candidate", "25000 31000"),
        ("Steps per day", "25000 31000"),
    ],
)
def test_amounts_are_not_taken_for_names_or_dates(files, name, cells):
    files.add(f"who\t{name}\n" + "".join(f"p{at}\t{cell}\n" for at, cell in enumerate(cells.split())))
    assert [cell for _, cell in files.rows()] == [Decimal(cell) for cell in cells.split()]
    assert not files.said


@pytest.mark.parametrize(("cells", "said"), [("2.5 2.75 2.80", "may be versions"), ("(1) (2)", "read as negative")])
def test_numbers_that_may_be_names_are_pointed_out_and_also_kept_as_written(files, cells, said):
    column(files, cells.split())
    assert said in files.said and files.values("SELECT x_as_written FROM t") == cells.split()


def test_the_model_is_told_how_to_sort_versions(files):
    column(files, ["1.10", "1.9", "1.2"], name="version")
    [key] = re.findall(r"regexp\S+ \S+\[]", describe(files.tables[0], 1000))
    assert files.values(f"SELECT version FROM t ORDER BY {key}") == ["1.2", "1.9", "1.10"]


def test_versions_do_not_settle_the_decimal_mark_of_amounts(files):
    assert files.add("version;sum\n1.2;1.234\n").rows("SELECT sum FROM t") == [(1234,)]
    assert "ambiguous" in files.said


def test_a_json_number_is_not_read_again_as_text(files):
    files.add('[{"a": 1.234, "b": "1,5"}, {"a": "1.000,50", "b": "2,5"}]', "t.json")
    assert files.values("SELECT a FROM t") == [Decimal("1.234"), Decimal("1000.50")]


def test_nobody_was_born_in_the_future(files):
    assert column(files, ["13.05.49", "14.06.01"], name="dob") == [date(1949, 5, 13), date(2001, 6, 14)]


def test_codes_that_were_shielded_from_excel_are_plain(files):
    assert files.add('n,x\n1,="00123"\n2,\'00501\n').values("SELECT x FROM t") == ["00123", "00501"]


def test_zeros_that_only_a_cells_format_shows_are_kept(files):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("R&D")
        sheet.write_column("AA1", ["zip", 501, 20095], book.add_format({"num_format": "00000"}))
        sheet.write_column("AB1", ["n", 7, 8])
    assert files.add(data.getvalue(), "t.xlsx").rows() == [("00501", 7), ("20095", 8)]


def test_marks_for_no_value_are_empty_and_that_is_said(files):
    assert column(files, ["4", "n/a", "-", "#DIV/0!", "NaN", "", "6"]) == [4, None, None, None, None, None, 6]
    assert "4 cells with" in files.said and "“n/a”" in files.said


@pytest.mark.parametrize("stray", ["about 5", "1.2.3", "300 g", "12%"])
def test_a_stray_among_numbers_is_named_and_kept_beside_them(files, stray):
    assert column(files, ["1", "2", stray, "4"]) == [1, 2, None, 4]
    assert f"“{stray}”" in files.said
    assert files.values("SELECT x_as_written FROM t")[2] == stray


def test_mixed_currencies_are_pointed_out(files):
    column(files, ["$1", "€2"])
    assert "different currencies ($ and €)" in files.said
    assert files.rows("SELECT x_unit, sum(x) FROM t GROUP BY 1 ORDER BY 1") == [("$", 1), ("€", 2)]


def test_one_currency_spelled_in_two_ways_is_not_mixed(files):
    assert column(files, ["€1", "2 EUR"]) == [1, 2] and not files.said


@pytest.mark.parametrize(
    ("cell", "sign", "meant"), [("1.234", ";", "1234"), ("1,234", ",", "1234"), ("1,234", ";", "1.234")]
)
def test_an_ambiguous_number_is_pointed_out(files, cell, sign, meant):
    assert column(files, [cell, "5"], sign)[0] == Decimal(meant)
    assert f"“{cell}” is ambiguous: I read it as {meant}" in files.said


def test_another_column_settles_the_decimal_mark(files):
    assert files.add("a;b\n1.234;2.5\n").rows() == [(Decimal("1.234"), Decimal("2.5"))]
    assert not files.said


def test_any_usual_spelling_of_a_date_is_read(files):
    spellings = [
        *("2024-03-21", "2024/3/21", "21.03.2024", "21/3/2024", "21-Mar-2024", "21MAR2024", "March 21, 2024"),
        *("Thu, 21st March 2024", "Mar. 21 2024", "21. März 2024", "21 de marzo de 2024", "2024年3月21日"),
    ]
    assert set(column(files, spellings)) == {date(2024, 3, 21)}
    assert not files.said


def test_times_of_day_are_kept(files):
    cells = ["3/21/2024 12:05 AM", "3/21/2024 1:30:15 pm", "3/21/2024 12:00 PM", "2024-03-21T23:59:00Z", "3/21/2024"]
    clocks = ["00:05", "13:30:15", "12:00", "23:59", "00:00"]
    assert column(files, cells) == [datetime.fromisoformat(f"2024-03-21 {clock}") for clock in clocks]


def test_dates_with_no_day_over_twelve_are_called_ambiguous(files):
    column(files, ["01/02/24", "03/04/24"])
    assert "ambiguous: “01/02/24” may be 2 January 2024 or 1 February 2024" in files.said
    assert files.values("SELECT x_as_written FROM t") == ["01/02/24", "03/04/24"]


def test_one_late_row_settles_a_whole_column(files):
    files.add("day,amount,code\n" + "01/02/2024,1.500,10\n" * 3000 + '13/02/2024,"2,5",07\n')
    assert files.rows("FROM t LIMIT 1") == [(date(2024, 2, 1), 1500, "10")]
    assert not files.said


def test_a_rare_cell_is_told_from_the_many_that_are_as_long(files):
    cells = ["12 €"] * 1000 + ["13 £!", "(4 €)", "1 €", "n/a", "#DIV/0!", "ask me", "-5 €"]
    assert column(files, cells)[999:] == [12, None, -4, 1, None, None, None, -5]
    assert "2 cells with no plain number" in files.said


@pytest.mark.parametrize("cell", ["45296", "20240105", "05-Jan-24"])
def test_a_guess_at_a_date_is_said(files, cell):
    assert column(files, [cell], name="order_date") == [date(2024, 1, 5)]
    assert "as 5 January 2024" in files.said


def test_a_day_that_does_not_exist_is_named(files):
    assert column(files, ["2024-02-28", "2024-02-30", "2024-03-01"])[1] is None
    assert "“2024-02-30”" in files.said


@pytest.mark.parametrize("seed", range(6))
def test_random_values_survive_each_spelling_in_their_order(files, seed):
    rng = random.Random(seed)
    rows = [
        (date(1990, 1, 1) + timedelta(rng.randrange(15_000)), Decimal(rng.randint(-(10**9), 10**9)) / 100)
        for _ in range(300)
    ]
    days = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%b %d, %Y", "%A %d %B %Y", "%Y/%m/%d"][seed]
    marks = str.maketrans(",.", [",.", ".,", " ,"][seed % 3])
    files.add("day\tsum\n" + "".join(f"{day:{days}}\t{f'{amount:,.2f}'.translate(marks)}\n" for day, amount in rows))
    assert files.rows() == rows
