"""The audience rule, compared in random servers and workspaces with a check of every person."""

import random

import pytest

from tests.access.worlds import Company, Server, compare, compare_collections, judged


@pytest.mark.parametrize("kind", [Server, Company])
@pytest.mark.parametrize("comparison", [compare, compare_collections])
async def test_the_rule_allows_nothing_that_a_look_at_every_person_forbids(kind, comparison):
    outcomes = await comparison(kind, 600)
    assert outcomes[True, False] == 0
    assert outcomes[True, True] > 100 and outcomes[False, False] > 100


@pytest.mark.parametrize(("kind", "most"), [(Server, 8), (Company, 30)])
async def test_its_calls_are_bounded_however_many_members_there_are(kind, most):
    for seed in range(8):
        world = kind(random.Random(seed), crowd=3000)
        await judged(world, world.people[-1], *world.places[:2], private=False)
        assert 0 < world.calls <= most
