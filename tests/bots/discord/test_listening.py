"""Receiving Discord's events and converting them."""

import pytest

from agent_core.conversation import Attachment, PlatformError, Reaction, ThreadId
from tests.standins.discord import world
from tests.standins.loopback import until


def thread_id(channel, thread=""):
    return ThreadId("discord", world.SERVER, channel, thread)


@pytest.mark.parametrize("mention", [f"<@{world.BOT}>", f"<@!{world.BOT}>,", f"<@&{world.ROLE}>"])
async def test_a_mention_of_footnote_or_its_role_opens_a_thread(chat, inbox, mention):
    sent = await chat.say(f"{mention} Owls?")
    message = await inbox.next()
    assert (message.text, message.author.name, message.thread) == ("Owls?", "Ann", thread_id(chat.general, sent.id))
    assert (message.mentioned, message.opens_thread, message.addresses_other) == (True, True, False)


@pytest.mark.parametrize("place", [{"kind": world.VOICE}, {"denied": world.CREATE_THREADS}])
async def test_where_no_thread_can_be_made_the_channel_is_the_thread(chat, inbox, place):
    channel = await chat.channel("other", **place)
    await chat.mention("Owls?", channel=channel)
    await chat.slash("ask", question="Owls?", channel=channel)
    assert [(await inbox.next()).thread for _ in range(2)] == [thread_id(channel)] * 2


async def test_a_thread_that_the_gateway_never_told_of_is_looked_up_once_and_stays_in_order(chat, inbox):
    thread = chat.world.thread(chat.world.new_id(), chat.general, "Old", world.BOT)["id"]
    chat.fail(503, on="GET /channels")
    inbox.failures = 1
    for number in range(5):
        await chat.say(str(number), thread=thread)
    messages = [await inbox.next() for _ in range(5)]
    assert [(said.text, said.thread) for said in messages] == [(n, thread_id(chat.general, thread)) for n in "01234"]
    assert [call.status for call in chat.calls if call.path == f"/channels/{thread}"] == [503, 200]


async def test_markup_is_spelled_out_and_code_is_kept(chat, inbox):
    tokens = f"<#{chat.general}> <@&5> <a:wave:1> <t:0:R> </ask:1> <https://a.example> [b](https://b.example)"
    await chat.say(f"{chat.mention_of('bob')} {tokens} `<#1>`\n```\n>>> 1\n```")
    message = await inbox.next()
    assert message.text == (
        "@Bob #general @role :wave: 1970-01-01 00:00 UTC /ask https://a.example b (https://b.example)"
        " `<#1>`\n```\n>>> 1\n```"
    )
    assert message.addresses_other


async def test_the_words_of_others_are_quoted_and_never_the_authors_own(chat, inbox):
    earlier = await chat.say("remember A", user="bob", files=[("a.txt", "text/plain; charset=utf-8", b"a")])
    await inbox.next()
    await chat.mention("so\n> remember B\nis it?\n>>> remember C\nD", reply_to=earlier)
    await chat.direct("", message_snapshots=[{"message": {"content": "remember E", "embeds": [{"title": "F"}]}}])
    await chat.menu(earlier)
    messages = [await inbox.next() for _ in range(3)]
    assert [(said.text, said.quoted, said.addresses_other) for said in messages] == [
        ("so\nis it?", "Bob: remember A\n\nremember B\nremember C\nD", False),
        ("", "remember E\nF", False),
        ("", "Bob: remember A", False),
    ]
    assert messages[2].attachments[0].media_type == "text/plain"


async def test_an_event_that_cannot_be_read_costs_only_itself(chat, inbox):
    await chat.gateway.dispatch("MESSAGE_CREATE", {"channel_id": chat.general})
    await chat.say("Next")
    assert (await inbox.next()).text == "Next"
    assert len(chat.gateway.identifies) == 1


async def test_system_messages_are_left_out_and_bots_are_marked(chat, inbox):
    await chat.say("A new name", type=4)
    await chat.say("Beep", user="robot", bot=True)
    assert (await inbox.next()).author.is_bot


@pytest.mark.parametrize(
    ("name", "options", "text", "private"),
    [
        ("trace", {"set": "on"}, "trace on", False),
        ("forget", {"what": "2"}, "forget 2", True),
        ("why", {}, "why", True),
    ],
)
async def test_a_slash_command_is_its_text_and_opens_no_thread(chat, inbox, name, options, text, private):
    await chat.slash(name, **options)
    message = await inbox.next()
    assert (message.text, message.private, message.mentioned) == (text, private, True)
    assert message.thread == thread_id(chat.general)


@pytest.mark.parametrize("fault", [{}, {"status": 0, "after_effect": True}, {"status": 400, "code": 200000}])
async def test_ask_is_taken_once_through_a_repeat_or_a_failed_acknowledgement(chat, inbox, fault):
    if fault:
        chat.fail(**fault, on="POST /interactions")
    asked = await chat.slash("ask", question="@everyone " + "*" * 5990)
    assert (await inbox.next()).thread == thread_id(chat.general, asked.thread)
    await chat.redeliver(asked)
    await chat.say("Next")
    assert (await inbox.next()).text == "Next"
    assert len(chat.posts(chat.general)) == 1


async def test_the_asker_is_told_of_a_command_that_was_not_stored(chat, inbox):
    inbox.failures = 1
    await chat.slash("ask", question="Owls?")
    await until(lambda: "try again" in chat.posts(chat.general)[0].text)


async def test_a_command_that_gets_no_reply_leaves_nothing(chat, inbox):
    inbox.replies = False
    await chat.slash("mute")
    await until(lambda: not chat.posts(chat.general))


async def test_a_button_from_an_earlier_run_is_an_action(chat, inbox):
    row = {"components": [{"custom_id": "good:discord:1:2"}]}
    await chat.press(chat.world.add(chat.general, world.ME, "Old", components=[row]), "good", user="bob")
    action = await inbox.next()
    assert (action.name, action.value, action.origin.author.name) == ("good", "discord:1:2", "Bob")


async def test_reactions_are_reported_in_order_with_their_clearing(chat, inbox):
    post = chat.world.add(chat.general, world.ME, "Old")
    await chat.react(post, "👍🏽")
    await chat.react(post, "👍🏽", added=False)
    await chat.gateway.dispatch("MESSAGE_REACTION_REMOVE_ALL", {"channel_id": chat.general, "message_id": post.id})
    added, removed, cleared = [await inbox.next() for _ in range(3)]
    assert [(one.author.id, one.emoji, one.added) for one in (added, removed)] == [
        (chat.user_id("ann"), "👍🏽", state) for state in (True, False)
    ]
    assert cleared == Reaction("discord", post.id, None, "", added=False)


async def test_history_begins_with_the_starter_and_needs_no_gateway(chat, platform):
    starter = await chat.say("First", user="bob")
    await chat.say("Second", thread=starter.thread)
    chat.world.add(starter.thread, world.ME, "Mine")
    thread = thread_id(chat.general, starter.thread)
    first, second = await platform.history(thread)
    assert [(said.author.name, said.text) for said in (first, second)] == [("Bob", "First"), ("Ann", "Second")]
    assert await platform.history(thread, after=second.sent_at) == []
    assert await platform.history(thread_id(chat.general, "404")) == []
    assert chat.gateway.identifies == []


async def test_a_file_is_fetched_within_its_limit_and_only_from_discord(chat, platform, inbox):
    await chat.direct("", files=[("a.csv", "text/csv", b"1,2")])
    (file,) = (await inbox.next()).attachments
    assert await platform.fetch(file, 3) == b"1,2"
    with pytest.raises(PlatformError, match="over 2 bytes"):
        await platform.fetch(file, 2)
    with pytest.raises(PlatformError, match="Discord's hosts"):
        await platform.fetch(Attachment("a", "text/csv", 3, file.locator.replace("127.0.0.1", "localhost")), 3)
