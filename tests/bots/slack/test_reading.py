"""Reading history, names and files from Slack."""

import asyncio
import time
from dataclasses import replace

import pytest
from aiohttp import web

from agent_core.conversation import PlatformError, ThreadId
from bots.slack import directory
from tests.bots.slack.conftest import final
from tests.standins.loopback import serve


def look_ups(chat):
    return sum(call.method == "users.info" for call in chat.calls)


async def test_names_and_the_time_zone_are_looked_up_once(chat, slack, core):
    chat.workspace.timezones["ann"] = "Asia/Tokyo"
    message = await core.heard(await chat.mention(f"is {chat.mention_of('bob')} in <#{chat.channel_id('ops')}|>?"))
    *_, described = await asyncio.gather(*(slack.describe(message) for _ in range(5)))
    assert await slack.describe(message) == described
    assert (described.text, described.author.name, described.author.timezone) == (
        "is @bob in #ops?",
        "ann",
        "Asia/Tokyo",
    )
    assert look_ups(chat) == 2


async def test_names_do_not_wait_for_a_rate_limit(chat, slack, turn):
    chat.fail(429, method="users.info", retry_after=3600)
    assert await slack.describe(turn.message) == await slack.describe(turn.message) == turn.message
    assert look_ups(chat) == 1


async def test_names_do_not_wait_for_a_slow_slack(chat, slack, turn, monkeypatch):
    monkeypatch.setattr(directory, "_WAIT_SECONDS", 0.01)
    chat.server.gates["users.info"] = asyncio.Event()
    assert await slack.describe(turn.message) == turn.message


async def test_history_has_every_page_with_names_and_without_footnotes_own_posts(chat, slack, ask):
    chat.workspace.page_size = 2
    turn = await ask(chat.mention("first"))
    await turn.show(final("An answer."))
    second = await chat.say("second", turn.thread, user="bob")
    await chat.say("third", turn.thread, user="ci", bot=True)
    said = [(each.author.name, each.text) for each in await slack.history(turn.message.thread)]
    assert said == [("ann", "first"), ("bob", "second"), ("ci", "third")]
    assert [each.text for each in await slack.history(turn.message.thread, float(second.id))] == ["third"]


async def test_history_gives_direct_messages_as_their_events_did(chat, slack, core, ask):
    turn = await ask(chat.direct("first"))
    await turn.show(final("An answer."))
    second = await core.heard(await chat.direct("second"))
    assert await slack.history(second.thread) == [await slack.describe(each) for each in (turn.message, second)]


@pytest.fixture
async def file(chat, core):
    return (await core.heard(await chat.direct("read", files=[("a.txt", "text/plain", b"12345")]))).attachments[0]


async def test_a_file_is_fetched_up_to_the_limit(slack, file):
    assert await slack.fetch(file, 5) == b"12345"
    with pytest.raises(PlatformError, match="over 4 bytes"):
        await slack.fetch(file, 4)


async def test_the_token_goes_to_no_other_host(slack, file):
    async with serve(web.Application()) as elsewhere:
        with pytest.raises(PlatformError, match="not one of Slack's"):
            await slack.fetch(replace(file, locator=f"{elsewhere}/a.txt"), 1000)


async def test_a_long_channel_is_read_from_its_newest_messages(chat, slack, turn):
    chat.workspace.page_size = 5
    for number in range(20):
        chat.plant(f"note {number}", "sales", ago=100 - number)
    team, channel, start = slack.team(turn.message), chat.channel_id("sales"), time.time() - 200
    newest = [f"note {number}" for number in range(15, 20)]
    assert [said.text for said in (await team.since(await team.channel(channel), start, 5)).messages] == newest
    assert [said.text for said in await slack.history(ThreadId("slack", "", channel), start)] == newest
