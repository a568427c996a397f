"""Every test here runs on SQLite and on a real Redis server."""

import asyncio
import time

import pytest

from agent_core.settings import Settings
from agent_core.store import check_storage, open_storage


async def keys(store, prefix=""):
    return sorted([key async for key in store.keys(prefix)])


async def expired(store, key):
    while await store.read(key):
        await asyncio.sleep(0.01)


async def test_a_missing_record_is_empty(store):
    assert await store.get("key", "a") is None
    assert await store.read("key") == {}
    assert await store.remove("key", "a") == 0
    assert await store.expiry("key") <= time.time()


async def test_put_sets_some_fields_and_keeps_the_others(store):
    await store.put("key", {"a": "1", "b": "2"}, 600)
    await store.put("key", {"b": "3", "c": ""}, 600)
    assert await store.read("key") == {"a": "1", "b": "3", "c": ""}
    assert await store.get("key", "c") == ""


@pytest.mark.parametrize(
    "text", ["007", "1e3", "null", "é😀\u2028", "a\0b\r\n", "'\"\\/%s", "x" * 300_000], ids=lambda text: ascii(text[:9])
)
async def test_text_comes_back_as_it_went_in(store, text):
    await store.put(text[:99], {text[:99]: text}, 600)
    assert await store.read(text[:99]) == {text[:99]: text}
    assert await keys(store) == [text[:99]]


async def test_half_a_surrogate_pair_costs_only_itself(store):
    await store.put("key\ud83d", {"a": "cut \ud83d here"}, 600)
    assert await store.get("key\ud83d", "a") == "cut ? here"


async def test_one_of_many_workers_wins_a_claim(each_store, opened):
    stores = [(await opened())[0] for _ in range(3)]
    won = await asyncio.gather(*(stores[n % 3].claim("key", "a", str(n), 600) for n in range(30)))
    assert won.count(True) == 1
    assert await stores[0].get("key", "a") == str(won.index(True))


async def test_a_failed_claim_leaves_the_lifetime_alone(store):
    await store.put("key", {"a": ""}, 600)
    assert not await store.claim("key", "a", "mine", 60_000)
    assert await store.expiry("key") < time.time() + 601


async def test_counters_miss_nothing_and_stay_exact(store):
    totals = await asyncio.gather(*(store.add("key", "n", 1, 600) for _ in range(1200)))
    assert totals == list(range(1, 1201))
    assert await store.add("key", "n", 2**60, 600) == 2**60 + 1200
    assert await store.add("key", "m", -2, 600) == -2


async def test_remove_counts_what_was_there_and_an_empty_record_is_gone(store):
    await store.put("key", {"a": "1", "b": ""}, 600)
    await store.put("never", {}, 600)
    assert await store.remove("key") == 0
    assert await store.remove("key", "a", "a", "z") == 1
    assert await store.remove("key", "b") == 1
    assert await keys(store) == []


async def test_delete_takes_whole_records(store):
    for key in "abc":
        await store.put(key, {"a": "1"}, 600)
    await store.delete()
    await store.delete("a", "c", "z")
    assert await keys(store) == ["b"]


async def test_an_expired_record_does_not_come_back_with_the_next_write(store):
    for key in ("put", "claim", "add", "remove"):
        await store.put(key, {"a": "1", "old": "1"}, 0.02)
        await expired(store, key)
    assert await keys(store) == []
    await store.put("put", {"a": "2"}, 600)
    assert await store.claim("claim", "a", "2", 600)
    assert await store.add("add", "a", 2, 600) == 2
    assert await store.remove("remove", "a") == 0
    assert [await store.read(key) for key in await keys(store)] == [{"a": "2"}] * 3


async def test_each_write_sets_the_lifetime_anew(store):
    await store.put("key", {"a": "1"}, 600)
    await store.add("key", "n", 1, 400 * 86_400)
    assert await store.expiry("key") > time.time() + 399 * 86_400
    await store.put("key", {}, 6000)
    assert time.time() + 5000 < await store.expiry("key") < time.time() + 6001


async def test_keys_lists_each_match_once_and_takes_the_prefix_literally(store):
    wanted = sorted(f"a*[%_\\{n}" for n in range(1500))
    await asyncio.gather(*(store.put(key, {"a": ""}, 600) for key in [*wanted, "ab[%_\\1", "A*[%_\\1", "b"]))
    assert await keys(store, "a*[%_\\") == wanted


async def test_records_outlast_the_process(each_store):
    async with open_storage(Settings()) as (store, _):
        await store.put("key", {"a": "1"}, 600)
    async with open_storage(Settings()) as (store, _):
        assert await store.read("key") == {"a": "1"}


async def test_a_sound_store_passes_its_checks(each_store):
    checks = await check_storage(Settings())
    assert all(check.ok for check in checks)
    assert "messages waiting: 0" in checks[0].detail


async def test_several_counters_move_at_once_and_one_that_comes_to_nothing_goes(store):
    assert await store.add_all("key", {"a": 2**53 + 1, "b": 3, "c": 0}, 600) == {"a": 2**53 + 1, "b": 3, "c": 0}
    assert await store.add_all("key", {"a": 0, "b": -3}, 600) == {"a": 2**53 + 1, "b": 0}
    assert await store.read("key") == {"a": str(2**53 + 1)}
    assert await store.expiry("key") > time.time() + 500


async def test_more_counters_move_at_once_than_one_statement_holds(store):
    amounts = {f"counter {number}": number + 1 for number in range(45)}
    await store.add_all("key", amounts, 600)
    assert await store.add_all("key", amounts, 600) == {name: 2 * amount for name, amount in amounts.items()}
    assert await store.read("key") == {name: str(2 * amount) for name, amount in amounts.items()}


async def test_a_contribution_replaces_the_one_of_the_same_name(store):
    await store.contribute("sums", "ledger", "other", {"a": 10}, 600)
    await asyncio.gather(*(store.contribute("sums", "ledger", "mine", {"a": 1, "é/b": 10**12}, 600) for _ in range(3)))
    assert await store.read("sums") == {"a": "11", "é/b": str(10**12)}
    await store.contribute("sums", "ledger", "mine", {"a": 5}, 600)
    assert await store.read("sums") == {"a": "15"}
    for name in ("mine", "other"):
        await store.contribute("sums", "ledger", name, {}, 600)
    assert await keys(store) == []


async def test_a_large_record_comes_whole_in_pages(store):
    fields = {f"field {number}": "x" * 100 for number in range(1000)}
    await store.put("key", fields, 600)
    found, cursor = await store.page("key")
    assert len(found) < 500
    while cursor:
        more, cursor = await store.page("key", cursor)
        found |= more
    assert found == fields and await store.page("missing") == ({}, "")
