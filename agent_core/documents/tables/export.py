"""Exports a query's result as a CSV file that Excel opens correctly."""

import csv
import io
import re

from agent_core.conversation import File
from agent_core.documents.tables.formatting import format_value
from agent_core.documents.tables.sql import Catalogue, columns_of, result_of, rows_of
from agent_core.documents.tables.table import TableError

LARGEST = 8 * 2**20  # within what every Discord server takes
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")


def export(catalogue: Catalogue, sql: str, name: str) -> tuple[File, int]:
    """Return the CSV file and its number of rows."""
    data, count = io.BytesIO(), 0
    text = io.TextIOWrapper(data, "utf-8-sig", newline="")  # without a BOM, Excel garbles all but ASCII
    writer = csv.writer(text, quoting=csv.QUOTE_MINIMAL)
    with result_of(catalogue, sql) as result:
        writer.writerow(map(_cell, catalogue.labels(sql, columns_of(result))))
        for row in rows_of(result):
            writer.writerow(map(_cell, row))
            count += 1
            if data.tell() > LARGEST:
                raise TableError(f"The result is over the limit of {LARGEST // 2**20} MB. Save fewer rows or columns.")
    text.flush()
    return File(file_name(name.removesuffix(".csv"), "csv"), data.getvalue(), "text/csv"), count


def file_name(title: str, ending: str) -> str:
    stem = "-".join(re.findall(r"\w+", title))[:60]
    return f"{stem or 'result'}.{ending}"


def _cell(value: object) -> str:
    """Format a value. Text that a spreadsheet would run as a formula gets an apostrophe; negative numbers do not."""
    text = format_value(value)
    if not isinstance(value, str | list):
        return text
    # In locales where Excel splits at semicolons, text after one starts a new cell, so it needs the apostrophe too.
    return re.sub(r"(?<=[;\t\n])(?=\"?[=+@])", "'", f"'{text}" if _FORMULA.match(text) else text)
