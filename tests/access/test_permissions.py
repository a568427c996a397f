"""Checks for moderators, groups and posting, on each platform's stand-in."""

from agent_core.access import AudienceGate
from agent_core.access.permissions import is_among, is_moderator, may_post


async def team_of(bot):
    await bot.ask("hello")
    message = bot.heard[-1]
    return bot.services.team_of(message), message


async def test_moderators_and_members_of_a_group_are_known(bot):
    ann, bob = map(bot.chat.user_id, ("ann", "bob"))
    bot.chat.make_moderator("ann")
    group = bot.chat.role("bob")
    team, _ = await team_of(bot)
    assert [await is_moderator(team, person) for person in (ann, bob)] == [True, False]
    assert [await is_among(team, person, group) for person in (ann, bob)] == [False, True]
    assert [await is_among(team, person, ann) for person in (ann, bob)] == [True, False]


async def test_a_private_channel_is_found_and_posted_in_only_by_its_members(bot):
    ours = await bot.chat.set_up("launch-plans", ["ann"], private=True)
    await bot.chat.set_up("board", ["bob"], private=True)
    team, message = await team_of(bot)
    gate = AudienceGate(team, message, private=True)
    found = await gate.find("#Launch Plans")
    assert (found.id, await gate.find("#board")) == (ours, None)
    assert [await may_post(team, bot.chat.user_id(user), found) for user in ("ann", "bob")] == [True, False]
