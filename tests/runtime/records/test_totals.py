import asyncio
import time

import pytest

from agent_core.conversation import Author, Message, ThreadId
from agent_core.runtime.core import KINDS
from agent_core.runtime.records import DAY, Records
from agent_core.runtime.records.erasure import erase_person
from agent_core.runtime.records.ratings import gather_stats
from agent_core.runtime.records.totals import RATINGS, TALLIES, Totals
from agent_core.runtime.statistics.ratings import Rating
from agent_core.runtime.statistics.tally import Tally, day_of
from agent_core.settings import Settings
from agent_core.store import open_storage
from agent_core.store.backup import export_backup, import_backup

SCOPE, TODAY = "slack:T1", day_of(time.time())


@pytest.fixture
async def records(store_env, monkeypatch):
    for name, value in dict(store_env).items():
        monkeypatch.setenv(name, str(value))
    async with open_storage(Settings()) as (store, _):
        yield Records(store, 30 * DAY)


def tally(who="ann", seconds=2.0, scope=SCOPE):
    return Tally(f"{scope}:{who}", "a model", ("calculate", "weather"), seconds, 10)


async def rate(records, turn, who, good):
    rating = Rating(turn, who, "button", good, time.time())
    await records.of(RATINGS, TODAY, SCOPE).put({rating.field: rating})
    await Totals(records, TODAY, SCOPE).count_ratings(turn)


async def figures(records):
    found = await gather_stats(records, 30, SCOPE)
    return found.questions, found.tokens, found.up, found.down


async def test_a_turn_that_is_counted_again_counts_once(records):
    await asyncio.gather(*(Totals(records, TODAY, SCOPE).count("turn", tally()) for _ in range(3)))
    assert await figures(records) == (1, 10, 0, 0)


async def test_earlier_tallies_count_beside_new_ones_and_can_be_rated_and_erased(records):
    await records.of(TALLIES, TODAY, SCOPE).put({f"old{n}": tally("bob" if n % 2 else "ann") for n in range(500)})
    await Totals(records, TODAY, SCOPE).count("new", tally("bob"))
    assert await asyncio.gather(figures(records), figures(records)) == [(501, 5010, 0, 0)] * 2
    for turn, who, good in [("old0", "bob", True), ("new", "ann", True), ("new", "ann", False), ("old2", "cy", True)]:
        await rate(records, turn, who, good)
    assert await figures(records) == (501, 5010, 2, 1)
    await erase_person(
        records, KINDS, Message("1", ThreadId("slack", "T1", "C1"), Author("bob"), "confirm", time.time())
    )
    assert await figures(records) == (250, 2500, 1, 0)


async def test_reading_statistics_reads_no_tally(records, monkeypatch):
    for number in range(1, 101):
        await Totals(records, TODAY, SCOPE).count(str(number), tally(seconds=number))
    await rate(records, "1", "ann", True)
    monkeypatch.setattr(records.store, "page", None)
    found = await gather_stats(records, 1, SCOPE)
    assert (found.median_seconds, found.p95_seconds) == pytest.approx((51, 96), rel=0.05)
    assert (found.by_tool["weather"].questions, found.by_model["a model"].up, found.by_week[TODAY].up) == (100, 1, 1)


async def test_strangers_who_share_a_scope_see_their_own_and_leave_no_id_behind(records):
    for who in ("ann", "bob"):
        await Totals(records, TODAY, "discord:").count(f"turn{len(who)}{who[0]}", tally(who, scope="discord:"))
    assert (await gather_stats(records, 30, "discord:", "discord::ann")).questions == 1
    await erase_person(
        records, KINDS, Message("1", ThreadId("discord", "", "C1"), Author("bob"), "confirm", time.time())
    )
    assert "bob" not in str([await records.store.read(key) async for key in records.store.keys("")])


async def test_a_backup_that_joins_a_days_tallies_is_counted_with_them(records, tmp_path):
    await Totals(records, TODAY, SCOPE).count("saved", tally())
    await export_backup(Settings(), tmp_path / "backup")
    await records.store.delete(*[key async for key in records.store.keys("")])
    await Totals(records, TODAY, SCOPE).count("since", tally())
    await import_backup(Settings(), tmp_path / "backup")
    assert await figures(records) == (2, 20, 0, 0)
