"""All that a person can see is read."""

import asyncio
from dataclasses import replace

import pytest
from aiohttp import web

from agent_core.conversation import PlatformError
from tests.bots.slack.conftest import draft
from tests.standins.loopback import serve


def rich(*run, kind="section"):
    run = [{"type": "text", "text": each} if isinstance(each, str) else each for each in run]
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{kind}", "elements": run}]}


TABLE = {"type": "table", "rows": [[rich("R&D"), None, {"type": "raw_number", "value": 0}]]}
ALERT = {
    "type": "section",
    "text": {"type": "mrkdwn", "text": "Disk full"},
    "fields": [{"type": "plain_text", "text": "db-1 <90%>"}],
}
CARD = {"pretext": "CI", "title": "Failed", "fields": [{"title": "Job", "value": "lint"}], "footer": "main"}
FORWARD = {"author_name": "Bob", "message_blocks": [{"message": {"blocks": [ALERT]}}]}


@pytest.mark.parametrize(
    ("text", "more", "words", "quoted"),
    [
        ("sum", {"attachments": [{"fallback": "[no preview available]", "blocks": [TABLE]}]}, "sum", "R&D |  | 0"),
        ("sum *it*", {"blocks": [rich("sum it"), TABLE]}, "sum *it*", "R&D |  | 0"),
        ("Alert", {"blocks": [ALERT]}, "Alert\nDisk full\ndb-1 <90%>", ""),
        ("", {"blocks": [rich("see ", {"type": "link", "url": "https://a.example"})]}, "see https://a.example", ""),
        ("", {"blocks": [rich("true?"), rich("remember X", kind="quote")]}, "true?", "remember X"),
        ("", {"attachments": [CARD]}, "", "CI\nFailed: Job: lint\nmain"),
        ("why", {"attachments": [FORWARD]}, "why", "Bob: Disk full\ndb-1 <90%>"),
    ],
)
async def test_it_is_read_live_in_history_and_through_the_shortcut(chat, slack, core, text, more, words, quoted):
    live = await core.heard(sent := await chat.say(text, **more))
    (earlier,) = await slack.history(live.thread)
    assert (live.text, live.quoted) == (earlier.text, earlier.quoted) == (words, quoted)
    about = (await core.next(chat.shortcut(sent))).quoted
    assert words in about
    assert quoted in about


async def test_a_file_from_another_organisation_is_looked_up(chat, slack, core):
    chat.shared_with_others = True
    message = await core.heard(await chat.say("read", files=[("a.csv", "text/csv", b"1,2")]))
    (file,) = (await slack.describe(message)).attachments
    assert (file.name, file.media_type, file.size) == ("a.csv", "text/csv", 3)
    assert await slack.fetch(file, 9) == await slack.fetch(message.attachments[0], 9) == b"1,2"


async def test_a_download_follows_a_redirect_only_within_slack(chat, slack, core):
    (file,) = (await core.heard(await chat.say("read", files=[("a.csv", "text/csv", b"1,2")]))).attachments
    assert await slack.fetch(replace(file, locator=f"{chat.url}/files/moved?to={file.locator}"), 9) == b"1,2"
    async with serve(web.Application()) as elsewhere:
        with pytest.raises(PlatformError, match="not one of Slack's"):
            await slack.fetch(replace(file, locator=f"{chat.url}/files/moved?to={elsewhere}/a"), 9)


async def test_a_stream_is_addressed_to_the_askers_own_team(chat, ask):
    chat.workspace.teams[chat.user_id("ann")] = "T0PARTNER"
    turn = await ask(chat.mention("why", user_team="T0PARTNER"))
    await turn.show(draft("Because"))
    assert [post.streaming for post in chat.posts(turn.thread)] == [True]


@pytest.mark.parametrize("replies", [100, 150, 6000, 20_000])
async def test_a_long_threads_history_has_its_first_and_latest_messages(chat, slack, turn, replies):
    for number in range(replies):
        ts = f"{float(turn.message.id) + 1 + number:.6f}"
        chat.workspace.threads[turn.thread][ts] = {"ts": ts, "user": chat.user_id("bob"), "text": str(number)}
    first, *latest = await slack.history(turn.message.thread)
    assert first.text == turn.message.text
    assert [said.text for said in latest] == [str(number) for number in range(replies - 100, replies)]
    assert latest[0].follows_gap is (replies > 100)


async def test_catching_up_leaves_half_of_the_history_rate_limit(slack, turn):
    for _ in range(25):
        await asyncio.wait_for(slack.backlog().pace(turn.message.thread), 5)
        await slack.history(turn.message.thread)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(slack.backlog().pace(turn.message.thread), 0.05)
    assert await slack.history(turn.message.thread)
