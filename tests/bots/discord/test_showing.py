"""Showing drafts and final replies on Discord, despite failures and rate limits."""

import asyncio
import time
from dataclasses import replace

import pytest

from agent_core.conversation import (
    Audience,
    Author,
    Button,
    Message,
    Picture,
    PlatformBusy,
    Reply,
    Source,
    Thought,
    ThreadId,
    TurnLost,
    Unreachable,
)
from agent_core.runtime.replies.delivery import deliver
from agent_core.settings import Settings
from bots.cli.serve import platform_named
from bots.discord.rate_limit import Priority, RateLimiter
from tests.standins.core import Receipt
from tests.standins.discord import DiscordStandIn, world
from tests.standins.discord.rules import RateLimits
from tests.standins.loopback import until

RATE = (Button("good", "👍", "turn"), Button("bad", "👎", "turn"))
CHART = Picture("chart.png", b"PNG", "Rising prices")
LONG = "\n\n".join(f"Paragraph {number} " + "word " * 90 + "end." for number in range(11))


def draft(text="", **more):
    return Reply(text, draft=True, buttons=(Button("stop", "Stop", "turn"),), **more)


class Turn:
    def __init__(self, chat, platform, message):
        self.chat, self.platform, self.message, self.receipt = chat, platform, message, Receipt(message.key)
        self.thread = message.thread.thread or message.thread.channel
        self.display = self.again()

    def again(self, audience=Audience.THREAD):
        """The display of another worker that takes the turn up."""
        return self.platform.show(self.message, audience, self.receipt)

    @property
    def texts(self):
        return [post.text for post in self.chat.posts(self.thread)]


@pytest.fixture
async def turn(chat, platform, inbox):
    await chat.mention("What about @everyone " + "😀" * 60)
    turn = Turn(chat, platform, await inbox.next())
    yield turn
    await turn.display.close()


async def test_a_quick_answer_takes_a_thread_typing_and_one_post(chat, turn):
    await turn.display.update(draft())
    assert not chat.busy(turn.thread)  # a crowd may be arriving
    await until(lambda: chat.busy(turn.thread))
    source = Source("Owls [birds]", "https://example.com/Owl_(bird)", credit="CC BY-SA", number=1)
    await turn.display.update(Reply("They hunt [1].", sources=(source,), notes=("Check *this*",), buttons=RATE))
    await turn.display.close()
    assert [call.path.rpartition("/")[2] for call in chat.calls if turn.thread in call.path] == [
        "threads",
        "typing",
        "messages",
    ]
    assert turn.texts == [
        "They hunt [1].\n\n-# [1] [Owls (birds)](<https://example.com/Owl_%28bird%29>) · CC BY-SA\n-# Check \\*this\\*"
    ]


async def test_a_long_silence_gets_a_draft_with_a_stop_button_when_typing_ends(chat, turn, monkeypatch):
    monkeypatch.setattr("bots.discord.display._TYPING_SECONDS", 0.01)
    await turn.display.update(draft())
    (post,) = await until(lambda: chat.posts(turn.thread))
    assert (post.text, post.buttons) == ("-# Thinking…", ["stop"])
    await turn.display.update(Reply("Done"))
    assert turn.texts == ["Done"]
    assert not chat.busy(turn.thread)


async def test_a_draft_grows_into_the_answer_and_every_post_is_recorded(chat, turn):
    await turn.display.update(draft(status="Reading https://example.com"))
    (first,) = chat.posts(turn.thread)
    assert first.buttons == ["stop"]
    assert "https://" not in first.text
    await turn.display.update(draft(LONG))
    assert "Paragraph 10" in first.text
    await turn.display.update(Reply(LONG, buttons=RATE, pictures=(CHART,), trace=(Thought("@here ```"),)))
    *parts, trace = posts = chat.posts(turn.thread)
    assert "\n\n".join(part.text for part in parts) == LONG
    assert [post.buttons for post in posts] == [[], [], ["good", "bad"], []]
    assert parts[-1].files == [("chart.png", "Rising prices", b"PNG")]
    assert trace.text.count("```") == 2
    assert turn.receipt.posts == tuple(post.id for post in posts)
    assert posts[0] is first


async def test_a_resumed_turn_replaces_all_that_the_dead_one_showed(turn):
    await turn.display.update(Reply(LONG))
    await turn.again().update(draft("Again"))
    await turn.again().update(Reply("Short"))
    assert turn.texts == ["Short"]
    await turn.again().update(Reply(LONG))
    assert "\n\n".join(turn.texts) == LONG


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(("dies_at", "first"), [(1, draft("Half")), (1, Reply(LONG)), (2, Reply(LONG))])
async def test_a_post_that_was_never_recorded_is_not_doubled(chat, turn, monkeypatch, late, dies_at, first):
    turn.receipt.dies_at = dies_at
    with pytest.raises(TurnLost):
        await turn.display.update(first)
    if late:
        chat.rest.nonces.clear()
        monkeypatch.setattr("bots.discord.display._NONCE_SECONDS", -1)
    await turn.again().update(Reply("Whole"))
    assert turn.texts == ["Whole"]


@pytest.mark.parametrize("status", [0, 500, 503])
@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("on", ["POST .*/threads", "POST .*/messages$"])
async def test_a_failed_call_is_busy_and_its_retry_posts_once(chat, turn, status, after_effect, on):
    chat.fail(status, after_effect=after_effect, on=on)
    with pytest.raises(PlatformBusy):
        await turn.display.update(Reply("Answer"))
    await turn.display.update(Reply("Answer"))
    assert turn.texts == ["Answer"]


async def test_a_worker_that_lost_its_turn_while_it_waited_writes_nothing(chat, turn):
    await turn.display.update(draft("Half"))
    chat.fail(429, retry_after=0.3)
    waiting = asyncio.create_task(turn.display.update(Reply("Stale")))
    while chat.calls[-1].status != 429:
        await asyncio.sleep(0)
    turn.receipt.lost, made = True, len(chat.calls)
    with pytest.raises(TurnLost):
        await waiting
    await turn.display.close()
    assert len(chat.calls) == made


async def test_a_draft_that_gets_no_answer_is_taken_down_only_by_its_owner(turn):
    await turn.display.update(draft("Half"))
    turn.receipt.lost = True
    await turn.display.close()
    assert len(turn.texts) == 1
    turn.receipt.lost = False
    await turn.display.close()
    assert turn.texts == []
    await turn.again().update(Reply("Whole"))
    assert turn.texts == ["Whole"]


async def test_drafts_leave_a_channels_last_edit_to_the_answer(chat, turn):
    chat.rest.limits = RateLimits()
    for number in range(9):
        await turn.display.update(draft(f"Draft {number}"))
    await turn.display.update(Reply("Answer"))
    assert turn.texts == ["Answer"]
    assert 429 not in {call.status for call in chat.calls}


async def test_a_crowd_over_the_global_limit_is_all_answered():
    async with (
        DiscordStandIn(rate_limits=True, specs=False) as chat,
        platform_named("discord", Settings(**chat.settings)) as platform,
    ):
        channels = [await chat.channel(f"room{number}") for number in range(80)]
        asked = [Message("1", ThreadId("discord", world.SERVER, at), Author("1"), "", time.time()) for at in channels]
        await asyncio.gather(*(deliver(Turn(chat, platform, message).display, Reply("Yes")) for message in asked))
        assert all(len(chat.posts(channel)) == 1 for channel in channels)


async def test_only_drafts_are_held_back_until_discord_objects(monkeypatch):
    async def admitted(priority):
        outcomes = [limits.admit("route", priority, counted=True) for _ in range(200)]
        return (await asyncio.gather(*outcomes, return_exceptions=True)).count(None)

    monkeypatch.setattr("bots.discord.rate_limit.monotonic", lambda: 100)
    limits = RateLimiter()
    assert [await admitted(Priority.DRAFT), await admitted(Priority.FINAL)] == [20, 200]
    limits.block(None, 0)
    assert [await admitted(Priority.DRAFT), await admitted(Priority.NO_WAIT)] == [0, 50]


async def test_a_deleted_draft_is_posted_anew_and_an_archived_thread_is_reopened(chat, turn):
    await turn.display.update(draft("Half"))
    chat.world.messages[turn.thread].clear()
    await turn.display.update(draft("More"))
    chat.world.channels[turn.thread]["thread_metadata"]["archived"] = True
    await turn.display.update(Reply("Whole"))
    assert turn.texts == ["Whole"]


@pytest.mark.parametrize("drafted", ["", "Half"])
@pytest.mark.parametrize("fate", ["deleted", "locked"])
async def test_a_deleted_or_locked_thread_is_unreachable(chat, turn, drafted, fate):
    await turn.display.update(draft(drafted))
    chat.world.channels[turn.thread]["thread_metadata"].update(archived=True, locked=True)
    if fate == "deleted":
        chat.delete_thread(turn.thread)
    with pytest.raises(Unreachable):
        await turn.display.update(Reply("Answer"))
    assert chat.posts(chat.general) == []


@pytest.mark.parametrize("denied", [world.CREATE_THREADS, world.SEND_IN_THREADS, world.CREATE_THREADS | world.HISTORY])
async def test_a_thread_that_turns_out_to_be_forbidden_gives_way_to_the_channel(chat, turn, denied):
    chat.world.denied[chat.general] = denied
    await turn.display.update(draft("Half"))
    await turn.again().update(Reply("Answer"))
    assert [post.text for post in chat.posts(chat.general)] == ["Answer"]


async def test_a_blocked_thread_name_is_replaced(chat, turn):
    chat.fail(400, code=200001)
    await turn.display.update(Reply("Answer"))
    assert chat.world.channels[turn.thread]["name"] == "Question"


async def test_a_chart_that_may_not_be_attached_leaves_the_answer_and_a_note(chat, turn):
    chat.world.denied[chat.general] = world.ATTACH
    await turn.display.update(Reply("x" * 2000, pictures=(CHART,)))
    assert "".join(turn.texts).count("x") == 2000
    assert "Attach Files" in turn.texts[-1]


@pytest.mark.parametrize("audience", [Audience.PRIVATE, Audience.DIRECT])
async def test_a_private_reply_to_a_plain_message_goes_by_direct_message_or_nowhere(chat, turn, audience):
    await turn.again(audience).update(Reply("Secret"))
    assert [post.text for post in chat.private_posts("ann")] == ["Secret"]
    chat.world.closed_dms.add(chat.user_id("ann"))
    with pytest.raises(Unreachable):
        await turn.platform.show(turn.message, audience, Receipt("other")).update(Reply("Secret"))
    assert turn.texts == chat.posts(chat.general) == []


async def test_an_aside_to_a_plain_message_is_silent(chat, turn):
    await turn.again(Audience.ASIDE).update(Reply("Noted"))
    assert chat.posts(turn.thread)[0].payload["flags"] & 1 << 12


@pytest.mark.parametrize("token", ["good", "expired", "blanked"])
async def test_a_private_answer_stays_private_whatever_became_of_its_token(chat, platform, inbox, token):
    await chat.slash("ask", question="Owls?", private=True)
    message = await inbox.next()
    if token == "expired":
        chat.world.interactions.clear()
    turn = Turn(chat, platform, replace(message, route="") if token == "blanked" else message)
    await turn.again(Audience.PRIVATE).update(Reply(LONG))
    posts = chat.private_posts("ann")
    assert "\n\n".join(post.text for post in posts[-3:]) == LONG
    assert len(posts) == (3 if token == "good" else 4)
    assert chat.posts(chat.general) == []


async def test_a_private_reply_to_a_public_command_leaves_the_public_post_alone(chat, platform, inbox):
    await chat.slash("ask", question="lessons")
    await Turn(chat, platform, await inbox.next()).again(Audience.PRIVATE).update(Reply("Secret"))
    assert [post.text for post in chat.posts(chat.general)] == ["> lessons"]
    assert [post.text for post in chat.private_posts("ann")] == ["Secret"]


async def test_a_command_is_answered_through_its_token_where_footnote_may_not_post(chat, platform, inbox):
    closed = await chat.channel("closed", denied=world.SEND | world.CREATE_THREADS)
    await chat.slash("ask", question="Owls?", channel=closed)
    turn = Turn(chat, platform, await inbox.next())
    await turn.display.update(Reply("Answer"))
    assert turn.texts == ["> Owls?", "Answer"]
