"""The `wikipedia_search` and `wikipedia_read` tools, and the parsing of articles."""

import asyncio
import json
import random
from dataclasses import replace

import pytest

from agent_core.tools.builtin.wikipedia import wikipedia_read, wikipedia_search
from agent_core.tools.builtin.wikipedia.article import parse

LIGHTHOUSE = "Harrowmere Lighthouse"


async def search(context, query, **more):
    return await wikipedia_search.run({"query": query, **more}, context)


async def read(context, title, **more):
    return await wikipedia_read.run({"title": title, **more}, context)


async def test_a_hit_has_a_snippet_section_titles_and_a_link(context):
    (hit,) = (await search(context, "Brad Pitt")).sources
    assert hit.text.startswith("William Bradley Pitt (born December 18, 1963) is an American actor and film producer. ")
    assert hit.text.endswith("Sections: Early life; Career")
    assert hit.url == f"{context.settings.wikipedia_url}/wiki/Brad_Pitt"


async def test_a_small_budget_goes_to_the_sentence_that_answers(context):
    result = await search(replace(context, question="How much does its lens weigh?", budget=200), LIGHTHOUSE)
    assert "(Lens) The lens weighs 3,420 kg and floats on a bath of mercury." in result.render()


async def test_no_budget_breaks_a_sentence_or_loses_the_best_hit(context):
    for budget in random.Random(4).sample(range(180, 900), 25):
        result = await search(replace(context, budget=budget), "Nvidia")
        assert len(result.render()) <= budget
        assert result.sources[0].title == "Nvidia"
        assert all(source.text.partition(" Sections:")[0].endswith((".", ";")) for source in result.sources)


async def test_a_query_with_a_stray_word_still_finds_its_subject(context):
    assert (await search(context, "Brad Pitt birthday")).sources[0].title == "Brad Pitt"


async def test_a_misspelling_is_searched_as_suggested(world, context):
    world.reply("wikipedia", {"query": {"search": [], "searchinfo": {"suggestion": "london"}}}, to="lundun")
    assert (await search(context, "lundun")).sources[0].title == "London"


async def test_nothing_found_is_no_failure(context):
    result = await search(context, "zzyzx")
    assert result.text.startswith("No results.")
    assert not result.failed


async def test_a_hit_whose_article_fails_keeps_the_services_snippet(world, context):
    world.reply("wikipedia", "", 503, to="action=parse")
    assert "London is the capital of England" in (await search(context, "London")).sources[0].text


async def test_searches_and_reads_share_their_requests(world, context):
    await asyncio.gather(*(search(context, "Brad Pitt") for _ in range(5)))
    await read(context, "Brad Pitt", section="Career")
    assert len(world.asked("wikipedia")) == 2


async def test_the_lead_comes_with_its_infobox_and_the_section_titles(context):
    assert (await read(context, LIGHTHOUSE)).render().splitlines()[1:] == [
        "Height: 41 m",
        "First lit: 1871",
        "Sections: Construction; Keepers; List of keepers; Lens",
    ]


@pytest.mark.parametrize(
    "asked", [{"section": " KEEPERS "}, {"section": "keeper"}, {"title": "Harrowmere_Lighthouse#Keepers"}]
)
async def test_a_section_comes_with_its_subsections_and_tables(context, asked):
    (source,) = (await read(context, **{"title": LIGHTHOUSE, **asked})).sources
    assert source.text.splitlines() == [
        "The last keeper was Ottilie Brandvold, who left in 1987.",
        "### List of keepers",
        "Name | From",
        "Ansel Rooke | 1871",
    ]
    assert source.url.endswith("/Harrowmere_Lighthouse#Keepers")


@pytest.mark.parametrize("title", ["William Bradley Pitt", "brad pitt"])
async def test_redirects_and_letter_case_lead_to_the_article(context, title):
    assert (await read(context, title)).sources[0].title == "Brad Pitt"


@pytest.mark.parametrize(
    ("asked", "move"),
    [
        ({"title": "Mercury"}, "Read one of: Mercury (planet); Mercury (element)"),
        ({"title": "Harrowmere"}, f"Read one of: {LIGHTHOUSE}"),
        ({"title": "Zzyzx"}, "Search for it"),
        ({"title": "London", "section": "Sport"}, "Sections: Climate"),
        ({"title": "London", "page": 2}, "The pages are 1 to 1"),
    ],
)
async def test_a_dead_end_gives_the_next_move(context, asked, move):
    assert move in (await read(context, **asked)).text


@pytest.mark.parametrize("language", ["de", " DE ", "de-AT"])
async def test_any_edition_can_be_searched(world, configured, language):
    context = configured(wikipedia_url=world.settings["wikipedia_url"] + "/{language}")
    assert (await search(context, "Schiffen", language=language)).sources[0].url.endswith("/de/wiki/Leuchtturm")


@pytest.mark.parametrize("language", ["localhost/", "en.x", "a@b", "en\nx", "German"])
async def test_only_an_editions_code_goes_into_the_address(world, context, language):
    assert "such as en" in (await search(context, "London", language=language)).text
    assert not world.requests


def test_html_becomes_what_a_reader_sees():
    (lead, section), _ = parse(
        """<p>It covers 5 km<sup>2</sup><sup class="reference">[1]</sup><span style="display: none">x</span>
        <span class="noprint ForceAgeToShow">(age 63)</span>.</p><section><h2><i>A</i> == b</h2><table>
        <tr><th>Year</th><th colspan="2">Work</th></tr><tr><td rowspan="2">1999</td><td>One</td><td>a<br>b</td></tr>
        <tr><td>Two</td><td>c</td></tr></table></section><h2>References</h2><ol class="references"><li>Book</li></ol>"""
    )
    assert lead.text == "It covers 5 km^2 (age 63)."
    assert (section.title, section.text) == ("A == b", "Year | Work | Work\n1999 | One | a, b\n1999 | Two | c")


def test_spanning_cells_cannot_widen_a_table_without_end():
    (lead,), _ = parse("<table>" + '<tr><td rowspan="999" colspan="40">a</td><td>b</td></tr>' * 20)
    assert max(line.count("|") for line in lead.text.splitlines()) < 50


@pytest.mark.parametrize(
    ("name", "section", "expected"),
    [
        ("parse_v2_blue_train_infobox_tables", "", "Recorded: September 15, 1957"),
        ("parse_v2_blue_train_infobox_tables", "track listing", '2. | "Moment\'s Notice" | John Coltrane | 9:10'),
        ("parse_poa_annua_text_sections", "", "Family: Poaceae"),
        ("parse_poa_annua_text_sections", "", "Sections: Description; Etymology; Distribution and habitat"),
    ],
)
async def test_recorded_articles(world, context, recording, name, section, expected):
    world.reply("wikipedia", recording(f"wikipedia/{name}.json"))
    shown = (await read(context, "Any", section=section)).render()
    assert expected in shown
    assert not any(clutter in shown for clutter in ("[1]", "[edit]", "mw-parser", "<"))


async def test_recorded_searches(world, context, recording):
    world.reply("wikipedia", hits := recording("wikipedia/search_python.json"), to="srsearch=one")
    world.reply("wikipedia", recording("wikipedia/search_empty.json"), to="srsearch=two")
    world.reply("wikipedia", recording("wikipedia/error_http200_title_search_disabled.json"), to="srsearch=three")
    result = await search(context, "one")
    assert [source.title for source in result.sources] == [
        hit["title"] for hit in json.loads(hits)["query"]["search"][:4]
    ]
    assert "<span" not in result.render()
    assert "No results" in (await search(context, "two")).text
    assert "search-title-disabled" in (await search(context, "three")).text
