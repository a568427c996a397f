"""The `wikipedia_search` and `wikipedia_read` tools."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from agent_core.conversation import Source
from agent_core.text.passages import fold, shorten
from agent_core.tools.builtin.wikipedia.api import Edition
from agent_core.tools.builtin.wikipedia.article import Article
from agent_core.tools.builtin.wikipedia.ranking import other_side
from agent_core.tools.builtin.wikipedia.search import find
from agent_core.tools.builtin.wikipedia.snippets import outline, snippets
from agent_core.tools.context import Context
from agent_core.tools.decorator import tool
from agent_core.tools.pagination import paged
from agent_core.tools.result import ToolError, ToolResult

_ADDRESS = re.compile(r"https?://(?:(?P<language>[\w-]+)\.(?:m\.)?wikipedia\.org|\S+?)/wiki/(?P<title>\S+)")
_LEAD = ("", "lead", "intro", "introduction", "summary", "infobox", "overview")


@tool(status="Searching Wikipedia for {query}", privacy="public")
async def wikipedia_search(query: str, context: Context, language: str = "en") -> ToolResult:
    """Find facts about a person, place, work or thing. Search for one name or subject at a time."""
    if not (query := " ".join(query.split())):
        raise ToolError("Give some words to search for.")
    hits = await find(Edition(language, context), query, context)
    if not (articles := hits.articles):
        return ToolResult("No results. Search for one name alone, in another spelling, or with another tool.")
    advice = "" if hits.complete else "No article holds every word, so these are the nearest. Try one name alone."
    if context.needs_guidance:  # more hits are likelier to mislead a small model than to help it
        articles, advice = articles[:3], _next_step(articles[:2], query, context)
    return ToolResult(advice, await snippets(articles, query, context.question, context.budget - len(advice)))


def _next_step(best: Sequence[Article], query: str, context: Context) -> str:
    """Tell the model to look up the other side of a comparison, which a small model would otherwise make up."""
    seen = " ".join([query, *(article.title for article in best), *map(unquote, context.known_urls)])
    name = shorten(other_side(context.question[:1_000], seen), 60)
    return name and f"Not looked up yet: {name}. Search for that next."


@tool(status="Reading {title} on Wikipedia", privacy="public")
async def wikipedia_read(
    title: str, context: Context, section: str = "", language: str = "en", page: int = 1
) -> ToolResult:
    """Read a Wikipedia article's opening and infobox, or one of the sections that a search listed."""
    if address := _ADDRESS.fullmatch(title.strip(" <>")):
        title, language = unquote(address["title"]), address["language"] or language
    title, _, anchor = " ".join(title.replace("_", " ").split()).partition("#")
    article = await _find(Edition(language, context), title)
    if article.meanings:
        return ToolResult(f"“{article.title}” has several meanings. Read one of: {'; '.join(article.meanings)}")
    index = _index(article, section or anchor or article.redirected_to)
    if index is None and (section or anchor):
        titles = outline(article, section, context.budget // 2) or "It has no sections"
        raise ToolError(f"“{article.title}” has no such section. Leave it out to read the opening. {titles}")
    if not index:
        lead = Source(article.title, article.url, article.text_of(0) or "(It has no opening text.)")
        return await paged(lead, page, context, outline(article, context.question, context.budget // 5))
    heading = article.sections[index].title
    url = f"{article.url}#{quote(heading.replace(' ', '_'))}"
    return await paged(Source(f"{article.title} § {heading}", url, article.text_of(index)), page, context)


async def _find(edition: Edition, title: str) -> Article:
    if not title:
        raise ToolError("Give the title of an article.")
    if article := await edition.article(title):
        return article
    hits = await edition.search(title)
    if not hits.articles and hits.suggestion:
        hits = await edition.search(hits.suggestion)
    near = [hit.title for hit in hits.articles[:4]]
    for candidate in near:
        if _plain(candidate) == _plain(title) and (article := await edition.article(candidate)):
            return article
    advice = f"Read one of: {'; '.join(near)}" if near else "Search for it in other words."
    raise ToolError(f"Wikipedia has no article with that title. {advice}")


def _index(article: Article, section: str) -> int | None:
    """Return the index of the section with that title, or else of the first whose title contains it.

    If several match, the highest-level section wins.
    """
    wanted = _plain(section)
    titles = sorted((section.level, index, _plain(section.title)) for index, section in enumerate(article.sections))
    exact = (index for _, index, title in titles if title == wanted)
    partial = (index for _, index, title in titles if f" {wanted}" in f" {title}")
    return next(exact, 0 if wanted in _LEAD else next(partial, None))


def _plain(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|\+", fold(title).replace("&", " and ")))
