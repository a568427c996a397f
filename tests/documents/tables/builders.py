"""Builds files that hold tables, and loads them in the test's own process."""

import io
import zipfile
from functools import cache
from itertools import count

import xlsxwriter
from PIL import Image
from xlsxwriter.utility import xl_cell_to_rowcol

from agent_core.documents.tables import Catalogue, TableFile
from agent_core.documents.tables.loader import build
from agent_core.documents.tables.sql import result_of


def workbook(merges=(), hidden=(), **sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cells in merges:
                sheet.merge_range(cells, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return data.getvalue()


def formatted(*cells, options=None):
    """A sheet with the column x, from pairs of a value and its number format."""
    with xlsxwriter.Workbook(data := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["who", "x"])
        for number, (value, code) in enumerate(cells, 1):
            sheet.write(number, 0, f"p{number}")
            sheet.write(number, 1, value, book.add_format({"num_format": code}))
    return data.getvalue()


@cache
def shop():
    """The workbook that LibreOffice saved in other formats as samples/shop.*"""
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet("Prices")
        sheet.write_row(0, 0, ["year", "price", "growth", "zip", "day", "mass"])
        sheet.merge_range("A2:A3", 2024)
        sheet.write("A4", 2025)
        for column, codes, values in [
            (1, ["$#,##0", "[$€-407]#,##0", "[$¥-411]#,##0"], [10, 20, 4000]),
            (2, ["0.0%"] * 3, [0.004, 2, -0.125]),
            (3, ["00000"] * 3, [501, 20095, 1067]),
            (4, ["d-mmm-yy"] * 3, [45296, 45297, 45298]),
            (5, ["General"] * 3, [1.234, "1.000,50", "2,5"]),
        ]:
            for number, (code, value) in enumerate(zip(codes, values, strict=True), 1):
                sheet.write(number, column, value, book.add_format({"num_format": code}))
        sheet.set_row(3, options={"hidden": True})
        for name in ("Far", "Further"):
            sheet = book.add_worksheet(name)
            for number, row in enumerate([["item", "n"], ["Tea", 1], ["Jam", 2]]):
                sheet.write_row(number, 0, row)
            for corner in ("IV65536", "Z1048576", "XFD1"):
                sheet.write(corner, " ")
        sheet.hide()
    return data.getvalue()


def rewritten(data, change, parts="xl/worksheets/"):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(made := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name.startswith(parts) else old.read(name))
    return made.getvalue()


@cache
def office():
    """A workbook with every kind of mark, which LibreOffice saved again as ../samples/sheets/office.*"""
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        for fill in (_orders, _shown, _stacked, _beside, _merged, _drawn):
            fill(book, book.add_worksheet(fill.__name__.strip("_").title()))
        _write(old := book.add_worksheet("Old"), "A1", [["Room", "Seats"], ["Atrium", 140]])
        old.hide()
    return data.getvalue()


def _write(sheet, corner, rows, style=None):
    top, left = xl_cell_to_rowcol(corner)
    for number, row in enumerate(rows, top):
        sheet.write_row(number, left, row, style)


def _orders(book, sheet):
    struck, raised = book.add_format({"font_strikeout": True}), book.add_format({"font_script": 1})
    _write(
        sheet, "A1", [["Item", "Cost", "Margin", "Remark"], ["Desk", 200, 31], [], ["Lamp", 40, 33], ["Rug", 70, 34]]
    )
    _write(sheet, "A3", [["Sofa", 900, 32]], struck)
    _write(sheet, "A6", [["Shelf", 15, 35], ["Stool", 25, 36]])
    sheet.write("B4", 40, struck)
    sheet.write_rich_string("D2", "Due ", struck, "3 June", " 17 June")
    sheet.write_rich_string("D4", "10", raised, "6", " hours")
    sheet.write_url("A5", "https://shop.example.org/rug?a=1&b=2#wool", string="Rug")
    sheet.write_formula("A7", '=HYPERLINK("https://shop.example.org/stool","Stool")', None, "Stool")
    sheet.write_comment("B1", "Without tax")
    sheet.write_comment("B2", "Agreed by\nphone")
    sheet.write_comment("H20", "Ask about delivery")
    sheet.set_column("C:C", options={"hidden": True})
    sheet.set_row(5, options={"hidden": True})


def _shown(book, sheet):
    sheet.write_row("A1", ["Meter", "Growth", "Rent", "Fee", "Share", "Month", "Balance"])
    sheet.set_column("A:G", 24)
    codes = ["0", "0.0%", "$#,##0", "[$€-2] #,##0.00", "0%", "mmm yyyy", "#,##0.00;(#,##0.00)"]
    for at, value in enumerate([881200445567123, 0.004, 1250, 980, 0.004, 45292, -1234.567]):
        sheet.write(1, at, value, book.add_format({"num_format": codes[at]}))


def _stacked(_, sheet):
    _write(sheet, "A1", [["Office", "Floor", "Desks"], ["Leeds", 2, 40], ["Porto", 5, 65]])
    _write(sheet, "A5", [["Supplier", "Lead days", "Minimum"], *([f"Paper merchant {n}", 3, n] for n in range(50))])
    _write(sheet, "A58", [["Contacts"], ["Name", "Role"], ["Ann", "Cook"], ["Bo", "Porter"]])


def _beside(_, sheet):
    _write(sheet, "A1", [["Town", "Sold"], ["Leeds", 4], ["Porto", 6], ["Graz", 1], ["Total", 11]])
    _write(sheet, "D2", [["Fruit", "Price"], ["Fig", 3], ["Plum", 2]])


def _merged(_, sheet):
    sheet.merge_range("A1:D1", "Allowances")
    _write(sheet, "A2", [["Cover", "Grade", "Spain", "Chile"], ["", "Officer"], ["", "Clerk", "", 20]])
    _write(sheet, "A5", [["", "Driver", "", 25], ["Basic", "Porter", 10, 12]])
    sheet.merge_range("A3:A5", "Premium only")
    sheet.merge_range("C3:D3", 55)
    sheet.merge_range("C4:C5", 30)


def _drawn(book, sheet):
    _write(sheet, "A1", [["Season", "Visitors"], ["Spring", 1830], ["Autumn", 2470]])
    sheet.insert_textbox("D2", "Counts are estimates")
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    sheet.insert_image("D10", "gate.png", {"image_data": picture, "description": "The gate"})
    chart = book.add_chart({"type": "column"})
    chart.add_series({"values": "=Drawn!$B$2:$B$3"})
    chart.set_title({"name": "Visitors"})
    sheet.insert_chart("D12", chart)


class Files:
    def __init__(self, folder):
        self.folder, self.databases, self._numbers = folder, [], count()

    def add(self, content, name="t.csv"):
        source = self.folder / str(next(self._numbers))
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        target = source.with_suffix(".duckdb")
        self.databases.append(TableFile(name, str(target), build(name, source, target)))
        return self

    @property
    def catalogue(self):
        return Catalogue(self.databases)

    @property
    def tables(self):
        return [table for _, _, table in self.catalogue.entries]

    @property
    def names(self):
        return [column.name for column in self.tables[0].columns]

    @property
    def said(self):
        doubts = [column.doubt for table in self.tables for column in table.columns if column.doubt]
        return " ".join([*doubts, *(note for table in self.tables for note in table.notes)])

    def rows(self, sql="FROM t"):
        with result_of(self.catalogue, sql) as result:
            return result.fetchall()

    def values(self, sql):
        return [row[0] for row in self.rows(sql)]
