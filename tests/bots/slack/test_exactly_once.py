"""A reply appears once, despite failed calls and workers that take over."""

import asyncio

import pytest

from agent_core.conversation import Audience, TurnLost
from tests.bots.slack.conftest import deliver, draft, final, methods
from tests.standins.core import Receipt
from tests.standins.loopback import until

LONG = " ".join(["word"] * 5000)
SHOWN_SO_FAR = {
    "sign": [draft()],
    "stream": [draft(), draft("Old")],
    "edited draft": [draft(), draft("Older"), draft("Old")],
    "final": [draft(), final("Old.")],
    "streamed final": [draft(), draft("Old"), final("Old.")],
    "long final": [final(LONG)],
}


def assert_one_answer(chat, turn):
    assert [(post.text, post.streaming) for post in chat.posts(turn.thread)] == [("New.", False)]
    assert turn.receipt.posts == (chat.posts(turn.thread)[0].id,)
    assert not chat.busy(turn.thread)


@pytest.mark.parametrize("stage", SHOWN_SO_FAR)
@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("drafts", [[], [draft(), draft("New")]])
async def test_a_resumed_turn_replaces_whatever_a_dead_worker_left(chat, turn, stage, recorded, drafts):
    turn.receipt.forgetful = not recorded
    await turn.show(*SHOWN_SO_FAR[stage])
    resumed = turn.taken_over()
    await resumed.show(*drafts, final("New."))
    await resumed.display.close()
    assert_one_answer(chat, resumed)


async def test_a_resumed_turn_leaves_other_answers_alone(chat, ask):
    first = await ask()
    second = await ask(chat.say("And the oldest?", first.thread))
    await first.show(draft(), draft("Hyp"), final("Hyperion."))
    await second.taken_over().show(draft(), final("Methuselah."))
    assert [post.text for post in chat.posts(first.thread)] == ["Hyperion.", "Methuselah."]


@pytest.mark.parametrize("status", [0, 500, "internal_error"])
@pytest.mark.parametrize("after_effect", [True, False])
@pytest.mark.parametrize("failing", range(3))
async def test_a_write_whose_fate_is_unknown_is_not_doubled(chat, turn, status, after_effect, failing):
    for at, reply in enumerate([draft("N"), draft("New"), final("New.")]):
        if at == failing:
            chat.fail(status, after_effect=after_effect)
        await turn.show(reply)
    await turn.display.close()
    assert_one_answer(chat, turn)


async def test_each_part_of_a_long_answer_is_posted_once_over_dropped_connections(chat, turn):
    chat.fail(0, times=3, after_effect=True, method="chat.postMessage")
    await turn.show(final(LONG))
    assert " ".join(post.text for post in chat.posts(turn.thread)) == LONG


async def test_a_briefing_is_sent_once(chat, slack, turn):
    receipt = Receipt("briefing", forgetful=True)
    await deliver(slack.show(turn.message, Audience.DIRECT, receipt), final("Rain."))
    await deliver(slack.show(turn.message, Audience.DIRECT, receipt.taken_over()), final("Rain."))
    assert [post.text for post in chat.private_posts("ann")] == ["Rain."]


@pytest.mark.parametrize("stage", ["sign", "stream", "edited draft"])
async def test_a_frozen_worker_that_wakes_writes_nothing(chat, turn, stage):
    await turn.show(*SHOWN_SO_FAR[stage])
    await turn.taken_over().show(draft(), draft("New"))
    before = methods(chat)
    with pytest.raises(TurnLost):
        await turn.show(final("Old."))
    await turn.display.close()
    assert methods(chat) == before
    assert chat.busy(turn.thread)


LATE_WRITES = [
    ("agents.sessions.setStatus", [], draft()),
    ("chat.postMessage", [draft()], final("Old.")),
    ("chat.startStream", [draft()], draft("Old")),
    ("chat.appendStream", SHOWN_SO_FAR["stream"], draft("Old news")),
    ("chat.stopStream", SHOWN_SO_FAR["stream"], final("Old.")),
    ("chat.update", SHOWN_SO_FAR["edited draft"], draft("Old news")),
    ("chat.update", SHOWN_SO_FAR["edited draft"], final("Old.")),
]


@pytest.mark.parametrize(("method", "before", "late"), LATE_WRITES)
@pytest.mark.parametrize("lands", ["before", "during", "after"])
@pytest.mark.parametrize("cancelled", [False, True])
async def test_a_write_in_flight_as_the_turn_is_lost_leaves_one_answer(
    chat, turn, method, before, late, lands, cancelled
):
    await turn.show(*before)
    gate = chat.server.gates[method] = asyncio.Event()
    writing = asyncio.create_task(turn.show(late))
    await until(lambda: method not in chat.server.gates)
    resumed = turn.taken_over()

    async def wake(now):
        if now == lands:
            if cancelled:
                writing.cancel()
            gate.set()
            await asyncio.gather(writing, return_exceptions=True)
            await turn.display.close()

    await wake("before")
    await resumed.show(draft(), draft("New"))
    await wake("during")
    await resumed.show(final("New."))
    await resumed.display.close()
    await wake("after")
    assert_one_answer(chat, resumed)


@pytest.mark.parametrize(("method", "late"), [("chat.startStream", draft("Old")), ("chat.postMessage", final("Old."))])
@pytest.mark.parametrize("failing", ["conversations.replies", "chat.delete"])
async def test_a_late_post_is_withdrawn_even_if_slack_fails_at_first(chat, turn, method, late, failing):
    await turn.show(draft())
    gate = chat.server.gates[method] = asyncio.Event()
    writing = asyncio.create_task(turn.show(late))
    await until(lambda: method not in chat.server.gates)
    resumed = turn.taken_over()
    await resumed.show(final("New."))
    await resumed.display.close()
    gate.set()
    with pytest.raises(TurnLost):
        await writing
    assert len(chat.posts(turn.thread)) == 2

    chat.fail(500, times=2, method=failing)
    await turn.display.close()
    assert [call.outcome for call in chat.calls if call.method == failing][-3:] == ["500", "500", "ok"]
    assert_one_answer(chat, resumed)


async def test_a_late_stream_that_cannot_be_deleted_is_left_marked_for_the_new_worker(chat, turn):
    await turn.show(draft())
    gate = chat.server.gates["chat.startStream"] = asyncio.Event()
    writing = asyncio.create_task(turn.show(draft("Old")))
    await until(lambda: "chat.startStream" not in chat.server.gates)
    resumed = turn.taken_over()
    await resumed.show(draft())
    gate.set()
    with pytest.raises(TurnLost):
        await writing

    chat.fail(500, times=4, method="chat.delete")
    await turn.display.close()
    assert [(post.text, post.streaming) for post in chat.posts(turn.thread)][-1] == ("Old", False)
    await resumed.show(final("New."))
    await resumed.display.close()
    assert_one_answer(chat, resumed)
