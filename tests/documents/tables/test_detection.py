"""Finding tables among titles, headers, totals and footnotes."""

import json
import random
import re
from datetime import date
from itertools import product

import pytest

from agent_core.documents.readers import Passage, parse
from agent_core.documents.readers.spreadsheets import read_delimited, read_workbook
from agent_core.documents.readers.tabular.delimited import DelimitedText
from agent_core.documents.tables import TableError
from tests.documents.tables.builders import workbook

HEADER, BODY = "region,item,units\n", "North,Tea,12\nSouth,Café,30\nEast,Cocoa,7\n"
CLEAN = [("North", "Tea", 12), ("South", "Café", 30), ("East", "Cocoa", 7)]
SAVED = {
    "title": ("Sales report\n\n" + HEADER + BODY, "row 1 above the table: “Sales report”"),
    "padded title": ("Sales report,,\n" + HEADER + BODY, "above the table"),
    "details above": ("Account,12345\nExported,2024-01-05\n\n" + HEADER + BODY, "rows 1 and 2 above"),
    "groups above": ("What,,Figures\n" + HEADER + BODY, "What Figures"),
    "blank rows and columns": (
        "\n,region,,item,units,\n,North,,Tea,12,\n,,,,,\n,South,,Café,30,\n \n,East,,Cocoa,7,\n",
        "",
    ),
    "dashes under the header": (HEADER + "-,---,-\n" + BODY, "rows 1 and 2 as one header"),
    "title as wide as the table": ("Acme,Spring,Draft\n" + HEADER + BODY, "row 1 above the table"),
    "statistics": (HEADER + BODY + "Min,,7\nMax,,30\nMean,,16.33\nCount,,3\n", "rows 5, 6, 7 and 8 as totals"),
    "weighted average and total": (HEADER + BODY + "Average,,21\nTotal,,49\n", "rows 5 and 6 as totals"),
    "subtotals with no label": (HEADER + BODY.replace("East", ",,42\nEast") + ",,7\n", "rows 4 and 6 as totals"),
    "averages of groups": (
        HEADER + BODY.replace("East", "West Average,,21\nEast") + "East Average,,7\n",
        "rows 4 and 6 as totals",
    ),
    "blank under the header": (HEADER + "\n" + BODY, ""),
    "total": (HEADER + BODY + "Total,,49\n", "row 5 as totals: “Total 49”"),
    "total and average": (HEADER + BODY + "\nGrand Total:,,49\nAverage,,16.3\n", "rows 6 and 7 as totals"),
    "total with no label": (HEADER + BODY + ",,49\n", "row 5 as totals"),
    "total on top": (HEADER + "Total,All,49\n" + BODY, "row 2 as totals"),
    "all": (HEADER + BODY + "All regions,,49\n", "row 5 as totals"),
    "all on top": (HEADER + "World,,49\n" + BODY, "row 2 as totals"),
    "footnote marks": (HEADER + BODY.replace("12", "12*").replace("7", "7 [a][2]"), "footnote marks, as in “12*”"),
    "subtotals": (
        HEADER + "North,Tea,12\nSouth,Café,30\nWest total,,42\nEast,Cocoa,7\nSubtotal,,7\nTotal,,49\n",
        "rows 4, 6 and 7 as totals",
    ),
    "footnotes": (HEADER + BODY + "Total,,49\n* provisional\nSource: our books, 2024\n", "rows 6 and 7 below"),
    "repeated header": (HEADER + BODY.replace("East", f"\n{HEADER}East"), "header is repeated"),
    "semicolons": ((HEADER + BODY).replace(",", ";"), ""),
    "declared separator": ("sep=|\n" + (HEADER + BODY).replace(",", "|"), ""),
    "spaces": ((HEADER + BODY).replace(",", " , ").replace("\n", " \r\n"), ""),
    "old Mac line endings": ((HEADER + BODY).replace("\n", "\r"), ""),
    "decomposed": (HEADER + BODY.replace("é", "e\u0301"), ""),
    "UTF-16": ((HEADER + BODY).replace(",", "\t").encode("utf-16"), ""),
    "Windows": ((HEADER + BODY).encode("cp1252"), ""),
}


@pytest.mark.parametrize(("content", "said"), SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(files, content, said):
    assert files.add(content).rows() == CLEAN
    assert files.names == ["region", "item", "units"] and len(files.tables) == 1
    assert said in files.said if said else not files.said


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Region,2023,,2024,\n,H1,H2,H1,H2", "region _2023_h1 _2023_h2 _2024_h1 _2024_h2"),
        (",Sales,,Cost,\nRegion,Plan,Actual,Plan,Actual", "region sales_plan sales_actual cost_plan cost_actual"),
        ("Region,Sales,,Cost,\n,2023,2024,2023,2024", "region sales_2023 sales_2024 cost_2023 cost_2024"),
        ("Region,Weight,Price,a,b\n,kg,EUR,-,-", "region weight_kg price_eur a b"),
        ("Region,2021,2022,2023,2024", "region _2021 _2022 _2023 _2024"),
        (",Order,Unit Price ($),x,X", "column_1 order_ unit_price x x_2"),
    ],
)
def test_headers_give_names_that_need_no_quotes(files, header, names):
    assert files.add(f"{header}\nNorth,1,2,3,5\nSouth,5,6,7,8\n").names == names.split()
    assert files.rows(f"SELECT {names.replace(' ', ', ')} FROM t") == [("North", 1, 2, 3, 5), ("South", 5, 6, 7, 8)]


@pytest.mark.parametrize(
    "rows",
    [
        "Shell,UK,5\nTotal,France,9\nBP,UK,3",
        "Shell,UK,5\nBP,UK,3\nTotal,France,9",
        "Shell,UK,\nEni,Italy,TBD\nBP,UK,3\nAral,Germany,4\nOMV,Austria,5",
        "All Star,UK,5\nBP,UK,3\nEni,Italy,1\nWorld Oil,US,7",
        "Shell,UK,5\nBP,UK,3\nEni,,",
        "Shell,UK,5\nBP,UK,3\nEni,Italy,1\n,Spain,4",
        "Shell,UK,5\nBP,UK\nEni,Italy,1",
        'Shell,"UK,5\nBP,UK,3\nEni,Italy,1',
    ],
)
def test_data_is_not_taken_for_a_header_a_total_or_a_note(files, rows):
    files.add(f"firm,country,sales\n{rows}\n")
    assert files.values("SELECT firm FROM t") == [row.split(",")[0] or None for row in rows.split("\n")]


@pytest.mark.parametrize(
    "rows",
    [
        "Ann,30 Bo,41 Max,25",
        "Ann,30 Max,25",
        "Ann,20 Bo,22 Min,19 Max,25",
        "Ann,25 Bo,20 Max,25",
        "Ann,25 Bo,20 Suma,31",
        "Ann,25 Soma,25 Bo,20 Cy,3",
        "Good,10 Poor,3 Average,20",
        "Some,10 None,3 All,4",
        "BP,30 Shell,50 Total,8",
        "Ghost,1990 Total_Recall,1990 Up,2009 Us,2019",
        "Rent:,500 Food:,200 Gas:,30",
        "#general,Ann #random,Bo #dev,Cy",
        "Ann,Cook Bo,Chef (vacant),Waiter",
        "Ann,Cook Bo,Chef Source_Ltd,Supplier",
        "Write_the_report_for_us,3 Call_the_bank_again,4 Fix_the_door_of_the_shed,",
        "Ann,(withheld) Bo,3 Cy,4 Di,5 Ed,6",
    ],
)
def test_a_row_is_not_dropped_for_its_label_alone(files, rows):
    rows = [row.replace("_", " ") for row in rows.split()]
    files.add("name,value\n" + "\n".join(rows))
    assert files.values("SELECT name FROM t") == [row.split(",")[0] for row in rows]


def test_a_total_shows_that_max_is_a_person(files):
    assert files.add("name,age\nAnn,25\nBo,20\nMax,25\nTotal,70\n").values("SELECT sum(age) FROM t") == [70]


@pytest.mark.parametrize(("rows", "said"), [("Max,24", ""), ("Max,25", "row 4"), ("Total sales,46\nCy,1", "row 4")])
def test_a_kept_row_is_pointed_out_only_if_it_may_be_a_total(files, rows, said):
    files.add(f"name,n\nAnn,25\nBo,20\n{rows}\n")
    assert f"I kept {said} as data" in files.said if said else not files.said


def test_the_third_row_is_not_the_total_of_rows_one_and_two(files):
    files.add("rank,film,score\n1,Ghost,7\n2,Up,9\n3,Total Recall,8\n4,Us,6\n")
    assert files.tables[0].count == 4 and not files.said


def test_words_in_the_first_row_of_figures_do_not_join_the_header(files):
    files.add("name,maths,art\nAnn,absent,sick\nBo,3,4\nCy,4,5\nDi,1,2\n")
    assert files.values("SELECT maths FROM t") == [None, 3, 4, 1]


@pytest.mark.parametrize(
    "rows",
    [
        "ann@example.org bo@example.org cy@example.com name@example.net",
        "Ann,ann@example.org Bo,bo@example.org",
        "https://example.org/a https://example.org/b",
        "example.org example.com example.net",
        "ORDER-1 ORDER-2 ORDER-30",
        "2E10 4E01 3B07",
        "10.0.0.1 10.0.0.27",
        "Ann,09:00 Bo,17:30",
        "#general #random #dev",
        "Ann,Sales Bo,Ops Cy,Sales",
        "Ann,TBD Bo,3 Cy,4",
        "2000 350 20",
    ],
)
def test_a_first_row_that_is_like_the_rest_is_data(files, rows):
    assert files.add(rows.replace(" ", "\n")).tables[0].count == len(rows.split())
    assert "no header" in files.said


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("Email ann@example.org bo@example.org", ""),
        ("Empfänger ann@example.org bo@example.org", ""),
        ("Name Ann Bo", ""),
        ("Country,2023 Chad,350 Peru,20", ""),
        ("Ann Bo Cy", "I took row 1 for the header, so it is not counted: “Ann”."),
        ("Rent,2000 Food,350 Gas,20", "I took row 1 for the header, so it is not counted: “Rent 2000”."),
    ],
)
def test_a_header_is_pointed_out_if_it_could_be_data(files, rows, said):
    assert (files.add(rows.replace(" ", "\n")).tables[0].count, files.said) == (2, said)


def test_a_repeated_header_may_hold_a_line_break(files):
    assert files.add('"Full\nname",n\nAnn,1\nBo,2\n"Full\nname",n\nCy,5\n').values("SELECT n FROM t") == [1, 2, 5]


def test_rows_after_a_gap_stay_with_their_table_when_another_follows(files):
    files.add("name,n\na,1\nb,2\nc,3\n\nd,4\ne,5\n\ncity,people\nx,10\ny,20\nz,5\n")
    assert [table.count for table in files.tables] == [5, 3]


@pytest.mark.parametrize("seed", range(8))
def test_random_people_are_all_kept_and_their_summary_is_not(files, seed):
    rng = random.Random(seed)
    names = rng.sample(["Max", "Min", "Suma", "Soma", "Ann", "Bo", "Count", "Mean"], rng.randint(3, 8))
    scores = rng.sample(range(1000, 1800), len(names))
    summary = [("Total", sum(scores)), ("Average", f"{sum(scores) / len(scores):.1f}"), ("Max", max(scores))]
    rows = [*zip(names, scores, strict=True), *summary[: seed % 4]]
    assert files.add("name,score\n" + "".join(f"{a},{b}\n" for a, b in rows)).rows() == rows[: len(names)]


def test_labels_that_are_written_once_for_a_group_are_pointed_out(files):
    assert "gaps, as in row 3" in files.add("team,who,pay\nOps,Al,1\n,Bo,2\nWeb,Cy,4\n,Di,5\n").said


def test_a_row_with_too_many_cells_is_pointed_out(files):
    assert "row 3, so values may be shifted" in files.add(HEADER + BODY.replace("Café", "Café, dark") + BODY * 4).said


def test_a_table_with_no_header_loses_no_row(files):
    assert files.add(BODY).rows() == CLEAN
    assert "no header" in files.said


def test_a_table_of_words_keeps_its_header_and_line_breaks(files):
    assert files.add('Staff\n\nname,role\nAnn,"Head of\nsales"\nBo,Cook\n').rows() == [
        ("Ann", "Head of\nsales"),
        ("Bo", "Cook"),
    ]


@pytest.mark.parametrize("sign", ",;\t ")
def test_sql_and_passages_get_the_same_cells_wherever_a_block_of_lines_ends(monkeypatch, sign):
    monkeypatch.setattr("agent_core.documents.readers.tabular.delimited._BLOCK_SIZE", 8)
    rng, pieces = random.Random(sign), ["a", "é", "12", sign, sign, "\n", "\n", " ", '"', f'"x\n{sign}y"']
    for _ in range(300):
        file = DelimitedText(f"sep={sign}\n" + "".join(rng.choices(pieces, k=40)))
        assert list(file.joined_rows("|")) == ["|".join(cells) for cells, _ in file.rows()]


def test_one_column_of_decimal_commas_is_not_split(files):
    assert files.add("amount\n1,5\n2,25\n").values("SELECT sum(amount) FROM t") == [3.75]


def test_tables_stacked_in_one_sheet_are_told_apart(files):
    files.add(HEADER + BODY + "\nTargets\n\nregion,goal\nNorth,10\nSouth,20\n")
    assert (files.rows(), files.rows("FROM t_2")) == (CLEAN, [("North", 10), ("South", 20)])


@pytest.mark.parametrize(
    ("rows", "tables"),
    [
        ("town,n,,fruit,price a,1,,fig,3 b,2,,plum,4 c,3,,,", [["town", "n"], ["fruit", "price"]]),
        ("town,n,,town,n a,1,,c,3 b,2,,d,4", [["town", "n"], ["town", "n"]]),
        ("Sales,,,Stock, town,n,,fruit,price a,1,,fig,3 b,2,,plum,4", [["town", "n"], ["fruit", "price"]]),
        ("town,n,,fruit,price a,1,,fig,3 b,2,,plum,4", [["town", "n", "fruit", "price"]]),
        ("town,n,,plan,actual a,1,,5,3 b,2,,6,4 c,3,,, d,4,,,", [["town", "n", "plan", "actual"]]),
        ("town,n,,note,owner a,1,,, b,2,,late,Al c,3,,, d,4,,,", [["town", "n", "note", "owner"]]),
        ("name,role Ann,Cook Bo,Porter , room,owner Attic,Cy Hall,Di", [["name", "role"], ["room", "owner"]]),
        ("name,team,role Al,Web,Cook Bo,Ops,Chef , Cy,Sales,Manager Di,Law,Clerk", [["name", "team", "role"]]),
    ],
)
def test_a_blank_row_or_column_parts_tables_only_if_each_stands_alone(files, rows, tables):
    files.add(rows.replace(" ", "\n"))
    assert [[column.name for column in table.columns] for table in files.tables] == tables


def test_a_table_far_down_a_file_has_its_own_header_in_sql_and_in_passages(files):
    text = HEADER + BODY * 300 + "\ncity,people\nx,10\ny,20\nz,5\n"
    assert files.add(text).rows("FROM t_2") == [("x", 10), ("y", 20), ("z", 5)]
    assert parse("t.csv", text.encode()).passages[-1] == Passage("city,people\nx,10\ny,20\nz,5", "rows 904-906")


@pytest.mark.parametrize("seed", range(3))
def test_passages_lose_no_cell_however_the_tables_lie(seed):
    rng = random.Random(seed)
    for _ in range(15):
        cells = {}
        for _ in range(rng.randint(1, 5)):
            top, left, height, width = (rng.randrange(low, high) for low, high in ((0, 14), (0, 9), (1, 7), (1, 4)))
            for row, column in product(range(top, top + height), range(left, left + width)):
                number = 10_000 + 100 * row + column
                cells[row, column] = f"word{number}" if row == top or column == left else number
        rows = [[cells.get((row, column), "") for column in range(12)] for row in range(20)]
        text = "\n".join(",".join(map(str, row)) for row in rows)
        for document in (read_delimited(text), read_workbook(workbook(S=rows))):
            assert set(re.findall(r"\w+", document.text)) == set(map(str, cells.values()))


def test_a_workbook_has_a_table_for_each_sheet_whatever_its_name_says(files):
    first = [
        [],
        ["", "Report"],
        ["", "day", "amount"],
        ["", date(2024, 1, 5), 0.1 + 0.2],
        ["", date(2024, 1, 6), "1.5"],
    ]
    files.add(workbook(Q1=first, Empty=[], Old=[["code", "n"], ["007", 1]], hidden=["Old"]), "My Sales.csv")
    assert [(table.name, table.place) for table in files.tables] == [
        ("my_sales_q1", "sheet Q1, rows 3-5"),
        ("my_sales_old", "hidden sheet Old, rows 1-2"),
    ]
    assert files.rows("SELECT max(day), sum(amount)::TEXT FROM my_sales_q1") == [(date(2024, 1, 6), "1.8")]
    assert files.rows("FROM my_sales_old") == [("007", 1)] and "hidden" in files.said


def test_merged_labels_reach_all_their_rows_and_columns(files):
    rows = [["", "Region", "Sales"], ["", "", "Q1", "Q2"], ["", "North", 1, 2], ["", "", 3, 4]]
    files.add(workbook(Only=rows, merges=["B1:B2", "C1:D1", "B3:B4"]), "t.xlsx")
    assert files.rows("SELECT region, sales_q1, sales_q2 FROM t") == [("North", 1, 2), ("North", 3, 4)]


@pytest.mark.parametrize("form", ["list", "lines", "wrapped"])
def test_json_records_are_a_table(files, form):
    records = [{"who": {"name": "Total"}, "sum": 1.5}, {"sum": 1.5, "tags": ["a"]}]
    forms = {"list": json.dumps(records), "lines": "\n".join(map(json.dumps, records))}
    files.add(forms.get(form) or json.dumps({"count": 2, "data": records}), "t.json")
    assert files.rows("SELECT who_name, sum, tags FROM t") == [("Total", 1.5, None), (None, 1.5, '["a"]')]


@pytest.mark.parametrize(("name", "content"), [("a.txt", "Some words.\n"), ("a.json", '{"a": 1}'), ("a.csv", HEADER)])
def test_a_file_may_hold_no_table(files, name, content):
    assert not files.add(content, name).tables


def test_rows_past_the_limit_are_refused(files, monkeypatch):
    monkeypatch.setattr("agent_core.documents.tables.loader.MOST_ROWS", 3)
    assert files.add("Title\n" + HEADER + BODY + "Total,,49\n").rows() == CLEAN
    with pytest.raises(TableError, match="over the limit of 2,000,000 rows"):
        files.add(HEADER + BODY + "West,Tea,1\n")


@pytest.mark.parametrize("name", ["deaths.xlsx", "deaths.xls"])
def test_real_sheets_with_notes_above_and_below(files, shared_data, name):
    files.add((shared_data / "documents" / name).read_bytes(), name)
    assert [(table.name, table.count) for table in files.tables] == [("deaths_arts", 10), ("deaths_other", 10)]
    assert files.values("SELECT date_of_birth FROM deaths_other WHERE name = 'Vera Rubin'") == [date(1928, 7, 23)]


def test_a_real_sheet_whose_table_is_off_its_corner(files, shared_data):
    files.add((shared_data / "documents/xlsx_05_table_with_title.xlsx").read_bytes(), "t.xlsx")
    assert 170 in files.rows("FROM t WHERE year = 2022")[0]
