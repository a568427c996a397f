"""Every test here runs on SQLite and on a real Redis server."""

import asyncio
import random
from collections import defaultdict
from dataclasses import replace

import pytest

from agent_core.conversation import Attachment, Author, ThreadId
from agent_core.store import Admission, inbox_rules
from tests.store.messages import LANE, drain, message, names, next_ticket


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(inbox_rules, "TAKE_SECONDS", 0.02)


async def put_all(inbox, messages):
    return await asyncio.gather(*(inbox.put(LANE, each) for each in messages))


async def test_a_message_comes_out_whole(inbox):
    sent = replace(
        message("a", text="é😀\0\n", quoted="q", mentioned=True, trace=False, route="r", sent_at=1766674901.123456),
        author=Author("U1", "Ann", "Europe/Paris"),
        attachments=(Attachment("a.pdf", "application/pdf", 3, "where"),),
        offshoot=ThreadId("slack", "T1", "C1", "9"),
    )
    assert await inbox.put(LANE, sent) is Admission.STORED
    assert await inbox.first(LANE, sent.thread) == sent
    assert (await next_ticket(inbox)).message == sent


async def test_a_message_cut_inside_an_emoji_is_still_stored(inbox):
    await inbox.put(LANE, message("a", text="hi \ud83d"))
    assert (await next_ticket(inbox)).message.text == "hi ?"


async def test_a_repeat_is_dropped_before_during_and_after_its_turn(inbox):
    assert await put_all(inbox, [message("a")] * 2) == [Admission.STORED, Admission.REPEATED]
    ticket = await next_ticket(inbox)
    assert await inbox.put(LANE, message("a")) is Admission.REPEATED
    await inbox.finish(ticket)
    assert await inbox.put(LANE, message("a")) is Admission.REPEATED
    assert await inbox.waiting() == 0
    assert await inbox.first(LANE, message("a").thread) is None
    assert await inbox.has_seen(message("a"))
    assert not await inbox.has_seen(message("b"))


async def test_threads_run_side_by_side_and_each_in_order(inbox):
    await put_all(inbox, [message("a1", "a"), message("a2", "a"), message("b1", "b"), message("c1", "c")])
    first, second = await inbox.take([LANE], 2)
    assert names([first, second]) == ["a1", "b1"]
    await inbox.finish(first)
    await inbox.finish(first)
    assert names(await inbox.take([LANE], 9)) == ["c1", "a2"]
    assert await inbox.take([LANE], 9) == []
    assert await inbox.waiting() == 3


async def test_a_worker_takes_only_from_its_lanes_and_only_what_it_has_room_for(inbox):
    for lane in ("slack", "discord", "terminal:1"):
        await inbox.put(lane, message(lane))
    assert await inbox.take(["slack"], 0) == await inbox.take([], 9) == []
    assert {ticket.lane for ticket in await inbox.take(["slack", "discord"], 9)} == {"slack", "discord"}


async def test_a_waiting_worker_is_woken_by_another_process(inbox, opened, monkeypatch):
    monkeypatch.setattr(inbox_rules, "TAKE_SECONDS", 2.5)
    _, other = await opened()
    taking = asyncio.create_task(inbox.take([LANE], 1))
    await other.waiting()
    await other.put(LANE, message("a"))
    assert names(await taking) == ["a"]


@pytest.mark.parametrize("same_worker", [True, False])
async def test_a_lapsed_lease_is_taken_over_and_the_old_ticket_is_void(each_store, opened, same_worker):
    _, slow = await opened(lease_seconds=1)
    heir = slow if same_worker else (await opened(lease_seconds=1))[1]
    await put_all(slow, [message("a1", "a"), message("a2", "a")])
    old = await next_ticket(slow)
    new = await next_ticket(heir)
    assert new.message == old.message
    await slow.finish(old)
    await slow.release(old)
    assert await heir.renew([old, new]) == [False, True]
    await heir.finish(new)
    assert await drain(heir, 1) == ["a2"]


async def test_a_renewed_lease_outlasts_one_that_is_not(each_store, opened):
    _, inbox = await opened(lease_seconds=1)
    await put_all(inbox, [message("kept"), message("left")])
    kept, _ = await inbox.take([LANE], 2)
    taken = []
    while not taken:
        assert await inbox.renew([kept]) == [True]
        taken = await inbox.take([LANE], 2)
    assert names(taken) == ["left"]
    assert await inbox.renew([]) == []


async def test_a_released_message_goes_first(inbox):
    await put_all(inbox, [message("a"), message("b")])
    ticket = await next_ticket(inbox)
    await inbox.release(ticket)
    assert await inbox.renew([ticket]) == [False]
    assert await drain(inbox, 2) == ["a", "b"]


async def test_a_cancelled_take_keeps_no_lease(inbox):
    await inbox.put(LANE, message("a"))
    taking = asyncio.create_task(inbox.take([LANE], 1))
    await asyncio.sleep(0)
    if taking.cancel():
        await asyncio.wait([taking])
        assert names(await inbox.take([LANE], 1)) == ["a"]
    else:
        assert names(taking.result()) == ["a"]


@pytest.mark.parametrize(
    ("limit", "shared"),
    [("MOST_IN_THREAD", {"thread": "t"}), ("MOST_FROM_AUTHOR", {"author": "u"}), ("MOST_IN_ALL", {})],
)
async def test_a_message_past_a_cap_is_refused_until_there_is_room(inbox, monkeypatch, limit, shared):
    monkeypatch.setattr(inbox_rules, limit, 2)
    messages = [message(name, **shared) for name in "abc"]
    assert await put_all(inbox, messages) == [Admission.STORED, Admission.STORED, Admission.FULL]
    assert await inbox.put(LANE, messages[0]) is Admission.REPEATED
    await drain(inbox, 1)
    assert await inbox.put(LANE, messages[2]) is Admission.STORED


async def test_a_busy_person_does_not_hold_up_a_colleague(inbox):
    await put_all(inbox, [*(message(f"busy{n}", author="busy") for n in range(150)), message("quiet")])
    assert "quiet" in await drain(inbox, 5)


async def test_a_busy_server_does_not_hold_up_another(inbox, monkeypatch):
    monkeypatch.setattr(inbox_rules, "CROWD_IN_SPACE", 4)
    await put_all(inbox, [*(message(f"busy{n}") for n in range(50)), message("quiet", space="T2")])
    assert "quiet" in await drain(inbox, 6)


async def test_the_crowded_keep_a_share(inbox):
    await put_all(inbox, [message(f"busy{n}", author="busy") for n in range(5)])
    await put_all(inbox, [message(f"quiet{n}") for n in range(50)])
    assert {"busy3", "busy4"} <= set(await drain(inbox, 10))


async def test_a_crowd_fills_all_the_room_that_there_is(inbox):
    await put_all(inbox, [message(f"m{n}") for n in range(1000)])
    tickets = await inbox.take([LANE], 1000)
    assert len(set(names(tickets))) == 1000
    assert all(await inbox.renew(tickets))


async def test_withdrawing_spares_the_running_turn_and_other_people(inbox):
    await inbox.put(LANE, message("running", "a", "ann"))
    running = await next_ticket(inbox)
    await put_all(
        inbox, [message("behind", "a", "ann"), message("head", "b", "ann", "T2"), message("bob", "b", "bob", "T2")]
    )
    assert await inbox.withdraw("discord", "ann") == 0
    assert await inbox.withdraw("slack", "ann") == 2
    assert await inbox.renew([running]) == [True]
    await inbox.finish(running)
    assert await drain(inbox, 1) == ["bob"]
    assert await inbox.waiting() == 0


async def test_a_message_that_waited_too_long_is_dropped_even_from_a_dead_lane(inbox):
    await inbox.put("terminal:gone", message("orphan"), lifetime=0)
    await inbox.put(LANE, message("stale", "a"), lifetime=0)
    await inbox.put(LANE, message("fresh", "a"))
    assert await drain(inbox, 1) == ["fresh"]
    assert await inbox.waiting() == 0


@pytest.mark.parametrize("seed", range(3))
async def test_three_workers_finish_every_message_once_and_in_order(each_store, opened, seed):
    chance = random.Random(seed)
    inboxes = [(await opened(lease_seconds=600))[1] for _ in range(3)]
    messages = [message(f"m{n}", chance.randint(1, 12), chance.randint(1, 9)) for n in range(150)]
    finished, asked = defaultdict(list), defaultdict(list)

    async def work(inbox):
        while sum(map(len, finished.values())) < len(messages):
            for ticket in await inbox.take([LANE], chance.randint(1, 5)):
                await asyncio.sleep(0)
                if chance.random() < 0.2:
                    await inbox.release(ticket)
                else:
                    finished[ticket.message.thread].append(ticket.message.id)
                    await inbox.finish(ticket)

    async with asyncio.TaskGroup() as group:
        for inbox in inboxes:
            group.create_task(work(inbox))
        for each in messages:
            asked[each.thread].append(each.id)
            for inbox in chance.sample(inboxes, 2):
                await inbox.put(LANE, each)
    assert finished == asked
    assert await inboxes[0].waiting() == 0


async def test_the_operator_is_told_of_a_message_that_expires_unanswered(inbox, caplog):
    await inbox.put(LANE, message("old"), lifetime=0)
    await inbox.put(LANE, message("new"))
    assert await drain(inbox, 1) == ["new"]
    assert "dropped unanswered: 1." in caplog.text
