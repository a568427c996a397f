"""`query_library`: SQL on one of the library's spreadsheets.

Everything that the model learns of a table comes as a source with the spreadsheet's origin, even an error, which may
quote a cell. So the outbound guard knows of it, and it leaves memory when the spreadsheet changes or is restricted.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from agent_core.access import Readers
from agent_core.conversation import Source
from agent_core.documents import tables
from agent_core.documents.tables import TableError
from agent_core.documents.tables.descriptions import describe, report
from agent_core.documents.tables.notes import notes_on, summed_up
from agent_core.features.library.view import LibraryView, reporting_errors
from agent_core.retrieval import Extract, Library
from agent_core.retrieval.citations import handle_of
from agent_core.retrieval.spreadsheets import Spreadsheet, catalogue_of
from agent_core.text.passages import shorten
from agent_core.tools import Context, Tool, ToolError, ToolResult, tool

HOW_TO_QUERY = "For a total, a count or a look-up over all of a spreadsheet's rows, use query_library."
_NOTHING = "No row matches. Text must match exactly, so try ILIKE '%word%', or look at the column's values."
_SPARE = 300  # characters, for a title and a remark
_MOST_DESCRIBED = 2  # spreadsheets, for one search
_LEAST_ROOM = 200  # characters, for one table's description
_AT_ONCE = 2  # queries of one answer. Each holds a copy of its tables, in memory and on disk.


def query_library_tool(library: Library, readers: Readers) -> Tool:
    running = asyncio.Semaphore(_AT_ONCE)

    @tool(timeout=60, status="Querying {document}", local=True, privacy="derived")
    async def query_library(document: str, sql: str, context: Context) -> ToolResult:
        """Run one DuckDB SELECT over all rows of a library spreadsheet, named as in a result's parentheses."""
        async with running:
            with reporting_errors(context):
                return await _query(await LibraryView.of(library, readers), document, sql, context)

    return query_library


async def _query(view: LibraryView, document: str, sql: str, context: Context) -> ToolResult:
    collection, name = await view.find(document)
    if not (spreadsheet := await view.library.spreadsheet(collection, name, view.scope, with_data=True)):
        raise ToolError("That document has no tables. Use read_library.")
    # A result can repeat any word of its query, so even a public spreadsheet's must not pass for public text.
    cited = replace(_source(view, collection, name, spreadsheet, "Queried spreadsheet"), restricted=True)
    async with catalogue_of(handle_of(collection, name), spreadsheet) as catalogue:
        try:
            found = await tables.query(catalogue, sql)
        except TableError as error:
            return ToolResult(sources=(replace(cited, text=f"The query failed. {error}"),), failed=True)
    text, shown = report(found, context.budget - _SPARE)
    context.notes.extend(summed_up(notes_on(catalogue, sql)))
    if shown < found.count:
        context.notes.append(f"A query gave {found.count:,} rows, of which I read the first {shown}.")
    is_empty = all(cell == "NULL" for row in found.rows for cell in row)
    return ToolResult(_NOTHING if is_empty else "", (replace(cited, text=text if found.count else "No rows."),))


async def table_descriptions(view: LibraryView, hits: Sequence[Extract], room: int) -> list[Source]:
    """Describe the tables of the first spreadsheets among the hits, in about `room` characters."""
    documents = dict.fromkeys(
        (hit.collection, hit.document) for hit in hits if hit.collection in view.listing.with_tables
    )
    found = {each: await view.library.spreadsheet(*each, view.scope, with_data=False) for each in documents}
    chosen = [(each, spreadsheet) for each, spreadsheet in found.items() if spreadsheet][:_MOST_DESCRIBED]
    return [
        replace(_source(view, *each, spreadsheet, "Spreadsheet"), text=_described(spreadsheet, room // len(chosen)))
        for each, spreadsheet in chosen
    ]


def _source(view: LibraryView, collection: str, name: str, spreadsheet: Spreadsheet, label: str) -> Source:
    dated = spreadsheet.date and f", dated {spreadsheet.date}"
    return Source(
        f"{label}{dated} ({handle_of(collection, name)})",
        spreadsheet.url,
        restricted=not view.public.covers(collection, name, spreadsheet.permissions),
        origin=view.listing.origin_of(collection, spreadsheet.digest),
        is_result=True,
    )


def _described(spreadsheet: Spreadsheet, room: int) -> str:
    """Describe each table or, if there are too many for that, name them."""
    if (share := room // len(spreadsheet.tables)) < _LEAST_ROOM:
        names = ", ".join(table.name for table in spreadsheet.tables)
        return shorten(f"DESCRIBE gives the columns of each of these SQL tables: {names}", room)
    return shorten("\n".join(f"{table.place}: {describe(table, share)}" for table in spreadsheet.tables), room)
