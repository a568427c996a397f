"""`search_library` and `read_library`, made for the documents that one answer's readers may be shown."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, takewhile

from agent_core.access import Readers
from agent_core.conversation import Source
from agent_core.documents.readers import Passage
from agent_core.documents.readers.outline import find_section, outline_of
from agent_core.documents.readers.places import stretch
from agent_core.features.library.table_tool import HOW_TO_QUERY, query_library_tool, table_descriptions
from agent_core.features.library.view import LibraryView, reporting_errors
from agent_core.models.profile import CHARS_PER_TOKEN
from agent_core.models.token_estimates import tokens_in
from agent_core.offload import threaded
from agent_core.retrieval import Extract, Library, LibraryError, Scope
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.supplements import Addition, additions_to, merged
from agent_core.text.passages import best_passages, fold, relevance, shorten
from agent_core.tools.context import Context
from agent_core.tools.decorator import Tool, tool
from agent_core.tools.reading import left_out
from agent_core.tools.result import ToolError, ToolResult, heading_size

NOTHING = "The library has nothing on that. Say so."
_CAUTION = "If these answer it, cite their [number]. If not, say that the library does not."
_DATES = "Where they disagree about the same thing, the later date is likelier to hold."
_OVERRIDES = "Where a correction overrides a page, give the correction and not what the page says."
_MOST_HITS, _MOST_FROM_ONE = 6, 3
_LEAST_ROOM = 400  # for a hit, in characters
_HINT_TOKENS = 25
_LISTING_CHARS = 700  # of the description, which a provider may cap at 1,024
_EXAMPLES = (
    "How many days of leave do we get?", 'search_library("days of leave")',
    "how do I change the port of Quillby?", 'search_library("change the port")',
)  # fmt: skip


async def library_tools(library: Library, readers: Readers, *, with_sql: bool = True) -> list[Tool]:
    """Return the tools, or an empty list if the readers may use no collection. SQL comes only with a spreadsheet.

    With no collection they still get the search, if a supplement such as the team's answers has something for them.
    If the library is down the tools are still returned, so that they can say so when they are used.
    """
    try:
        listing = await library.listing()
    except LibraryError:
        return _LibraryTools(library, readers, with_sql=False).tools("")
    if not (scope := await listing.scope(readers)):
        has_others = any([await supplement.has_any(readers) for supplement in library.supplements()])
        return _LibraryTools(library, readers, with_sql=False).tools("")[:1] if has_others else []
    with_sql = with_sql and not listing.with_tables.isdisjoint(scope.collections)
    return _LibraryTools(library, readers, with_sql=with_sql).tools(_describe_collections(listing, scope))


def _describe_collections(listing: Listing, scope: Scope) -> str:
    """List the collections for the model, each with its description or else some of its titles.

    Titles are left out for a collection in which any document is hidden from the readers.
    """
    collections = [each for each in listing.collections if each.name in scope.collections]
    partly_hidden = {*scope.by_source, *(name for name, _ in scope.hidden)}
    share, parts = max(_LISTING_CHARS // len(collections), 30), []
    for each in collections:
        about = each.about or ("" if each.name in partly_hidden else each.titles)
        parts.append(f"{each.name} ({shorten(about, share)})" if about else each.name)
    return shorten(", ".join(parts), 800)


class _LibraryTools:
    def __init__(self, library: Library, readers: Readers, *, with_sql: bool) -> None:
        self._library, self._readers, self._with_sql = library, readers, with_sql

    def tools(self, held: str) -> list[Tool]:
        search = tool(status="Searching the library for {query}", local=True, privacy="derived", examples=_EXAMPLES)(
            self.search_library
        )
        if held:
            description = f"{search.spec.description} It holds: {held}."
            search.spec = replace(search.spec, description=description, private_text=held)
        read = tool(status="Reading {document}", local=True, privacy="derived")(self.read_library)
        return [search, read, *([query_library_tool(self._library, self._readers)] if self._with_sql else [])]

    async def search_library(self, query: str, context: Context) -> ToolResult:
        """Search the team's own documents. Use it before any other tool for questions about the team, its products and how it works."""  # noqa: E501
        with reporting_errors(context):
            view = await LibraryView.of(self._library, self._readers)
            found = await self._library.search(query, view.scope, 30) if view.scope else []
            fitting = max(1, (context.budget - len(_CAUTION) - 1) // _LEAST_ROOM)
            hits = _diversify(found)[: min(_MOST_HITS, fitting)]
            additions = await additions_to(hits, query, self._library.supplements(), self._readers)
            chosen = merged(hits, additions)[: max(fitting, 2)]
            hits = [hit for hit in hits if hit in chosen]
            tables = await table_descriptions(view, hits, context.budget // 3) if self._with_sql else []
        if not chosen:
            return ToolResult(NOTHING)
        remarks = {
            _OVERRIDES: any(isinstance(each, Addition) and each.overrides for each in chosen),
            _DATES: len({each.date for each in chosen} - {""}) > 1,
            HOW_TO_QUERY: bool(tables),
        }
        advice = " ".join([_CAUTION, *(remark for remark, applies in remarks.items() if applies)])
        room = context.budget - len(advice) - 1 - sum(heading_size(each.title) + len(each.text) for each in tables)
        sources = [each.source if isinstance(each, Addition) else view.source(each) for each in chosen]
        passages = await _trim_to_fit(sources, f"{query} {context.question}", room)
        return ToolResult(advice, (*passages, *tables))

    async def read_library(self, document: str, context: Context, place: str = "", start: int = 0) -> ToolResult:
        """Read a library document, named as in a result's parentheses: all of it if it fits, or around `place`.
        `place` may also be a section or a range such as "pages 3-7". Give `start` only as a result tells you to."""
        with reporting_errors(context):
            view = await LibraryView.of(self._library, self._readers)
            extracts = await self._library.document(*await view.find(document))
        if not 0 <= start <= len(extracts) or not extracts:
            raise ToolError(f"That document has passages 1 to {len(extracts)}.")
        async with context.reading.lock:
            room = context.reading.room()
            result, shown = await _read(view, extracts, document, place, start, room, context)
            context.reading.spend(tokens_in(result.render()))
        # Nobody expects all of a document to be read for the sake of one place in it.
        tell = context.reading.at_once > 0 and not place
        key, title = f"{extracts[0].collection}/{extracts[0].document}", shorten(extracts[0].title, 100)
        context.reading.record(key, title, shown, len(extracts), context.notes, tell=tell)
        read = [extracts[at] for at in shown]
        if corrections := await additions_to(read, "", self._library.supplements(), self._readers):
            sources = (*result.sources, *(each.source for each in corrections))
            return replace(result, sources=sources, text=f"{result.text}\n{_OVERRIDES}")
        return result


def _diversify(found: Sequence[Extract]) -> list[Extract]:
    """The hits without duplicates, and with a document's fourth and later passages moved to the end."""
    counts = Counter[tuple[str, str]]()
    early: dict[str, Extract] = {}
    for extract in found:
        counts[extract.collection, extract.document] += 1
        if counts[extract.collection, extract.document] <= _MOST_FROM_ONE:
            early.setdefault(extract.text, extract)
    return [*(early | {extract.text: extract for extract in found if extract.text not in early}).values()]


@threaded(2)
def _trim_to_fit(sources: Sequence[Source], question: str, room: int) -> tuple[Source, ...]:
    """Cut each source to its passages that best match the question.

    Higher-ranked sources get more room, and room that one does not use goes to those after it.
    """
    room -= sum(heading_size(source.title) for source in sources)
    fitted = []
    for later, source in zip(reversed(range(len(sources))), sources, strict=True):
        share = room * 2 // (2 + later)
        context = source.context and shorten(source.context, max(share // 2, share - len(source.text) - 1))
        text = best_passages(source.text, question, share - len(context) - bool(context))
        fitted.append(replace(source, text=text, context=context))
        room -= len(fitted[-1].text_with_context)
    return tuple(fitted)


@threaded(2)
def _read(
    view: LibraryView, extracts: Sequence[Extract], typed: str, place: str, start: int, room: int, context: Context
) -> tuple[ToolResult, range]:
    """Return what to show of a document, and the indexes of those passages. `room` tokens may be read in order."""
    passages = [Passage(each.text, each.place) for each in extracts]
    usual, section = context.budget // CHARS_PER_TOKEN - _HINT_TOKENS, find_section(passages, place) if place else []
    source = cache(lambda at: view.source(extracts[at]))

    def size(at: int) -> int:
        return tokens_in(f"[999] {source(at).title}: {source(at).text} <{source(at).url}>\n") + 1

    def fitting(first: int, end: int) -> range:
        totals = accumulate(map(size, range(first, end)))
        return range(first, first + max(sum(1 for _ in takewhile(lambda total: total <= max(room, usual), totals)), 1))

    outline = ""
    if start:
        shown = fitting(start - 1, len(extracts))
    elif room and section and sum(map(size, section[:100])) > usual:
        shown = fitting(section[0], section[-1] + 1)
    elif place or len(shown := fitting(0, len(extracts))) < len(extracts):
        centre = _best_passage_at(extracts, section, place or typed, context.question)
        shown = _window(size, len(extracts), centre, usual)
        outline = outline_of(passages, usual // 4) if context.reading.at_once and not place else ""
    hints = [f"Passages {shown.start + 1} to {shown.stop} of {len(extracts)}."]
    gaps = {}
    if shown.stop < len(extracts):
        hints.append(f"For more, use start={shown.stop + 1}.")
        gaps[len(shown)] = left_out(stretch(passages, shown.stop, len(extracts)))
    if shown.start:
        hints.append(f"For earlier ones, use start={max(1, shown.start - len(shown) + 1)}.")
        gaps[0] = left_out(stretch(passages, 0, shown.start))
    text = " ".join(hints) + (outline and f"\nIts outline, for `place`:\n{outline}")
    if not context.reading.at_once:  # a small model gets no more than it needs
        return ToolResult(text, tuple(map(source, shown))), shown
    return ToolResult(text, tuple(map(source, shown)), gaps=gaps, is_measured=True), shown


def _best_passage_at(passages: Sequence[Extract], section: list[int], place: str, question: str) -> int:
    """Return the index of the passage that best matches the question, among those at `place` if there are any."""
    wanted = fold(place).strip()
    places = [fold(passage.place) for passage in passages]
    there = [n for n, each in enumerate(places) if each == wanted or each.endswith(f" > {wanted}")]
    there = there or [n for n, each in enumerate(places) if f"{each.rpartition(' > ')[2]} (" in wanted and each]
    there = there or section or [*range(len(passages))]
    scores = relevance([f"{passages[n].place} {passages[n].text}" for n in there], question or place)
    return there[scores.index(max(scores))]


def _window(size: Callable[[int], int], count: int, centre: int, room: int) -> range:
    """Return the run of passages around `centre` that fits in `room`. It always includes the next one."""
    first, last = centre, min(centre + 2, count)
    room -= sum(map(size, range(first, last)))
    while True:
        if first and size(first - 1) <= room and (centre - first < last - centre - 1 or last == count):
            first, room = first - 1, room - size(first - 1)
        elif last < count and size(last) <= room:
            last, room = last + 1, room - size(last)
        else:
            return range(first, last)
