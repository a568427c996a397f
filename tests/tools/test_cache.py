import asyncio

import pytest

from agent_core.tools import Cache
from tests.standins.loopback import until


class Service:
    def __init__(self, *, held=False):
        self.calls, self.cancelled, self.gate = 0, False, asyncio.Event()
        if not held:
            self.gate.set()

    async def __call__(self):
        self.calls += 1
        try:
            await self.gate.wait()
        except asyncio.CancelledError:
            self.cancelled = True
            raise
        return f"{self.calls}".ljust(1_000)


async def test_an_entry_lasts_its_own_lifetime():
    now = [0]
    cache, short, long = Cache(clock=lambda: now[0]), Service(), Service()
    for now[0] in (0, 9, 11):
        await cache.get("short", 10, short)
        await cache.get("long", 100, long)
    assert (short.calls, long.calls) == (2, 1)


async def test_a_full_cache_drops_what_was_used_least_recently():
    cache, services = Cache(capacity=3_000), {key: Service() for key in "abc"}
    for key in "abacab":
        await cache.get(key, 60, services[key])
    assert [service.calls for service in services.values()] == [1, 2, 1]


async def test_requests_in_flight_share_a_call_that_outlives_the_first_asker():
    cache, service = Cache(), Service(held=True)
    first, second = (asyncio.create_task(cache.get("key", 60, service)) for _ in range(2))
    await until(lambda: service.calls)
    first.cancel()
    await asyncio.wait([first])
    service.gate.set()
    assert (await second).strip() == "1"


async def test_a_call_that_nobody_waits_for_is_stopped_and_can_be_made_again():
    cache, service = Cache(), Service(held=True)
    asker = asyncio.create_task(cache.get("key", 60, service))
    await until(lambda: service.calls)
    asker.cancel()
    await until(lambda: service.cancelled)
    service.gate.set()
    assert (await cache.get("key", 60, service)).strip() == "2"


async def test_a_failure_is_not_kept():
    async def broken():
        raise ValueError

    cache = Cache()
    with pytest.raises(ValueError):
        await cache.get("key", 60, broken)
    assert (await cache.get("key", 60, Service())).strip() == "1"
