"""A cell's type and format are part of its value, in every kind of workbook."""

import io
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from agent_core.documents.readers import Unreadable, parse
from agent_core.documents.readers.workbooks import sheets_of, xml_scanner
from agent_core.documents.readers.workbooks.number_formats import formatter_of
from agent_core.documents.readers.workbooks.sheet import NUMBER_MARK, UNSAVED
from agent_core.documents.tables import TableError
from agent_core.documents.tables.loader import build
from agent_core.offload import Processes
from tests.documents.tables.builders import formatted, rewritten, shop, workbook

FORMATS = ["xlsx", "ods", "xls"]


def shop_as(ending):
    return shop() if ending == "xlsx" else (Path(__file__).parent / f"samples/shop.{ending}").read_bytes()


def cells_of(data):
    return [row for sheet in sheets_of(data) for row in sheet.rows()]


@pytest.mark.parametrize("ending", FORMATS)
def test_formats_types_merges_and_hidden_rows_reach_the_table(files, ending):
    files.add(shop_as(ending), f"t.{ending}")
    assert files.rows("SELECT year, price, price_unit, growth, zip, day, mass, hidden_row FROM t_prices") == [
        (2024, 10, "$", Decimal("0.4"), "00501", date(2024, 1, 5), Decimal("1.234"), False),
        (2024, 20, "€", 200, "20095", date(2024, 1, 6), Decimal("1000.50"), False),
        (2025, 4000, "¥", Decimal("-12.5"), "01067", date(2024, 1, 7), Decimal("2.5"), True),
    ]
    assert files.values("SELECT price_as_written FROM t_prices") == ["$10", "€20", "¥4000"]
    assert "different currencies ($, ¥ and €)" in files.said and "hides 1 of these 3 rows" in files.said
    assert {column.name: column.unit for column in files.tables[0].columns}["growth"] == "%"


@pytest.mark.parametrize("ending", FORMATS)
def test_they_reach_the_passages_too(ending):
    found = parse("a", shop_as(ending))
    assert "2024 | €20 | 200.0% | 20095 | 2024-01-06 | 1.000,50\n" in found.text
    assert "[hidden: 2025 | ¥4,000 | -12.5% | 01067 | 2024-01-07 | 2,5]" in found.text
    assert found.passages[-1].place == "hidden sheet Further, rows 2-3"


@pytest.mark.parametrize("ending", FORMATS)
async def test_a_space_in_the_far_corner_takes_no_memory(tmp_path, ending):
    (tmp_path / "sent").write_bytes(data := shop_as(ending))
    pool = Processes(1, 250)
    assert "Jam | 2" in (await pool.run(60, parse, "t", data)).text
    tables = await pool.run(60, build, "t", tmp_path / "sent", tmp_path / "db")
    assert [table.count for table in tables] == [3, 2, 2]


def test_a_remark_in_the_far_corner_is_below_the_table(files):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["item", "Tea", "Jam"])
        sheet.write_column("B1", ["n", 1, 2])
        sheet.write("XFD1048576", "end")
    assert files.add(data.getvalue(), "t.xlsx").rows() == [("Tea", 1), ("Jam", 2)]
    assert "row 1048576 below the table: “end”" in files.said


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (-1234.567, "#,##0.00 [$€-407];[Red]-#,##0.00 [$€-407]", "-1234.567 €"),
        (5.5, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$5.50"),
        (3, "[$CHF] #,##0.00", "CHF 3.00"),
        (3, 44, "$3.00"),
        (0.12345, "0%", "12.345%"),
        (2, '0 "days"', "2 days"),
        (1234567, '$0.0,,"M"', "$1234567"),
        (1234567, "# ##0", "1234567"),
        (123456789, "000-00-0000", "123-45-6789"),
        (12, '"INV-"0000', "INV-0012"),
        (8812004455671230, "General", "8812004455671230"),
        (0.1 + 0.2, "General", "0.3"),
        (45296.5, "m/d/yy h:mm", "2024-01-05 12:00:00"),
        (45296, "[$-F800]dddd\\, mmmm dd\\, yyyy", "2024-01-05"),
        (-5, "d-mmm-yy", "-5"),
        (0.75, "h:mm AM/PM", "18:00:00"),
        (1.5, "[h]:mm", "36:00:00"),
    ],
)
def test_a_number_keeps_its_unit_and_all_its_digits(value, code, shown):
    assert cells_of(formatted((value, code)))[1][1].removeprefix(NUMBER_MARK) == shown


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (-1234.567, "#,##0.00 [$€-407];[Red]#,##0.00 [$€-407]", "-1,234.57 €"),
        (-5.5, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "-$5.50"),
        (0, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$0"),
        (0, '0;-0;"-"', "0"),
        (-5, '0 "CR";0 "DR"', "-5 DR"),
        (0, '$0;-$0;"Free"', "Free"),
        (7, ";;;", "[hidden: 7]"),
        (1234567.5, 3, "1,234,568"),
        (1 / 3, "0.00", "0.33"),
        (1.5, "0.0##", "1.5"),
        (2.5, "0", "3 [more exactly: 2.5]"),
        (-0.004, "0%", "0% [more exactly: -0.4%]"),
        (0.1 + 0.2 - 0.3, "0.00", "0.00"),
        (1234567, '$0.0,,"M"', "$1.2M [more exactly: $1,234,567]"),
        (4500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "4.5K"),
        (450, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "450"),
        (8812004455671230, "0.00E+00", "8812004455671230"),
        (0.25, "# ?/?", "0.25"),
        (45296, 17, "January 2024"),
        (45296, "dddd", "Friday 2024-01-05"),
        (45296, "dd/mm/yy", "2024-01-05"),
    ],
)
def test_a_passage_has_a_number_as_it_is_displayed_unless_that_misleads(value, code, shown):
    assert parse("a", formatted((value, code))).text.endswith(f"p1 | {shown}")


@pytest.mark.parametrize("seed", range(3))
def test_a_displayed_number_is_never_far_from_its_value(seed):
    rng = random.Random(seed)
    for _ in range(500):
        value, code = (
            rng.uniform(-1, 1) * 10 ** rng.randint(-4, 12),
            rng.choice(["0", "#,##0.0", "0%", "$0.00;($0.00)"]),
        )
        text = formatter_of(200, code, from_1904=False, displayed=True)(repr(value))
        last = float(re.sub(r"[^-\d.]", "", text.rpartition(":")[2]))
        assert last == pytest.approx(value * (100 if "%" in code else 1), rel=0.02)


def test_days_may_count_from_1904():
    assert cells_of(formatted((1, "yyyy-mm-dd"), options={"date_1904": True}))[1][1] == "1904-01-02"


def test_different_units_are_pointed_out_and_kept(files):
    files.add(formatted((2, '0 "kg"'), (300, '0 "g"'), (1.5, '0.0 "sacks"')), "t.xlsx")
    assert files.rows("SELECT x, x_unit FROM t") == [(2, "kg"), (300, "g"), (1.5, "sacks")]
    assert "different units (g, kg and sacks)" in files.said


def test_a_percentage_beside_plain_numbers_is_a_fraction(files):
    files.add(formatted((0.125, "0%"), (0.3, "General"), (1, "General")), "t.xlsx")
    assert files.values("SELECT x FROM t") == [Decimal("0.125"), Decimal("0.3"), 1] and "percentages" in files.said


def test_numbers_and_text_do_not_settle_each_others_decimal_mark(files):
    files.add(workbook(S=[["a", "b", "c"], [1.234, "2,5", "1.500"], [5.678, "7,25", "2.500"]]), "t.xlsx")
    assert files.rows("FROM t LIMIT 1") == [(Decimal("1.234"), 2.5, 1500)] and not files.said


def test_a_version_that_was_typed_as_text_stays_apart_from_the_number(files):
    files.add(formatted((1.1, "General"), (1.9, "General"), ("1.10", "@")), "t.xlsx")
    assert files.values("SELECT x FROM t") == ["1.1", "1.9", "1.10"]


def test_a_merged_amount_is_counted_once(files):
    rows = [["who", "pay"], ["Ann", 50], ["Bo"], ["Cy", 7]]
    assert files.add(workbook(S=rows, merges=["B2:B3"]), "t.xlsx").values("SELECT sum(pay) FROM t") == [57]


@pytest.mark.parametrize("saved", ["<v>0</v>", "<v/>", ""])
def test_a_formula_that_was_never_calculated_is_not_zero(files, saved):
    data = formatted(("=2*3", "0"), ("=4*5", "0"))
    files.add(rewritten(data, lambda xml: xml.replace("<v>0</v></c></row>", f"{saved}</c></row>")), "t.xlsx")
    assert files.values("SELECT x FROM t") == [None, None] and "no saved values" in files.said


def test_a_calculated_zero_is_zero_and_an_error_is_pointed_out(files):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["who", "Ann", "Bo", "Cy"])
        sheet.write("B1", "x")
        for cell, formula, value in [("B2", "=1-1", 0), ("B3", "=1/0", "#DIV/0!"), ("B4", "=2*3", 6)]:
            sheet.write_formula(cell, formula, None, value)
    assert files.add(data.getvalue(), "t.xlsx").values("SELECT x FROM t") == [0, None, 6] and "#DIV/0!" in files.said


SPELLINGS = {
    "prefixes": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace(" xmlns=", " xmlns:x="),
    "indented": lambda xml: re.sub(r"><(?!/t>)", ">\n  <", xml),
    "no addresses": lambda xml: re.sub(r' r="\w+"', "", xml),
    "address last": lambda xml: re.sub(r'( r="\w+")([^>/]*)', r"\2\1", xml),
    "single quotes": lambda xml: xml.replace('"', "'"),
    "CDATA": lambda xml: xml.replace("<t>a &amp; b</t>", "<t><![CDATA[a & b]]></t>"),
    "runs": lambda xml: xml.replace("<t>name</t>", "<r><t>na</t></r><r><t/><t>me</t></r><rPh><t>nay</t></rPh>"),
}


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("change", SPELLINGS.values(), ids=SPELLINGS)
def test_xml_reads_the_same_however_a_program_spells_it(change, inline):
    data = formatted(("name", "@"), ("a & b", "@"), (7, "00"), options={"constant_memory": inline})
    changed = rewritten(data, change, ("xl/worksheets/", "xl/sharedStrings"))
    assert cells_of(changed) == [["who", "x"], ["p1", "name"], ["p2", "a & b"], ["p3", "07"]]


def ods(rows):
    sheet = f'<office:spreadsheet><table:table table:name="R&amp;D">{rows}</table:table></office:spreadsheet>'
    return rewritten(shop_as("ods"), lambda _: sheet, "content.xml")


def test_an_opendocument_cell_has_its_own_text_as_often_as_it_is_repeated():
    comment = "<office:annotation><text:p>Check this</text:p></office:annotation>"
    text = '<text:p>a<text:s text:c="2"/><text:span>&lt;b</text:span></text:p><text:p>c</text:p>'
    cells = f'<table:table-cell table:number-columns-repeated="2">{comment}{text}</table:table-cell>'
    formula = """<table:table-cell table:formula="of:=IF([.A1]>1;'x'/2)"/>"""
    [sheet] = sheets_of(ods(f'<table:table-row table:number-rows-repeated="2">{cells}{formula}</table:table-row>'))
    assert (sheet.name, list(sheet.rows())) == ("R&D", [["a  <b\nc", "a  <b\nc", UNSAVED]] * 2)


def test_an_opendocument_number_is_displayed_alike_in_any_language():
    cell = '<table:table-cell office:value-type="{}" office:value="{}"><text:p>{}</text:p></table:table-cell>'
    cells = [
        ("currency", 1234.5, "1.234,50 €"),
        ("float", 8812004455671230, "8,81E+15"),
        ("percentage", 0.004, "0,4 %"),
    ]
    row = f"<table:table-row>{''.join(cell.format(*each) for each in cells)}</table:table-row>"
    assert parse("a", ods(row)).text == "1,234.50 € | 8812004455671230 | 0.4%"


def test_an_opendocument_cell_is_crossed_out_by_its_columns_style_or_an_inherited_one():
    line = '<style:text-properties style:text-line-through-style="solid"/>'
    styles = (
        f'<style:style style:name="a">{line}</style:style><style:style style:name="b" style:parent-style-name="a"/>'
    )
    columns = '<table:table-column/><table:table-column table:default-cell-style-name="b"/>'
    cells = "".join(f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in "xyz")
    data = rewritten(ods(f"{columns}<table:table-row>{cells}</table:table-row>"), styles.__add__, "content.xml")
    assert parse("a", data).text == "x | [crossed out: y] | z"


def test_a_cell_that_is_repeated_without_end_is_refused(files):
    cell = '<table:table-cell table:number-columns-repeated="999"><text:p>x</text:p></table:table-cell>'
    with pytest.raises(TableError, match="limit of 20,000,000 repeated cells"):
        files.add(ods(f'<table:table-row table:number-rows-repeated="1048576">{cell}</table:table-row>'), "t.ods")


def test_an_xls_file_that_only_calamine_opens_is_read_with_a_note(files, monkeypatch):
    monkeypatch.setattr("xlrd.open_workbook", None)
    files.add((Path(__file__).parent / "samples/small.xls").read_bytes(), "t.xls")
    assert (
        files.rows() == [("p1", Decimal("1.234")), ("p2", Decimal("1000.5"))] and "cannot see currencies" in files.said
    )


def test_half_a_sheet_is_damaged_and_not_short(files):
    with pytest.raises(TableError, match="damaged"):
        files.add(rewritten(shop(), lambda xml: xml[: xml.index("</row>") + 6]), "t.xlsx")


@pytest.mark.parametrize("ending", FORMATS)
def test_a_truncated_workbook_is_refused_in_one_sentence(ending):
    data = (Path(__file__).parents[1] / f"samples/sheets/office.{ending}").read_bytes()
    with pytest.raises(Unreadable, match=r"^The file is damaged, so it cannot be read\.$"):
        list(sheets_of(data[: len(data) // 2]))


def test_an_encrypted_opendocument_file_needs_a_password():
    data = rewritten(shop_as("ods"), lambda xml: f"{xml}<manifest:encryption-data/>", "META-INF/manifest.xml")
    with pytest.raises(Unreadable, match="needs a password"):
        parse("a", data)


@pytest.mark.parametrize("seed", range(4))
def test_random_cells_read_as_calamine_reads_them(seed, monkeypatch):
    monkeypatch.setattr(xml_scanner, "_CHUNK", 300 + seed)
    rng = random.Random(seed)
    kinds = [
        lambda: "w" + "".join(rng.choices(["<row ", "</c>", "&amp;", '"', "é東", "\n", " ", "_x000A_", "]]>"], k=3)),
        lambda: rng.randint(-(10**14), 10**14),
        lambda: round(rng.uniform(-1e4, 1e4), rng.randrange(9)),
        lambda: datetime.fromisoformat("1900-03-01") + timedelta(seconds=rng.randrange(5 * 10**9)),
        lambda: rng.random() < 0.5,
        lambda: "",
    ]
    data = workbook(S=[[n, *(rng.choice(kinds)() for _ in range(6))] for n in range(60)])
    expected = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python()
    for ours, theirs in zip(cells_of(data), expected, strict=True):
        for text, value in zip(ours, theirs, strict=True):
            assert float(text.strip()) == value if isinstance(value, float) else text == str(value)
