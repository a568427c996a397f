"""`query_table`, `draw_chart` and `save_table`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from agent_core.conversation import Source
from agent_core.documents import tables
from agent_core.documents.tables import ChartKind, TableError
from agent_core.documents.tables.descriptions import report
from agent_core.documents.tables.sql_grammar import query_grammar
from agent_core.features.files.thread_tables import ThreadTables
from agent_core.text.plurals import counted
from agent_core.tools import Context, Tool, ToolError, ToolResult, tool

_SPARE = 250  # characters, for a title and a remark
_NOTHING = "No row matches. Text must match exactly, so try ILIKE '%word%', or look at the column's values."
_QUERY_EXAMPLES = (
    "how many races did they win?",
    """query_table("SELECT count(*) FROM races WHERE result ILIKE '%won%'")""",
    "who drove most often?",
    """query_table("SELECT driver, count(*) FROM races GROUP BY 1 ORDER BY 2 DESC LIMIT 3")""",
    "where did rey get the most points?",
    """query_table("SELECT * FROM races WHERE driver ILIKE '%rey%' ORDER BY points DESC LIMIT 3")""",
    "which town came after orle?",
    """query_table("SELECT * FROM races WHERE rowid = (SELECT min(rowid) + 1 FROM races """
    """WHERE town ILIKE '%orle%')")""",
    "who scored more, rey or lund?",
    """query_table("SELECT * FROM races WHERE driver ILIKE '%rey%' OR driver ILIKE '%lund%'")""",
)
_CHART_EXAMPLES = ("chart pay by team", 'draw_chart("SELECT team, sum(pay) FROM staff GROUP BY 1", "bar", "Pay")')
_SAVE_EXAMPLES = ("send me those over 90", 'save_table("SELECT * FROM costs WHERE cost > 90", "large costs")')


def table_tools(thread: ThreadTables) -> list[Tool]:
    catalogue = thread.catalogue
    numbers = count(1 + max((int(n) for s in thread.earlier if s.sql for n in re.findall(r"\d+$", s.title)), default=0))

    def cited(sql: str, text: str, context: Context) -> tuple[Source, ...]:
        """A source for each person whose file was read, since each may ask to be forgotten."""
        context.notes.extend(thread.notes_on(sql))
        by_author: dict[str, dict[str, None]] = {}
        for found, _ in catalogue.used_by(sql):
            by_author.setdefault(thread.author_of(found), {})[found.file] = None
        number, shown = next(numbers), context.settings.redact(sql.strip())
        return tuple(
            Source(
                f"{' and '.join(names)}, query {number}",
                "",
                "Joined in the same query." if at else text,
                author=author,
                sql=shown,
            )
            for at, (author, names) in enumerate(by_author.items())
        )

    @tool(timeout=60, status="Querying the table", local=True, examples=_QUERY_EXAMPLES)
    async def query_table(sql: str, context: Context) -> ToolResult:
        """Run one DuckDB SELECT over all rows of this thread's tables. Use it for every total, count or look-up.
        `rowid` is the order of the rows."""
        with _as_tool_error():
            found = await tables.query(catalogue, sql)
        if not found.count:
            return ToolResult(_NOTHING, cited(sql, "No rows.", context))
        text, shown = report(found, context.budget - _SPARE)
        sources = cited(sql, text, context)
        if shown < found.count:
            context.notes.append(f"A query gave {found.count:,} rows, of which I read the first {shown}.")
        if not sources:  # it read no table, so it is a calculation
            return ToolResult(sources=(Source("query_table", "", text, is_result=True),))
        is_empty = all(cell == "NULL" for row in found.rows for cell in row)
        return ToolResult(_NOTHING if is_empty else "", sources)

    @tool(timeout=60, status="Drawing {title}", local=True, examples=_CHART_EXAMPLES)
    async def draw_chart(
        sql: str, kind: ChartKind, title: str, context: Context, second_axis: bool = False
    ) -> ToolResult:
        """Attach a chart of a SELECT that gives labels or x values first, then numbers.
        `second_axis` draws the last column on its own scale, as a line over any bars."""
        title = context.settings.redact(title)
        with _as_tool_error():
            picture, found, notes = await tables.chart(catalogue, sql, kind, title, second_axis=second_axis)
        context.notes.extend(notes)
        text, _ = report(found, context.budget - _SPARE)
        return ToolResult("The chart is attached to your answer.", cited(sql, text, context), (picture,))

    @tool(timeout=60, status="Saving {name}", local=True, examples=_SAVE_EXAMPLES)
    async def save_table(sql: str, name: str, context: Context) -> ToolResult:
        """Attach all rows of a SELECT as a CSV file."""
        with _as_tool_error():
            file, saved = await tables.save(catalogue, sql, context.settings.redact(name))
        text = f"{file.name} has {counted(saved, 'row')}."
        return ToolResult(f"{file.name} is attached to your answer.", cited(sql, text, context), files=(file,))

    tools: list[Tool] = [query_table, draw_chart, save_table]
    return [_with_grammar(each, thread) for each in tools] if thread.profile.needs_guidance else tools


def _with_grammar(table_tool: Tool, thread: ThreadTables) -> Tool:
    grammar = query_grammar([table for _, _, table in thread.catalogue.entries])
    table_tool.spec = replace(table_tool.spec, grammars={"sql": grammar})
    return table_tool


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise ToolError(str(error)) from None
