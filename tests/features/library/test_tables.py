"""SQL on the library's spreadsheets, and dates in citations."""

import asyncio
import re
import tempfile
from pathlib import Path

import pytest

from agent_core.access import ACL, PUBLIC, Readers
from agent_core.conversation import ToolCall
from agent_core.documents import tables
from agent_core.documents.tables import TableError
from agent_core.features.library.consistency import reconcile
from agent_core.features.library.tools import library_tools
from agent_core.retrieval import Library, Scope, spreadsheets
from agent_core.retrieval.admin import remove, set_audience
from agent_core.settings import Settings
from agent_core.tools.outbound_guard import OutboundGuard
from tests.features.library.test_answers import OPERATOR, context, librarian
from tests.retrieval.handbook import add, found, notes, resync, write
from tests.standins.model import Use

SAMPLES = Path(__file__).parents[2] / "documents" / "samples"
ORDERS = "Depot,Crates\n" + "".join(f"{'North' if n % 2 else 'South'},{n}\n" for n in range(1, 401))
TOTAL = "SELECT sum(crates) FROM orders"
FAILING = "SELECT error(sum(crates)::TEXT) FROM orders"


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", {"orders.csv": ORDERS, "about.md": "Crates are blue."})


async def query(library, document, sql, readers=OPERATOR):
    """The result, and the notes for the asker."""
    *_, tool = await library_tools(library, readers)
    asking = context(library)
    return await tool.run({"document": document, "sql": sql}, asking), asking.notes


def stored_spreadsheets(library):
    with library.index.transaction() as sql:
        return sql("SELECT count(*) FROM library_spreadsheets")[0][0]


async def test_a_hit_tells_how_to_query_and_any_worker_can_without_the_file(library, docs, tmp_path, monkeypatch):
    await add(library, docs, base_url="https://wiki.example")
    (docs / "orders.csv").unlink()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := write(tmp_path / "scratch", {"mark": ""})))
    with Library(Settings()) as other:
        search, *_ = await library_tools(other, OPERATOR)
        told = (await search.run({"query": "north depot"}, context(other, budget=3000))).render()
        assert "SQL table orders has 400 rows. Columns: depot TEXT" in told and told.endswith("use query_library.")
        result, _ = await query(other, "Spreadsheet (docs/orders.csv)", TOTAL)
    [source] = result.sources
    assert (source.text.split()[-1], source.url, source.restricted) == (
        "80200",
        "https://wiki.example/orders.csv",
        True,
    )
    assert [file.name for file in scratch.iterdir()] == ["mark"]


async def test_a_query_has_the_notes_that_an_attached_workbook_has(one_library):
    await add(one_library, SAMPLES / "filtered-rows.xlsx")
    result, told = await query(one_library, "filtered-rows.xlsx", "SELECT count(*) FROM filtered_rows")
    assert not result.failed and any("The sheet hides 2 of" in note for note in told)


async def test_tables_follow_their_document(library, docs):
    await add(library, docs)
    write(docs, {"orders.csv": "Depot,Crates\nNorth,5\nSouth,6\n"})
    await resync(library)
    assert (await query(library, "orders.csv", TOTAL))[0].sources[0].text.endswith("11")
    assert "has no tables" in (await query(library, "about.md", "SELECT 1"))[0].text
    (docs / "orders.csv").rename(docs / "sales.csv")
    await resync(library)
    assert stored_spreadsheets(library) == 1
    await remove(library, (await library.collections())[0])
    assert stored_spreadsheets(library) == 0


async def test_tables_over_the_limit_are_reported_and_their_passages_still_serve(one_library, docs, monkeypatch):
    monkeypatch.setattr(spreadsheets, "LARGEST_DATABASE", 0)
    await add(one_library, docs)
    assert "orders.csv: It cannot be queried with SQL. Its tables are over the limit" in await notes(one_library)
    assert "orders.csv" in await found(one_library, "north")
    assert "query_library" not in [tool.name for tool in await library_tools(one_library, OPERATOR)]


async def test_nothing_of_a_spreadsheet_for_other_readers_is_shown(library, docs):
    write(docs, {"hr/wages.csv": "Person,Quillbonus\nOttilie,71\nBo,72\n"})
    await add(library, docs / "hr")
    await add(library, docs, audience=ACL.of(PUBLIC))
    assert (await query(library, "docs/hr/wages.csv", "FROM wages"))[0].sources[0].restricted

    anyone = Readers()
    search, *_ = await library_tools(library, anyone)
    results = [await search.run({"query": "wages person crates"}, context(library))]
    missing, _ = await query(library, "nothing.csv", "SELECT 1", anyone)
    for document in ("docs/hr/wages.csv", "hr/wages.csv", "wages.csv"):
        assert (await query(library, document, "FROM wages", anyone))[0] == missing
    for sql in ("SHOW ALL TABLES", "FROM duckdb_columns()", "FROM wage", "SELECT person FROM orders"):
        results.append((await query(library, "orders.csv", sql, anyone))[0])
    assert not re.search("(?i)wages|quillbonus|ottilie", str(results))
    assert not any(source.restricted for source in results[0].sources)
    assert not await library.spreadsheet("docs", "hr/wages.csv", Scope(("docs",), (("docs", "hr"),)), with_data=True)


async def test_a_private_word_does_not_become_public_by_way_of_a_public_spreadsheet(one_library, docs):
    await add(one_library, docs, audience=ACL.of(PUBLIC))
    for sql in ("SELECT 'ottilie' FROM orders", "SELECT ottilie FROM orders"):
        guard, (result, _) = OutboundGuard(restricted=True), await query(one_library, "orders.csv", sql)
        guard.note(result.sources)
        assert "ottilie" in result.render()
        assert await guard.words_to_approve(ToolCall("1", "web_search", {"a": "ottilie"}), "web", {}) == ["ottilie"]


async def test_many_queries_of_one_answer_hold_few_copies_at_once(one_library, docs, monkeypatch):
    async def count_copies(catalogue, sql):
        await asyncio.sleep(0.02)
        copies.append(len([*scratch.iterdir()]))
        raise TableError("Counted.")

    await add(one_library, docs)
    (scratch := docs.with_name("scratch")).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(tables, "query", count_copies)
    copies, (*_, tool) = [], await library_tools(one_library, OPERATOR)
    await asyncio.gather(*(tool.run({"document": "orders.csv", "sql": TOTAL}, context(one_library)) for _ in range(6)))
    assert len(copies) == 6 and max(copies) <= 2


async def test_access_is_checked_again_at_each_query(one_library, docs):
    await add(one_library, docs, audience=ACL.of(PUBLIC))
    *_, tool = await library_tools(one_library, Readers())
    await set_audience(one_library, "docs", ACL.of("C0OTHERS"))
    assert "no such document" in (await tool.run({"document": "orders.csv", "sql": TOTAL}, context(one_library))).text


@pytest.mark.parametrize(("sql", "change"), [(TOTAL, "edited"), (FAILING, "edited"), (FAILING, "restricted")])
async def test_a_result_or_an_error_leaves_memory_with_access_to_it(one_bot, one_library, docs, sql, change):
    await add(one_library, docs)
    call = Use("query_library", document="orders.csv", sql=sql)
    one_bot.script = lambda asked: "There are 80200 crates [1]." if asked.results else call
    question = await one_bot.ask("how many crates?")
    assert "Queried spreadsheet (docs/orders.csv)" in "\n".join(one_bot.texts(question))
    one_bot.script = lambda asked: "Hello."
    await reconcile(one_bot.services.records, one_library)
    await one_bot.follow(question, "and now?")
    assert "80200" in str(one_bot.asked[-1].messages)
    if change == "edited":
        write(docs, {"orders.csv": f"{ORDERS}North,1\n"})
        await resync(one_library)
        await reconcile(one_bot.services.records, one_library)
        assert "80200" not in await one_bot.stored()
    else:
        await set_audience(one_library, "docs", ACL.of("C0OTHERS"))
    await one_bot.follow(question, "and now?")
    assert "80200" not in str(one_bot.asked[-1].messages)


async def test_a_withdrawn_word_does_not_stay_in_memory_because_a_later_query_echoed_it(one_bot, one_library, docs):
    write(docs, {"about.md": "The new depot is called Zanzibar."})
    await add(one_library, docs)
    one_bot.script = lambda asked: "Zanzibar [1]." if asked.results else Use("search_library", query="new depot")
    question = await one_bot.ask("what is the new depot called?")
    call = Use("query_library", document="orders.csv", sql="SELECT 'Zanzibar' AS depot, count(*) FROM orders")
    one_bot.script = lambda asked: "400." if asked.results else call
    await one_bot.follow(question, "how many orders?")
    await reconcile(one_bot.services.records, one_library)
    assert "Zanzibar" in await one_bot.stored()
    (docs / "about.md").unlink()
    await resync(one_library)
    await reconcile(one_bot.services.records, one_library)
    assert "Zanzibar" not in await one_bot.stored()


async def test_a_documents_date_is_shown_to_the_model_and_in_the_citation(one_bot, one_library, tmp_path):
    files = {
        f"{year}.md": f"---\ndate: {year}-03-04\n---\n# Fees\n\nThe fee is {year - 2000}." for year in (2021, 2024)
    }
    await add(one_library, write(tmp_path / "docs", files))
    one_bot.script = librarian
    told = "\n".join(one_bot.texts(await one_bot.ask("fee")))
    assert "The fee is 24." in told and "dated 2024-03-04" in told
    [result] = one_bot.asked[-1].results
    assert "[2] Fees, dated 2021-03-04 (docs/2021.md)" in result and "later date" in result
