"""Anyone can add a Discord bot to their own server, or write to it."""

import pytest

from agent_core.runtime.commands.forget_me import ONCE_A_DAY
from agent_core.runtime.home_servers import MOST_ALERTS, NOT_A_MEMBER, NOT_APPROVED, UNCHECKED
from agent_core.runtime.records.home_servers import SERVERS
from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.bots.cli.conftest import cli, restored_logging  # noqa: F401
from tests.standins.discord import world as w
from tests.standins.loopback import until


@pytest.fixture
def bot(discord_bot):
    return discord_bot


async def is_served(bot, channel, user="mallory"):
    before = len(bot.asked)
    await bot.ask("anything", channel=channel, user=user)
    return len(bot.asked) > before


async def first_start(bot):
    await bot.stop()
    async with open_storage(Settings()) as (store, _):
        await store.delete(SERVERS.key)
    await bot.start()


async def test_a_later_server_costs_no_model_call_and_is_told_once_even_after_a_restart(bot):
    _, channel = await bot.chat.join("lair")
    questions = [await bot.ask(text, channel=channel, user="mallory") for text in ("the handbook?", "research: it")]
    await bot.does(bot.chat.slash("ask", "mallory", channel=channel, question="please", private=True))
    await bot.start()
    assert not await is_served(bot, channel) and bot.asked == []
    assert [text for question in questions for text in bot.texts(question)] == [NOT_APPROVED]
    assert await is_served(bot, "general")


async def test_edits_and_deletions_in_a_later_server_store_nothing(bot):
    _, channel = await bot.chat.join("lair")
    await bot.does(bot.chat.delete(await bot.hears(bot.chat.say("noise", channel=channel, user="mallory"))))
    assert "revised:" not in await bot.stored()


async def test_an_admin_is_asked_and_nobody_else_can_approve(bot):
    await bot.start(FOOTNOTE_ADMINS=bot.chat.user_id("ann"))
    server, channel = await bot.chat.join("@everyone [x](https://evil.example)")
    [request] = await until(lambda: bot.chat.private_posts("ann"))
    await bot.ask("approve server", channel=channel, user="mallory")
    assert server in request.text and not await is_served(bot, channel)
    await bot.does(bot.chat.press(request, "server"))
    assert await is_served(bot, channel)


async def test_a_stranger_cannot_flood_the_admins(bot):
    await bot.start(FOOTNOTE_ADMINS=bot.chat.user_id("ann"))
    for number in range(MOST_ALERTS + 3):
        await bot.chat.join(f"lair{number}")
    await bot.ask("hello")
    assert len(bot.chat.private_posts("ann")) == MOST_ALERTS


async def test_the_operator_lists_approves_and_removes_servers(bot, cli):  # noqa: F811
    server, channel = await bot.chat.join("Partners")
    assert not await is_served(bot, channel)
    listed = [line.split(None, 1)[1].split() for line in (await cli("servers")).out.splitlines()]
    assert listed == [["home", "Test", "server"], ["not", "approved", "Partners"]]
    assert (await cli("servers", "approve", "123")).code == 1
    await cli("servers", "approve", server)
    await cli("servers", "remove", w.SERVER)
    assert [await is_served(bot, place) for place in (channel, "general")] == [True, False]


async def test_every_server_of_the_first_start_is_home(bot):
    _, channel = await bot.chat.join("ours too")
    await first_start(bot)
    assert await is_served(bot, channel) and await is_served(bot, "general")


async def test_with_none_at_the_first_start_only_the_first_joined_is_home(bot):
    bot.chat.world.is_in_server = False
    await first_start(bot)
    channels = [(await bot.chat.join(name))[1] for name in ("first", "second")]
    assert [await is_served(bot, channel) for channel in channels] == [True, False]


async def test_the_allowed_list_is_the_home_servers_and_their_members_may_write(bot):
    _, channel = await bot.chat.join("lair")
    await bot.start(FOOTNOTE_ALLOWED_SERVERS=w.SERVER)
    assert not await is_served(bot, channel)
    await bot.does(bot.chat.direct("hello", "ann"))
    assert len(bot.asked) == 1


async def test_a_store_that_loses_its_data_lets_no_waiting_server_in(bot):
    _, channel = await bot.chat.join("lair")
    assert not await is_served(bot, channel)
    await bot.services.records.of(SERVERS).delete()
    assert [await is_served(bot, place) for place in (channel, "general")] == [False, True]


async def test_a_direct_message_is_served_only_for_a_member_but_anyone_can_be_forgotten(bot, monkeypatch):
    monkeypatch.setattr("agent_core.runtime.home_servers.PAUSES", (0,))
    bot.chat.world.left.add(bot.chat.user_id("mallory"))
    for text in ("the handbook?", "help", "remind me in 5 minutes to look", "forget me"):
        await bot.does(bot.chat.direct(text, "mallory"))
    refusal, erasure = (post.text for post in bot.chat.private_posts("mallory"))
    assert refusal == NOT_A_MEMBER and "erases" in erasure and bot.asked == []
    bot.chat.fail(500, times=3, on="GET .*/members/")
    for _ in range(2):
        await bot.does(bot.chat.direct("hello", "ann"))
    assert bot.chat.private_posts("ann")[0].text == UNCHECKED and len(bot.asked) == 1


async def test_a_stranger_is_erased_once_a_day_and_a_member_whenever_they_ask(bot):
    async def is_erased(**where):
        await bot.ask("forget me", **where)
        confirmed = await bot.ask("confirm", **where)
        return ONCE_A_DAY not in bot.texts(confirmed)[-1]

    _, channel = await bot.chat.join("lair")
    assert [await is_erased(channel=channel, user="mallory") for _ in range(2)] == [True, False]
    assert [await is_erased(user="ann") for _ in range(2)] == [True, True]
