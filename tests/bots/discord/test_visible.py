"""All that a person can see is read, and nothing is left or repeated that should not be."""

import pytest

from agent_core.conversation import Audience, PlatformError, Reply
from bots.discord import display
from tests.bots.discord.test_showing import Turn, draft
from tests.standins.discord import world
from tests.standins.loopback import until

EMBED = {"title": "Alert", "fields": [{"name": "Host", "value": "db-1"}], "footer": {"text": "prod"}}
LINK = {"type": 2, "label": "Logs", "url": "https://a.example"}
SECTION = {"type": 9, "components": [{"type": 10, "content": "Disk full"}], "accessory": LINK}
POLL = {"question": {"text": "Lunch?"}, "answers": [{"poll_media": {"text": "Soup"}}]}


@pytest.mark.parametrize(
    ("more", "seen"),
    [
        ({"embeds": [EMBED]}, "Alert\nHost: db-1\nprod"),
        ({"components": [{"type": 17, "components": [SECTION]}]}, "Disk full\nLogs (https://a.example)"),
        ({"poll": POLL}, "Lunch?\nSoup"),
        ({"message_snapshots": [{"message": {"embeds": [EMBED]}}]}, "Alert\nHost: db-1\nprod"),
    ],
)
async def test_it_is_read_live_in_history_in_a_reply_and_through_the_menu(chat, platform, inbox, more, seen):
    post = await chat.say("", user="bob", **more)
    live = await inbox.next()
    assert [said.quoted for said in (live, *await platform.history(live.thread))] == [seen] * 2
    assert (await inbox.next(chat.mention("why", reply_to=post))).quoted.endswith(seen)
    assert (await inbox.next(chat.menu(post))).quoted.endswith(seen)


@pytest.mark.parametrize("replies", [0, 100, 150])
async def test_a_forum_posts_title_and_first_message_are_read_however_long_it_is(chat, platform, inbox, replies):
    post = chat.world.new_id()
    made = chat.world.thread(post, await chat.channel("help", world.FORUM), "Login fails", chat.user_id("ann"))
    await chat.gateway.dispatch("THREAD_CREATE", made)
    live = await inbox.next(chat.say("Since today", post, id=post))
    for number in range(replies):
        chat.world.add(post, chat.world.user("bob"), str(number))
    history = await platform.history(live.thread)
    assert history[0].text == live.text == "Login fails —\nSince today"
    assert [said.text for said in history[1:]][-100:] == [str(number) for number in range(replies)][-100:]
    assert any(said.follows_gap for said in history) is (replies > 100)


async def test_the_menu_links_to_a_message_and_does_not_repeat_it(chat, platform, inbox):
    spam = await chat.say("Free coins", user="bob")
    await inbox.next()
    turn = Turn(chat, platform, await inbox.next(chat.menu(spam)))
    await turn.display.update(Reply("A scam."))
    link = f"https://discord.com/channels/{world.SERVER}/{chat.general}/{spam.id}"
    assert [post.text for post in chat.posts(chat.general)] == [f"About {link}"]
    assert chat.world.channels[turn.thread]["name"] == "Question"


async def test_a_private_draft_is_taken_down_before_its_token_ends(chat, platform, inbox, monkeypatch):
    monkeypatch.setattr(display, "_TOKEN_SECONDS", 0)
    turn = Turn(chat, platform, await inbox.next(chat.slash("ask", question="why", private=True)))
    await (shown := turn.again(Audience.PRIVATE)).update(draft())
    await until(lambda: [post.viewer for post in chat.private_posts("ann")] == [None])
    await shown.update(Reply("Because."))
    await shown.close()
    assert [(post.text, post.viewer) for post in chat.private_posts("ann")] == [("Because.", None)]


async def test_a_draft_goes_when_its_answer_is_refused(chat, platform, inbox):
    turn = Turn(chat, platform, await inbox.next(chat.mention("why")))
    await turn.display.update(draft(status="Reading"))
    chat.fail(400, code=200000)
    with pytest.raises(PlatformError):
        await turn.display.update(Reply("Because."))
    await turn.display.close()
    assert turn.texts == []
