"""Runs one Wikipedia search in at most two requests.

Wikimedia allows only about ten requests a minute from a client that gives no contact address.
"""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from typing import TypeVar

from agent_core.text.passages import terms
from agent_core.tools.builtin.wikipedia.api import CUT, Edition, Hits
from agent_core.tools.builtin.wikipedia.article import Article
from agent_core.tools.builtin.wikipedia.ranking import names_to_follow, rank_hits, rank_related
from agent_core.tools.context import Context
from agent_core.tools.result import ToolError

T = TypeVar("T")

_SECOND_REQUEST_SECONDS = 8


async def find(edition: Edition, query: str, context: Context) -> Hits:
    """Return the articles to show, best first.

    The first request fetches the hits' openings. The second is used for one of three things: another spelling, the
    whole of the best hit, or the openings of the articles that the best hit names.
    """
    hits = await edition.search(query)
    respelled = not hits.articles and bool(hits.suggestion)
    if respelled:
        hits = await edition.search(query := hits.suggestion)
    if not hits.articles:
        return hits
    best, *others = await rank_hits(hits.articles, query, context.question)
    followed: list[Article] = []
    if not respelled:
        may_follow = context.needs_guidance and not _answer_is_below_opening(best, hits, query, context.question)
        if may_follow and (names := await names_to_follow(best, context.question)):
            followed = await _optional(edition.openings(names)) or []
        else:
            whole = await _optional(edition.article(best.title))
            best = whole or best
    return replace(hits, articles=(best, *await rank_related(best, others, followed, f"{query} {context.question}")))


def _answer_is_below_opening(best: Article, hits: Hits, query: str, question: str) -> bool:
    """Whether the answer seems to lie in the best hit, below its opening."""
    title, opening = terms(best.title), terms(best.sections[0].text)
    if best.meanings or best.sections[0].text.endswith(CUT):
        return True
    if sought := terms(query) - title:
        return best.title in hits.complete and not sought <= opening
    return not (terms(question) - title) & opening


async def _optional(request: Awaitable[T]) -> T | None:
    """Await the second request, or return None if it fails or is slow. The openings are worth showing without it."""
    try:
        async with asyncio.timeout(_SECOND_REQUEST_SECONDS):
            return await request
    except (ToolError, TimeoutError):
        return None
