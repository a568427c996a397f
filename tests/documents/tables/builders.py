"""Builds files that hold tables, and loads them in the test's own process."""

import io
from itertools import count

import xlsxwriter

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
