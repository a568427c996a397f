"""A client for MediaWiki's action API.

It follows Wikimedia's rules: a named user agent, at most three requests at once, and a cache.
"""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any
from urllib.parse import quote

from agent_core.offload import threaded
from agent_core.text.passages import shorten, terms
from agent_core.tools.builtin.wikipedia.article import Article, Section, parse, tidy
from agent_core.tools.context import Context
from agent_core.tools.http import ServiceError, reading
from agent_core.tools.result import ToolError

_SERVICE = "Wikipedia"
_SECONDS = 3_600
_COMPLETE_HITS = 4
_MOST_OPENINGS = 20  # the service's own limit
_OPENINGS = MappingProxyType(
    {"action": "query", "prop": "extracts|pageprops", "exintro": "1", "explaintext": "1", "ppprop": "disambiguation"}
)
CUT = "…"  # ends a snippet that stands in for an opening
_UNREAD = ("several things, which reading it lists",)
_QUERY_CHARS = 300  # the service's own limit
_LANGUAGE = re.compile(r"simple|[a-z]{2,3}|(?:zh|be|bat|cbk|fiu|map|nds|roa)(?:-[a-z]{1,9}){1,2}")


@dataclass(frozen=True, slots=True)
class Hits:
    articles: tuple[Article, ...]  # from the service, each has only its opening, or else a snippet
    complete: frozenset[str]  # the titles of those that hold every word
    suggestion: str  # another spelling


class Edition:
    """Wikipedia in one language."""

    def __init__(self, language: str, context: Context) -> None:
        language = language.strip().lower().replace("_", "-") or "en"
        language = re.sub(r"^([a-z]{2})-(?:[a-z]{2}|han[st])$", r"\1", language)  # pt-BR
        if not _LANGUAGE.fullmatch(language):
            raise ToolError("language must be the code of a Wikipedia edition, such as en, de or ja.")
        self._site = context.settings.wikipedia_url.replace("{language}", language)
        self._context = context

    def url(self, title: str) -> str:
        return f"{self._site}/wiki/{quote(title.replace(' ', '_'), safe=':,/')}"

    async def search(self, query: str) -> Hits:
        """Run two searches in one request: Wikipedia's own, which needs every word, and one that needs any word."""
        words = [word for word in re.findall(r"[^\W_]+", query.lower()) if terms(word)]  # NOT is an operator
        loose = " OR ".join(shorten(" ".join(words[:12]), _QUERY_CHARS - 11 * len(" OR")).rstrip("…").split())

        async def fetch() -> Hits:
            reply = await self._ask(
                **_OPENINGS,
                list="search",
                srsearch=query[:_QUERY_CHARS],
                srlimit=_COMPLETE_HITS,
                srinfo="suggestion",
                generator="search",
                gsrsearch=loose or query[:_QUERY_CHARS],
                gsrlimit=_MOST_OPENINGS,
            )
            with reading(_SERVICE):
                found = reply["query"]
                snippets = {hit["title"]: _untagged(hit.get("snippet", "")) for hit in found["search"][:_COMPLETE_HITS]}
                articles = {title: self._stub(title, f"{snippet}{CUT}") for title, snippet in snippets.items()}
                articles |= {article.title: article for article in self._opened(found)}
                suggestion = found.get("searchinfo", {}).get("suggestion", "")
                return Hits(tuple(articles.values()), frozenset(snippets), suggestion)

        return await self._context.cache.get((self._site, "search", query), _SECONDS, fetch)

    async def openings(self, titles: Sequence[str]) -> list[Article]:
        """Fetch the openings of the first twenty titles, leaving out missing pages and disambiguation pages."""
        joined = "|".join(titles[:_MOST_OPENINGS])

        async def fetch() -> list[Article]:
            reply = await self._ask(**_OPENINGS, titles=joined, redirects=1)
            with reading(_SERVICE):
                return [article for article in self._opened(reply["query"]) if not article.meanings]

        return await self._context.cache.get((self._site, "openings", joined), _SECONDS, fetch)

    def _opened(self, found: Any) -> Iterator[Article]:
        """Yield articles by search rank. The API orders pages by id, and gives no extract for a missing page."""
        for page in sorted(found.get("pages", ()), key=lambda page: page.get("index", 0)):
            if text := tidy(page.get("extract", "")):
                ambiguous = "disambiguation" in page.get("pageprops", {})
                yield replace(self._stub(page["title"], text), meanings=_UNREAD if ambiguous else ())

    def _stub(self, title: str, text: str) -> Article:
        return Article(title, self.url(title), (Section("", 1, text),))

    async def article(self, title: str) -> Article | None:
        async def fetch() -> Article | None:
            reply = await self._ask(
                action="parse", page=title, redirects=1, prop="text|properties", disableeditsection=1
            )
            return await _read(reply, self) if reply else None

        return await self._context.cache.get((self._site, "article", title), _SECONDS, fetch)

    async def _ask(self, **params: str | int) -> Any:
        """The reply, or None if the page does not exist."""
        params |= {"format": "json", "formatversion": 2}
        reply = await self._context.http.json(_SERVICE, f"{self._site}/w/api.php", params, at_once=3)
        with reading(_SERVICE):
            if "error" not in reply:
                return reply or reply["parse"]
            if (code := reply["error"]["code"]) in ("missingtitle", "invalidtitle", "pagecannotexist"):
                return None
        raise ServiceError(f"Wikipedia refused the request ({code}). Try other words, or another tool.")


def _untagged(snippet: str) -> str:
    return html.unescape(re.sub(r"<[^<>]*>", "", snippet))


@threaded(1)
def _read(reply: Any, edition: Edition) -> Article:
    with reading(_SERVICE):
        page = reply["parse"]
        text, properties = page["text"], page.get("properties", {})
        if isinstance(text, dict):  # the first version of the format
            text, properties = text["*"], [entry["name"] for entry in properties]
        sections, links = parse(text)
        section = next((hop.get("tofragment", "") for hop in page.get("redirects", ())), "")
        meanings = links if "disambiguation" in properties else ()
        return Article(page["title"], edition.url(page["title"]), sections, meanings, section)
