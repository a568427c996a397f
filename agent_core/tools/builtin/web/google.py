"""Searches Google through SerpApi, and turns its results into sources."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote_plus

from agent_core.conversation import Source
from agent_core.offload import threaded
from agent_core.text.passages import shorten
from agent_core.tools.builtin.web.result_links import unwrap_link
from agent_core.tools.http import ServiceError, reading, refusal, unreachable

_SERVICE = "SerpApi"
_SECONDS = 20
_ANSWER_FIELDS = ("answer", "result", "snippet", "description")
_IGNORED_FIELDS = re.compile(
    r"(?:^|_)(?:links?|url|images?|thumbnails?|icon|favicon|logo|kgmid|stick|token|id|position|highlighted|audio)(?:_|$)"
    r"|^(?:source|about_|refinements|formatted|people_also|related|see_results|hourly|chart|entity_type|tabs)|_forecast$"
)


@threaded(16)
def search(query: str, key: str, url: str) -> list[Source]:
    from serpapi import SerpApiClient

    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it logs each URL, which includes the API key
    client = SerpApiClient({"q": query, "api_key": key, "output": "json"}, engine="google", timeout=_SECONDS)
    client.BACKEND = url
    try:
        response = client.get_response()
    except OSError as error:
        raise unreachable(_SERVICE, slow="Timeout" in type(error).__name__) from None
    if response.status_code == 429:
        fix = "The plan's hourly or monthly searches are used up: wait, raise the plan, or unset SERPAPI_API_KEY."
        raise ServiceError(str(refusal(_SERVICE, 429)), 429, fix)
    if response.status_code != 200:
        raise refusal(_SERVICE, response.status_code, "SERPAPI_API_KEY")
    with reading(_SERVICE):
        return read(response.json(), query)


def read(reply: Any, query: str) -> list[Source]:
    """The answer box, the knowledge graph, news and organic results, with one source for each address."""
    merged: dict[str, Source] = {}
    for source in _sources(reply, f"https://www.google.com/search?q={quote_plus(query)}"):
        if earlier := merged.get(source.url):
            source = replace(earlier, text=f"{earlier.text}\n{source.text}".strip())
        merged[source.url] = source
    # SerpApi reports an empty result as an error too, though the search succeeded.
    succeeded = reply.get("search_metadata", {}).get("status") == "Success"
    if not merged and not succeeded and "returned any results" not in reply["error"]:
        raise ServiceError("SerpApi could not run the search. Use another tool, or say so.")
    return list(merged.values())


def _sources(reply: Any, results_page: str) -> Iterator[Source]:
    for name in ("answer_box", "answer_box_list", "sports_results", "knowledge_graph"):
        boxes = reply.get(name) or []
        for box in boxes if isinstance(boxes, list) else [boxes]:
            if text := _box(box, with_type=name == "knowledge_graph"):
                origin = box.get("source")
                link = box.get("link") or (origin.get("link") if isinstance(origin, dict) else "")
                yield Source(_title(box) or "Google's answer", unwrap_link(link or "") or results_page, text)
    news = [story for item in _listed(reply.get("top_stories")) for story in item.get("stories") or [item]]
    news += _listed(reply.get("news_results"))
    organic = reply.get("organic_results") or []
    for result in [*organic[:1], *news[:3], *organic[1:]]:
        if url := unwrap_link(result.get("link") or ""):
            dateline = ", ".join(_flat(result.get(field)) for field in ("source", "date") if result.get(field))
            dateline = dateline if result in news else _flat(result.get("date"))
            text = " ".join(filter(None, (dateline and f"({dateline})", _flat(result.get("snippet")))))
            yield Source(_title(result) or url, url, text)


def _listed(news: Any) -> list[Any]:
    """Flatten news results, which come either as a list or as lists under headings."""
    if isinstance(news, dict):
        return [story for stories in news.values() if isinstance(stories, list) for story in stories]
    return list(news or ())


def _title(result: Any) -> str:
    return shorten(_flat(result.get("title")), 100)


def _box(box: dict[str, Any], *, with_type: bool) -> str:
    """Read an answer box as a list of facts, the answer first. This suits any kind of box, since new kinds appear."""
    left_out = ("title", *_ANSWER_FIELDS) if with_type else ("title", "type", *_ANSWER_FIELDS)
    facts = _facts({name: value for name, value in box.items() if name not in left_out})
    return "\n".join(filter(None, [*(_flat(box.get(name)) for name in _ANSWER_FIELDS), *facts]))


def _facts(fields: dict[str, Any], depth: int = 0) -> list[str]:
    texts = {name: _flat(value, depth) for name, value in fields.items() if not _IGNORED_FIELDS.search(name)}
    return [shorten(f"{name.replace('_', ' ')}: {text}", 400) for name, text in texts.items() if text]


def _flat(value: Any, depth: int = 0) -> str:
    if value is None or isinstance(value, bool) or depth > 4:
        return ""
    if isinstance(value, dict):
        return ", ".join(_facts(value, depth + 1))
    if isinstance(value, list):
        return (", " if depth else "; ").join(filter(None, (_flat(item, depth + 1) for item in value[:10])))
    text = " ".join(str(value).split())
    return "" if text.startswith(("data:", "https://serpapi.com", "https://www.google.")) else text
