"""Running SQL on loaded tables: joins, the sandbox, limits and exports."""

import csv
import io
import random

import pytest

from agent_core.documents import tables
from agent_core.documents.tables import Catalogue, TableError
from agent_core.documents.tables.export import export

SALES = "Region,Unit Price,Order\nNorth,12.50,1\nSouth,-30,2\nNorth,7,3\n"


@pytest.fixture
def files(files):
    return files.add(SALES, "2024 sales.csv").add("region,boss\nNorth,Ann\nSouth,Bo\n", "bosses.csv")


def test_tables_of_several_files_join(files):
    sql = "SELECT boss, sum(unit_price) FROM _2024_sales JOIN bosses USING (region) GROUP BY 1 ORDER BY 1;"
    assert files.rows(sql) == [("Ann", 19.5), ("Bo", -30)]


def test_names_may_be_spelled_as_the_file_has_them(files):
    assert files.rows('SELECT "Unit Price", `Order`, \'"Order"\' FROM "2024 sales" WHERE rowid = 2') == [
        (7, 3, '"Order"')
    ]


def test_two_files_of_one_name_are_both_reached(files):
    assert files.add("region,boss\nEast,Cy\n", "bosses.tsv").values("SELECT boss FROM bosses_2") == ["Cy"]


def test_pivot_works(files):
    assert files.rows("PIVOT (SELECT region FROM bosses) ON region USING count(*)") == [(1, 1)]


def test_an_error_says_what_there_is(files):
    with pytest.raises(TableError, match="bosses has region and boss"):
        files.rows("SELECT name FROM bosses")
    with pytest.raises(TableError, match="The tables are: _2024_sales and bosses"):
        files.rows("FROM staff")


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{folder}/0')",
        "FROM glob('{folder}/*')",
        "FROM read_csv('http://127.0.0.1:{port}/a.csv')",
        "ATTACH '{folder}/0.duckdb'",
        "FROM _2024_sales",
        "COPY bosses TO '{folder}/1.duckdb'",
        "COPY (PIVOT bosses ON region) TO '{folder}/1.duckdb' (USE_TMP_FILE false)",
        "SELECT 1; DROP TABLE bosses",
        "DELETE FROM bosses",
        "SET enable_external_access = true",
        "",
    ],
)
def test_sql_reaches_only_its_own_tables_and_changes_nothing(files, sql, unused_tcp_port):
    before = {path: path.read_bytes() for path in files.folder.iterdir()}
    del files.databases[0]  # now another thread's
    with pytest.raises(TableError):
        files.rows(sql.format(folder=files.folder, port=unused_tcp_port))
    assert {path: path.read_bytes() for path in files.folder.iterdir()} == before


async def test_a_runaway_query_is_stopped_and_the_next_one_works(tmp_path, monkeypatch):
    (tmp_path / "sent").write_text(SALES)
    catalogue = Catalogue([await tables.load("sales.csv", tmp_path / "sent", tmp_path / "db")])
    assert not list(tmp_path.glob("loading-*"))
    with monkeypatch.context() as patch, pytest.raises(TableError, match=r"took more than 0\.5 s.*LIMIT"):
        patch.setattr(tables, "QUERY_SECONDS", 0.5)
        await tables.query(catalogue, "SELECT max(a.range + b.range) FROM range(10000000) a, range(10000000) b")
    with pytest.raises(TableError, match="memory"):
        await tables.query(catalogue, "SELECT repeat('x', 2000000000)")
    found = await tables.query(catalogue, "SELECT unit_price, 0.1::DOUBLE + 0.2, NULL FROM sales", most=1)
    assert (found.rows, found.count) == ((("12.50", "0.3", "NULL"),), 3)


def test_a_saved_table_has_what_excel_needs(files):
    file, count = export(files.catalogue, "SELECT *, 'Zoë, 東京' AS who FROM _2024_sales LIMIT 2", "../my list.csv")
    assert (file.name, count) == ("my-list.csv", 2)
    assert file.data.decode() == (
        '\ufeffRegion,Unit Price,Order,who\r\nNorth,12.50,1,"Zoë, 東京"\r\nSouth,-30.00,2,"Zoë, 東京"\r\n'
    )


def test_no_saved_text_is_a_formula(files):
    rng = random.Random(1)
    texts = ["=1+1", "+1", "-A1", "@SUM(1)", *("".join(rng.choices('=+-@ \t\n,"a1', k=5)) for _ in range(300))]
    listed = ", ".join(f"'{text}'" for text in texts)
    file, _ = export(files.catalogue, f'SELECT unnest([{listed}]) AS "=x"', "x")
    cells = [cell for (cell,) in csv.reader(io.StringIO(file.data.decode("utf-8-sig"), newline=""))]
    assert [cell.replace("'", "") for cell in cells] == ["=x", *texts]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_a_result_too_large_to_attach_is_refused(files):
    with pytest.raises(TableError, match="limit of 8 MB"):
        export(files.catalogue, "SELECT repeat('x', 10000) FROM range(1000)", "x")
