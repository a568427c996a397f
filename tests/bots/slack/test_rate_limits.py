"""Drafts and final answers under Slack's rate limits."""

import asyncio

from bots.slack import rate_limit
from bots.slack.rate_limit import RateLimit, RateLimits
from tests.bots.slack.conftest import draft, final, methods


def refusals(chat):
    return [call.method for call in chat.calls if call.outcome == "429"]


async def test_a_draft_is_dropped_under_a_rate_limit(chat, turn):
    await turn.show(draft(), draft("It"))
    chat.fail(429, retry_after=3600)
    await turn.show(draft("It is"), draft("It is Hyperion"), final("It is Hyperion."))
    assert methods(chat).count("chat.appendStream") == 1
    assert [post.text for post in chat.posts(turn.thread)] == ["It is Hyperion."]


async def test_a_final_outlasts_rate_limits_with_no_look_up(chat, turn):
    chat.fail(429, times=5, retry_after=0)
    await turn.show(final("Hyperion."))
    assert [post.text for post in chat.posts(turn.thread)] == ["Hyperion."]
    assert not any(call.method.startswith("conversations.") for call in chat.calls)


async def test_a_crowd_never_runs_into_a_workspace_limit(chat, ask):
    chat.server.rate_limits = True
    turns = await asyncio.gather(*(ask(chat.mention("Why?", channel=f"room-{number}")) for number in range(100)))
    for text in ("", "One", "Two", "Two three", "Two three four"):
        await asyncio.gather(*(turn.show(draft(text)) for turn in turns))
    await asyncio.gather(*(turn.show(final("Because.")) for turn in turns))
    await asyncio.gather(*(turn.display.close() for turn in turns))
    assert refusals(chat) == []
    assert all([post.text for post in chat.posts(turn.thread)] == ["Because."] for turn in turns)
    assert not any(chat.busy(turn.thread) for turn in turns)


async def test_finals_queue_for_a_busy_channel_and_drafts_keep_out_of_their_way(chat, ask):
    chat.server.rate_limits = True
    *turns, latecomer = [await ask() for _ in range(4)]
    finals = [asyncio.create_task(turn.show(final("Because."))) for turn in turns]
    await asyncio.wait(finals, return_when=asyncio.FIRST_COMPLETED)
    await latecomer.show(draft(), draft("Well"))
    await asyncio.gather(*finals)
    assert [len(chat.posts(turn.thread)) for turn in (*turns, latecomer)] == [1, 1, 1, 0]


def test_calls_come_back_as_the_window_moves_on(monkeypatch):
    monkeypatch.setattr(rate_limit, "monotonic", lambda: now)
    now, edits = 0, RateLimit(2, 60)
    edits.spend()
    edits.held += 1
    assert edits.spare == 0
    now = 61
    assert edits.spare == 1


def test_only_channels_in_use_keep_a_rate_limit():
    rate_limits = RateLimits()
    busy, idle = rate_limits.of("chat.postMessage", "busy"), rate_limits.of("chat.postMessage", "idle")
    busy.refused(3600)
    for number in range(2000):
        rate_limits.of("chat.postMessage", str(number))
    assert rate_limits.of("chat.postMessage", "busy") is busy
    assert rate_limits.of("chat.postMessage", "idle") is not idle
