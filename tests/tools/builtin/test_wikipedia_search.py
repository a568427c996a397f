"""What a search spends its two requests on, and how it leads a small model to a second step."""

import random
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from agent_core.settings import Settings
from agent_core.tools import Cache, Context, Http
from agent_core.tools.builtin.wikipedia import wikipedia_read, wikipedia_search
from tests.standins.wikipedia import ARTICLES, wikipedia

SMALL, LARGE = 1_200, 6_000
BOOKS = [
    {"title": "Salt Year", "text": 'Salt Year is a novel by Ines Varga. It followed "Low Tide|Ebb" and Mercury.'},
    {"title": "Ines Varga", "text": "Ines Varga (born 1931) is a Hungarian poet.\n== Life ==\nShe lives in Pécs."},
    {"title": "Salt", "text": "Salt is a mineral. Tonnes of it are mined each year."},
    {"title": "Dry Month", "text": "Dry Month is a film of 1980."},
]


@asynccontextmanager
async def searching(question="", budget=SMALL, **settings):
    async with wikipedia([*ARTICLES, *BOOKS]) as service:
        settings = Settings(wikipedia_url=service.url, **settings)
        async with Http(settings) as http:
            context = Context(settings, http, Cache(), question, budget=budget, needs_guidance=budget == SMALL)
            yield (lambda query: wikipedia_search.run({"query": query}, context)), service, context


async def test_a_small_model_is_given_the_article_that_the_best_hit_names():
    async with searching("When was the author of Salt Year born?") as (search, service, _):
        novel, author, *rest = (await search("Salt Year author")).sources
    assert (novel.title, author.title) == ("Salt Year", "Ines Varga")
    assert "born 1931" in author.text
    assert "Mercury" not in [source.title for source in rest]  # it has several meanings
    assert service.requests[1]["titles"].split("|") == ["Ines Varga", "Low Tide", "Ebb", "Mercury"]


@pytest.mark.parametrize(
    ("query", "budget"), [("Harrowmere Lighthouse lens", SMALL), ("Harrowmere Lighthouse glass", LARGE)]
)
async def test_the_best_hit_is_read_whole_if_the_words_are_further_down_or_there_is_room(query, budget):
    async with searching("What does the lens weigh?", budget) as (search, _, _):
        assert "3,420 kg" in (await search(query)).sources[0].text


async def test_the_other_side_of_a_comparison_is_named_until_it_has_been_seen():
    async with searching("Which came first, Salt Year or Dry Month?") as (search, _, context):
        first = await search("Salt Year")
        context.known_urls.update(source.url for source in first.sources)
        second = await search("Dry Month")
    assert (first.text, second.text) == ("Not looked up yet: Dry Month. Search for that next.", "")


@pytest.mark.parametrize("budget", [SMALL, LARGE])
async def test_no_search_makes_over_two_requests_or_sends_the_question(budget):
    chance = random.Random(2)
    words = ["Salt", "Year", "Mercury", "Nvidia", "zzyzx", "the", "OR", '"', "a|b", "巴黎", "x" * 150, "lens"]
    async with searching("Is Project Kestrel or Salt Year older?", budget) as (search, service, _):
        for _ in range(40):
            service.requests.clear()
            result = await search(" ".join(chance.choices(words, k=chance.randint(1, 14))))
            assert not result.failed, result.text
            assert len(result.render()) <= budget
            assert len(service.requests) <= 2
            assert "Kestrel" not in str(service.requests)


async def test_a_respelled_search_makes_no_third_request(world, context):
    world.reply("wikipedia", {"query": {"search": [], "searchinfo": {"suggestion": "london"}}}, to="lundun")
    assert "River Thames" in (await wikipedia_search.run({"query": "lundun"}, context)).render()
    assert len(world.asked("wikipedia")) == 2


@pytest.mark.parametrize(("contact", "answered"), [(None, 5), ("ops@example.com", 6)])
async def test_wikimedias_allowance_lasts_five_searches_without_a_contact(contact, answered):
    async with searching(budget=LARGE, contact=contact) as (search, service, _):
        service.anonymous_limit = 10
        results = [await search(article["title"]) for article in ARTICLES[:6]]
    assert sum(not result.failed for result in results) == answered


@pytest.mark.parametrize("address", ["{}/wiki/Brad_Pitt#Career", "<https://en.wikipedia.org/wiki/Brad%20Pitt#Career>"])
async def test_a_hit_can_be_read_by_its_address(context, address):
    result = await wikipedia_read.run({"title": address.format(context.settings.wikipedia_url)}, context)
    assert result.sources[0].title == "Brad Pitt § Career"


@pytest.mark.parametrize(("query", "told"), [("Brad Pitt zzyzx", True), ("Brad Pitt Missouri", False)])
async def test_hits_that_lack_a_word_are_called_the_nearest(context, query, told):
    assert ("the nearest" in (await wikipedia_search.run({"query": query}, context)).text) == told


async def test_a_best_hit_that_came_with_no_opening_is_read_whole(world, context):
    world.reply("wikipedia", {"query": {"search": [{"title": "London", "snippet": "capital of England"}]}}, to="list=")
    result = await wikipedia_search.run(
        {"query": "London capital"}, replace(context, budget=SMALL, needs_guidance=True)
    )
    assert "River Thames" in result.render()
