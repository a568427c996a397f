"""The `web_search` tool, with and without a SerpApi key."""

from dataclasses import replace

import pytest
from ddgs.engines import ENGINES

from agent_core.tools.builtin.web import web_search


async def ask(context, query="anything"):
    return await web_search.run({"query": query}, context)


@pytest.fixture
def keyless(monkeypatch, world, configured):
    """ddgs, with one engine, which is on loopback. Its client is native code, so no socket guard would stop it."""
    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    monkeypatch.setattr(engine, "search_url", world.settings["serpapi_url"] + "/search")
    return configured(serpapi_api_key=None)


async def test_results_come_with_their_links_and_are_cached(world, context):
    for query in ("Jensen Huang", " jensen  huang"):
        (source,) = (await ask(context, query)).sources
        assert (source.url, source.text) == (
            "https://example.com/huang",
            "Jensen Huang is the founder and CEO of Nvidia (NVDA).",
        )
    assert len(world.requests) == 1


async def test_nothing_found_and_search_down_read_differently(world, context):
    nothing = await ask(context, "zzyzx")
    world.fail(503)
    down = await ask(context)
    assert (nothing.failed, nothing.text[:11]) == (False, "No results.")
    assert (down.failed, down.text[:15]) == (True, "SerpApi is down")


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ({"type": "calculator_result", "result": "42"}, "42"),
        (
            [{"type": "finance_results", "price": 9.5, "price_movement": {"movement": "Up"}}],
            "price: 9.5\nprice movement: movement: Up",
        ),
        ({"type": "dictionary_results", "definitions": ["a tower", "a light"]}, "definitions: a tower; a light"),
        ({"type": "not_yet_invented", "tide": "high", "thumbnail": "x", "answer": "Yes"}, "Yes\ntide: high"),
    ],
)
async def test_every_kind_of_answer_box_is_read(world, context, box, expected):
    world.reply("serpapi", {"answer_box": box})
    (source,) = (await ask(context, "a b")).sources
    assert (source.text, source.url) == (expected, "https://www.google.com/search?q=a+b")


async def test_news_has_its_date_and_links_are_unwrapped(world, context):
    story = {
        "title": "Storm",
        "link": "/goto?url=https%3A%2F%2Fexample.com%2Fstorm",
        "source": "Post",
        "date": "1 hour ago",
    }
    odd = [
        {"title": "Opaque", "link": "/goto?url=CAES"},
        {"title": "Script", "link": "javascript:x"},
        {"title": "None"},
    ]
    world.reply("serpapi", {"top_stories": [{"stories": [story]}], "organic_results": odd})
    assert [(source.url, source.text) for source in (await ask(context)).sources] == [
        ("https://www.google.com/goto?url=CAES", ""),
        ("https://example.com/storm", "(Post, 1 hour ago)"),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("answer_organic_pi", "approximately 3.14"),
        ("answer_organic_unix", "1969"),
        ("answer_unit_converter", "365.0, unit: Day"),
        ("answer_weather", "temperature: 78\nunit: Fahrenheit"),
        ("knowledge_graph_coffee", "Coffee is a brewed drink"),
        ("knowledge_graph_van_gogh", "born: March 30, 1853"),
        ("organic_only", "62°F"),
        ("ai_overview_no_answer_box", "1969"),
    ],
)
async def test_recorded_results(world, context, recording, name, expected):
    world.reply("serpapi", recording(f"serpapi/{name}.json"))
    for budget in (700, 6_000):
        result = await ask(replace(context, budget=budget))
        assert expected in result.sources[0].text
        assert len(result.sources) >= 3
        assert not any(clutter in result.render() for clutter in ("serpapi.com", "base64", "{"))


async def test_keyless_search_unwraps_its_links(world, keyless):
    link = "//duckduckgo.com/l/?uddg=https%3A%2F%2Fexample.com%2Fa&amp;rut=1"
    world.reply("serpapi", f'<div class="body"><h2>Title</h2><a href="{link}">The text.</a></div>')
    (source,) = (await ask(keyless)).sources
    assert (source.title, source.url, source.text) == ("Title", "https://example.com/a", "The text.")


async def test_recorded_keyless_results(world, keyless, recording):
    world.reply("serpapi", recording("duckduckgo/html_results.html"))
    urls = [source.url for source in (await ask(keyless, "golang")).sources]
    assert "https://go.dev/" in urls
    assert not any("duckduckgo" in url for url in urls)


@pytest.mark.parametrize("status", [200, 202, 429])
async def test_keyless_search_admits_that_it_may_have_been_blocked(world, keyless, status):
    world.reply("serpapi", "<html></html>", status)
    assert "or the search was blocked" in (await ask(keyless)).text


async def test_keyless_search_that_is_down_says_so(monkeypatch, keyless, unused_tcp_port):
    monkeypatch.setattr(ENGINES["text"]["duckduckgo"], "search_url", f"http://127.0.0.1:{unused_tcp_port}/")
    assert "could not be reached" in (await ask(keyless)).text
