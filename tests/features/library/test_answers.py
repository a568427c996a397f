"""The library as a model and an asker meet it."""

import asyncio
import logging
import random
import re
from dataclasses import replace

import pytest

from agent_core.access import ACL, PUBLIC, Readers
from agent_core.features.library.tools import NOTHING, library_tools
from agent_core.features.library.view import UNREACHABLE
from agent_core.retrieval import Library
from agent_core.retrieval.auto_sync import SyncScheduler
from agent_core.retrieval.restrictions import Restrictions
from agent_core.settings import Settings, SetupError
from agent_core.tools import Cache, Context, Http
from agent_core.tools.reading import Reading
from agent_core.wiring import load_features
from tests.retrieval.handbook import SALARIES, add, found, write
from tests.standins.loopback import until
from tests.standins.model import Use
from tests.standins.redis_server import free_port

OPERATOR = Readers(is_operator=True)


def librarian(asked):
    if "search_library" in asked.tools and not asked.results:
        return Use("search_library", query=asked.question)
    found = re.search(r"\[1\] .*?\): (.*?\.)", "".join(asked.results), re.DOTALL)
    return f"{found[1]} [1]" if found else "I do not know."


def context(library, **more):
    return Context(library.settings, Http(library.settings), Cache(), **more)


async def test_a_running_bot_cites_a_collection_as_soon_as_it_is_added(bot, one_library, handbook):
    bot.script = librarian
    await bot.ask("parental leave")
    assert "search_library" not in bot.asked[0].tools
    await add(one_library, handbook, base_url="https://wiki.example")
    told = "\n".join(bot.texts(await bot.ask("parental leave")))
    assert "18 weeks" in told and "https://wiki.example/leave.md#parental-leave" in told and "Parental leave" in told
    assert "handbook (Leave; VPN; office.txt)" in str(bot.asked[-1].body["tools"])


async def test_a_restricted_collection_is_met_only_in_its_channel(bot, one_library, handbook, tmp_path):
    await add(one_library, handbook)
    await add(one_library, write(tmp_path / "payroll", SALARIES))
    await bot.ask("where am I")
    rules = write(tmp_path, {"c.toml": f"[{bot.heard[0].thread.channel}]\nlibrary = [' Payroll']"}) / "c.toml"
    await bot.start(FOOTNOTE_CHANNELS_FILE=rules)
    calls = [Use("search_library", query="salary, vacation"), Use("read_library", document="bands.md")]
    bot.script = lambda asked: calls[len(asked.results)] if len(asked.results) < 2 else "Done."

    await bot.ask("here")
    assert ["91,300" in result for result in bot.asked[-1].results] == [True, True]
    assert "handbook" not in str(bot.asked[-1].body)
    for elsewhere in (bot.chat.mention("there", channel="random"), bot.chat.direct("between us")):
        bot.asked.clear()
        await bot.does(elsewhere)
        assert "27 days" in bot.asked[-1].results[0] and "no such document" in bot.asked[-1].results[1]
        assert not re.search("payroll|Salary bands|91,300", str(bot.asked[-1].body))


async def test_a_channel_can_do_without_and_the_operator_can_switch_it_off(one_bot, one_library, handbook, tmp_path):
    await add(one_library, handbook)
    rules = write(tmp_path, {"c.toml": f"[{one_bot.chat.channel_id()}]\nlibrary = []"}) / "c.toml"
    await one_bot.start(FOOTNOTE_CHANNELS_FILE=rules, FOOTNOTE_DISABLED_TOOLS="read_library")
    await one_bot.ask("here")
    await one_bot.ask("there", channel="random")
    assert [[name for name in asked.tools if "library" in name] for asked in one_bot.asked] == [[], ["search_library"]]


async def test_a_program_gets_the_open_collections_and_a_restricted_source_says_that_it_is(
    one_library, handbook, tmp_path
):
    await add(one_library, handbook, audience=ACL.of(PUBLIC))
    await add(one_library, write(tmp_path / "payroll", SALARIES))
    settings = Settings(channels_file=write(tmp_path, {"c.toml": "[c1]\nlibrary = ['payroll', '*']"}) / "c.toml")

    async def marks(tool):
        result = await tool.run({"query": "salary wireguard"}, context(one_library))
        return {source.title: source.restricted for source in result.sources}

    async with load_features().open_tools(settings) as tools:
        assert await marks(tools[-2]) == {"VPN (handbook/it/vpn.md)": False}
    search, _ = await library_tools(one_library, replace(OPERATOR, channel="C1"))
    assert await marks(search) == {"VPN (handbook/it/vpn.md)": False, "Salary bands (payroll/bands.md)": True}


@pytest.mark.parametrize("text", ["[C1]\nlibrary = 'payroll'", "library = ['payroll']", "[C1"])
def test_a_channels_file_that_may_restrict_something_but_is_malformed_allows_nothing(tmp_path, text):
    with pytest.raises(SetupError, match="FOOTNOTE_CHANNELS_FILE"):
        Restrictions.read(write(tmp_path, {"c.toml": text}) / "c.toml")


async def test_the_model_reads_on_around_a_hit_and_can_reach_every_passage(one_library, tmp_path):
    rng = random.Random(3)
    steps = "".join(f"## Step {n}\n\nMark{n}. {'Turn the dial. ' * rng.randint(1, 60)}\n\n" for n in range(1, 21))
    await add(one_library, write(tmp_path / "ops", {"runbook.md": f"# Runbook\n\n{steps}"}))
    search, read = await library_tools(one_library, OPERATOR)
    asking = context(one_library, budget=3000)
    [hit] = (await search.run({"query": "mark9"}, asking)).sources
    assert hit.title == "Runbook > Step 9 (ops/runbook.md)"
    for arguments in ({"document": hit.title}, {"document": "Runbook.md", "place": "step 9"}):
        assert {"8", "9", "10"} <= {*re.findall(r"Mark(\d+)", (await read.run(arguments, asking)).render())}
    start, seen = 1, []
    while start:
        text = (await read.run({"document": "ops/runbook.md", "start": start}, asking)).render()
        seen += re.findall(r"Mark(\d+)", text)
        start = int(more[1]) if (more := re.search(r"more, use start=(\d+)", text)) else 0
    assert seen == [str(n) for n in range(1, 21)]
    assert (await search.run({"query": "zeppelin"}, asking)).text == NOTHING


async def test_a_small_model_gets_the_sentence_that_answers(one_library, tmp_path):
    filler = "Guests sign in at the desk and wear a badge. " * 18
    await add(
        one_library,
        write(tmp_path / "h", {f"{n}.md": f"{filler}The guest wifi password is plum{n}." for n in range(3)}),
    )
    search, _ = await library_tools(one_library, OPERATOR)
    result = await search.run({"query": "guest wifi password"}, replace(context(one_library), budget=900))
    assert len(result.sources) == 2 and all("password is plum" in source.text for source in result.sources)


async def test_a_library_that_is_down_costs_only_itself_and_the_asker_is_told(one_bot):
    await one_bot.start(FOOTNOTE_LIBRARY_URL=f"postgresql://ann:hunter22@127.0.0.1:{free_port()}/library")
    assert "42" in one_bot.texts(await one_bot.ask("calculate 6*7"))[-1]
    one_bot.script = librarian
    assert UNREACHABLE in one_bot.texts(await one_bot.ask("parental leave"))[-1]
    assert "127.0.0.1" not in one_bot.asked[-1].results[0]


async def test_a_running_bot_syncs_by_itself(one_bot, one_library, handbook):
    await add(one_library, handbook)
    await one_bot.start(FOOTNOTE_LIBRARY_SYNC_MINUTES=0.002)
    write(handbook, {"parking.md": "Bicycles go in the cellar."})
    await until(lambda: "parking.md" in one_library.index.titles("handbook") and one_library.index.has_vectors())


async def test_of_several_workers_one_does_what_is_due(library, handbook, caplog):
    collection = (await add(library, handbook)).collection
    library.index.save(replace(collection, synced_at=0))
    write(handbook, {"parking.md": "Bicycles go in the cellar."})
    with Library(Settings()) as other, caplog.at_level(logging.INFO):
        for _ in range(2):
            await asyncio.gather(*(SyncScheduler(each, 3600).run_once() for each in (library, other)))
    assert re.findall("Synced.*", caplog.text) == ["Synced the collection handbook: 1 document added."]
    assert (await found(library, "bike"))[0] == "parking.md"


async def test_a_document_is_read_whole_if_it_fits_and_else_by_its_outline(one_library, tmp_path):
    steps = "".join(f"## Step {n}\n\nMark{n}. {'Turn the dial. ' * 60}\n\n" for n in range(1, 21))
    await add(one_library, write(tmp_path / "ops", {"runbook.md": f"# Runbook\n\n{steps}"}))
    _, read = await library_tools(one_library, OPERATOR)

    async def marks(asking, **arguments):
        text = (await read.run({"document": "ops/runbook.md", **arguments}, asking)).render()
        return [int(number) for number in re.findall(r"Mark(\d+)", text)], text

    roomy, tight = (context(one_library, budget=3000, reading=Reading(room, 50_000)) for room in (20_000, 4_000))
    assert (await marks(roomy))[0] == [*range(1, 21)] and roomy.notes == []
    found, text = await marks(tight)
    assert len(found) < 5 and "Step 20" in text and "Left out here" in text
    assert tight.notes == ["This answer rests on part of Runbook."]
    assert (await marks(tight, place="Step 11 to Step 20"))[0] == [*range(11, 21)]
    await marks(tight, place="Step 1 to Step 10")
    assert tight.notes == []
