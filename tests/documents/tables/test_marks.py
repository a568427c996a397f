"""What a sheet says by its looks reaches both the passages and the SQL tables, whichever program saved it."""

import io
import re
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
import xlsxwriter

from agent_core.documents.readers import parse
from tests.documents.tables.builders import Files, office, rewritten, workbook

SAMPLES = Path(__file__).parents[1] / "samples"
RELATIONSHIPS = "http://schemas.microsoft.com/office/2017/10/relationships"
THREADS = "http://schemas.microsoft.com/office/spreadsheetml/2018/threadedcomments"


def strict(xml):
    xml = xml.replace("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument")
    return re.sub(r"schemas\.openxmlformats\.org/(spreadsheetml|drawingml)/2006", r"purl.oclc.org/ooxml/\1", xml)


def passage_with(document, words):
    [found] = [passage for passage in document.passages if words in passage.text]
    return found


@pytest.fixture(scope="module", params=["XlsxWriter", "Strict", "xlsx", "xls", "ods"])
def saved(request):
    if request.param in ("XlsxWriter", "Strict"):
        return (
            office()
            if request.param == "XlsxWriter"
            else rewritten(office(), strict, ("xl/w", "xl/_", "xl/s", "xl/c", "xl/d"))
        )
    return (SAMPLES / f"sheets/office.{request.param}").read_bytes()


@pytest.fixture(scope="module")
def document(saved):
    return parse("t", saved)


@pytest.fixture(scope="module")
def loaded(saved, tmp_path_factory):
    return Files(tmp_path_factory.mktemp("tables")).add(saved, "t")


def test_passages_mark_strikes_notes_links_and_what_is_hidden(document):
    assert document.passages[0].text.split("\n")[:6] == [
        "Item | Cost [note: Without tax] | [hidden: Margin] | Remark",
        "Desk | 200 [note: Agreed by phone] | [hidden: 31] | Due [crossed out: 3 June] 17 June",
        "[crossed out: Sofa | 900 | [hidden: 32]]",
        "Lamp | [crossed out: 40] | [hidden: 33] | 10^6 hours",
        "Rug <https://shop.example.org/rug?a=1&b=2#wool> | 70 | [hidden: 34]",
        "[hidden: Shelf | 15 | [hidden: 35]]",
    ]
    assert passage_with(document, "[note: Ask about delivery]").place == "sheet Orders, rows 2-20"
    assert passage_with(document, "Atrium").place == "hidden sheet Old, row 2"


def test_passages_have_values_as_they_are_displayed(document):
    row = "881200445567123 | 0.4% | $1,250 | € 980.00 | 0% [more exactly: 0.4%] | January 2024 | -1,234.57"
    assert row in document.text


def test_passages_put_each_table_under_its_own_header(document):
    assert passage_with(document, "Paper merchant 49").text.startswith("Supplier | Lead days | Minimum\n")
    assert passage_with(document, "Bo | Porter").text == "Name | Role\nAnn | Cook\nBo | Porter"
    assert passage_with(document, "Plum").text == "Fruit | Price\nFig | 3\nPlum | 2"


def test_passages_repeat_a_merged_cell_wherever_it_reaches(document):
    assert passage_with(document, "Officer").text.split("\n")[1:4] == [
        "Premium only | Officer | 55 | [same merged cell: 55]",
        "Premium only | Clerk | 30 | 20",
        "Premium only | Driver | [same merged cell: 30] | 25",
    ]


def test_passages_have_text_boxes_and_markers_for_images_and_charts(document):
    *_, box, _, image, chart = passage_with(document, "Spring").text.split("\n")
    assert box == "[text box: Counts are estimates]"
    assert image in ('[image "The gate": not read]', "[image: not read]")
    assert chart in ('[chart "Visitors": not read]', "[chart: not read]")


def test_sql_can_leave_out_crossed_out_rows_and_select_notes_and_links(loaded):
    assert loaded.rows("SELECT item, cost, cell_notes, item_link, crossed_out_row FROM t_orders LIMIT 4") == [
        ("Desk", 200, "Cost: [note: Agreed by\nphone]", None, False),
        ("Sofa", 900, None, None, True),
        ("Lamp", 40, "Cost: crossed out", None, False),
        ("Rug", 70, None, "https://shop.example.org/rug?a=1&b=2#wool", False),
    ]
    assert [warning.partition(" of")[0] for warning in loaded.tables[0].warnings] == [
        "The sheet hides 1",
        "The sheet crosses out 1",
    ]
    for words in ("Margin is hidden", "Without tax", "row 4 (crossed out)", "Ask about delivery", "are estimates"):
        assert words in loaded.said


def test_sql_has_each_table_with_its_merged_cells_and_all_its_digits(loaded):
    assert [table.count for table in loaded.tables] == [6, 1, 50, 2, 2, 3, 2, 4, 2, 1]
    assert loaded.rows("FROM t_beside_2") == [("Fig", 3), ("Plum", 2)]
    assert loaded.rows("SELECT spain, chile FROM t_merged") == [(55, 55), (30, 20), (None, 25), (10, 12)]
    assert loaded.rows("SELECT share, balance FROM t_shown") == [(Decimal("0.4"), Decimal("-1234.567"))]


@pytest.mark.parametrize(
    ("name", "lines", "sql", "rows", "said"),
    [
        ("percent-and-currency", "0.4% | $1,250\nQuay | 200.0% | € 980", "SELECT max(growth) FROM t", [(200,)], "€"),
        (
            "filtered-rows",
            "[hidden: A-2 | void | 5000]",
            "SELECT sum(sum) FROM t WHERE NOT hidden_row",
            [(550,)],
            "hides 2",
        ),
        ("hidden-sheet", "Atrium | 80", "FROM t_rooms", [("Atrium", 80)], "sheet is hidden"),
        (
            "unsaved-formulas",
            "640 | [formula with no saved value: not read]",
            "SELECT max(profit) FROM t",
            [(None,)],
            "no saved values",
        ),
        ("long-ids", "8812004455671230 | 2A", "SELECT flat FROM t WHERE meter = 8812004455671230", [("2A",)], ""),
        ("two-tables", "Minimum order\nPaper merchant number 0", "SELECT sum(desks) FROM t_2", [(105,)], ""),
        ("merged-cover", "Premium plan only | Treatment of schedule 131", "SELECT count(cover) FROM t", [(46,)], ""),
        (
            "cell-note",
            "June | 95 [note: ",
            "SELECT month FROM t WHERE cell_notes LIKE '%19 days%'",
            [("June",)],
            "19 days",
        ),
    ],
)
def test_workbooks_that_openpyxl_wrote_read_rightly(files, name, lines, sql, rows, said):
    data = (SAMPLES / f"{name}.xlsx").read_bytes()
    assert lines in parse("t", data).text
    assert files.add(data, "t").rows(sql) == rows and said in files.said


def test_a_hidden_sheet_a_second_table_and_unsaved_formulas_are_named():
    hidden, two, unsaved = (
        parse("t", (SAMPLES / f"{name}.xlsx").read_bytes())
        for name in ("hidden-sheet", "two-tables", "unsaved-formulas")
    )
    assert passage_with(hidden, "140").place.startswith("hidden sheet")
    assert passage_with(two, "number 66").text.startswith("Supplier | Lead days | Minimum order\n")
    assert "no saved values" in unsaved.notes[0]


def with_parts(data, parts):
    with zipfile.ZipFile(file := io.BytesIO(data), "a") as package:
        for name, xml in parts.items():
            package.writestr(name, xml)
    return file.getvalue()


def related(data, listing, kind, target):
    entry = f'<Relationship Id="added" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/></Relationships>'
    return rewritten(data, lambda xml: xml.replace("</Relationships>", entry), listing)


def test_a_thread_of_comments_replaces_the_note_that_stands_in_for_it():
    data = related(office(), "xl/worksheets/_rels/sheet1", "threadedComment", "../threads.xml")
    post = '<threadedComment ref="B2" personId="p" {}><text>{}</text></threadedComment>'
    posts = post.format('id="1" done="1"', "Too dear?") + post.format('parentId="1"', "No &amp; yes")
    parts = {
        "xl/threads.xml": f'<ThreadedComments xmlns="{THREADS}">{posts}</ThreadedComments>',
        "xl/people.xml": f'<personList xmlns="{THREADS}"><person id="p" displayName="Ann"/></personList>',
    }
    data = with_parts(related(data, "xl/_rels/", "person", "people.xml"), parts)
    assert "200 [resolved comment by Ann: Too dear?] [reply by Ann: No & yes] |" in parse("t", data).text


def test_damaged_comments_leave_a_marker_and_the_cells_are_still_read():
    text = parse("t", rewritten(office(), lambda xml: xml[:200], "xl/comments")).text
    assert "[comments: not read]" in text and "Desk | 200 |" in text


def test_a_link_to_a_drawing_that_the_file_does_not_have_leaves_no_marker():
    data = related(office(), "xl/worksheets/_rels/", "drawing", "../drawings/none.xml")
    assert parse("t", data).text == parse("t", office()).text


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [('0.0% "p.a."', 0.045, "4.5% p.a."), ("0%;(0%)", -0.05, "-5%"), ("h:mm", 1.5, "36:00:00")],
)
def test_a_rate_keeps_its_basis_and_a_sum_of_hours_gets_no_date(code, value, shown):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write(0, 0, value, book.add_format({"num_format": code}))
    assert parse("t", file.getvalue()).text == shown


def test_a_link_made_by_a_formula_is_read():
    for data in (office(), (SAMPLES / "sheets/office.ods").read_bytes()):
        assert "Stool <https://shop.example.org/stool>" in parse("t", data).text


@pytest.mark.parametrize("inline", [False, True])
def test_a_run_with_no_font_of_its_own_is_crossed_out_with_its_cell(inline):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"constant_memory": inline}) as book:
        sheet, struck = book.add_worksheet(), book.add_format({"font_strikeout": True})
        sheet.write_rich_string("A1", "Monday", book.add_format({"bold": True}), " Friday", struck)
    assert parse("t", data.getvalue()).text == "[crossed out: Monday] Friday"


def test_a_rule_that_crosses_cells_out_leaves_a_marker(files):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["task", "Post", "Keys"])
        for style in ({"bold": True}, {"font_strikeout": True}):
            sheet.conditional_format("A2:A3", {"type": "unique", "format": book.add_format(style)})
    assert parse("t", data.getvalue()).text == 'task\nPost\n[rule that crosses out cells "A2:A3": not read]\nKeys'
    assert "rule that crosses out cells" in files.add(data.getvalue(), "t").said


def test_a_chart_on_its_own_sheet_leaves_a_marker():
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        book.add_worksheet("Data").write_column("A1", ["n", 1, 2])
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Data!$A$2:$A$3"})
        book.add_chartsheet("Trend").set_chart(chart)
    assert passage_with(parse("t", data.getvalue()), "[chart: not read]").place == "sheet Trend, row 1"


def test_a_long_note_on_a_heading_is_given_once_and_is_not_repeated_with_the_header():
    data = rewritten(office(), lambda xml: xml.replace("Without tax", "Without tax. " * 50), "xl/comments")
    note, table, *_ = parse("t", data).passages
    assert note.text.startswith("Cost [note: Without tax.") and table.text.startswith("Item | Cost | [hidden: Margin]")


def test_a_merge_as_large_as_the_sheet_reaches_only_its_filled_rows(files):
    merge = '</sheetData><mergeCells><mergeCell ref="B2:XFD1048576"/></mergeCells>'
    data = rewritten(
        workbook(S=[["who", "a", "b"], ["Ann", "all"], ["Bo"]]), lambda xml: xml.replace("</sheetData>", merge)
    )
    assert parse("t", data).text.endswith("Ann | all | all\nBo | all | all")
    assert files.add(data, "t").rows() == [("Ann", "all", "all"), ("Bo", "all", "all")]
