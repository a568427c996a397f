import asyncio

import pytest

from agent_core.conversation import ToolCall
from agent_core.runtime import approvals, last_attempt
from agent_core.runtime.records.progress import Progress
from agent_core.runtime.replies.drafts import Draft
from tests.standins.loopback import until
from tests.standins.model import Say, Use

TOOL = '''
import asyncio
from pathlib import Path

from agent_core import Source, ToolError, tool


@tool(changes=True)
async def file_ticket(title: str) -> str | Source:
    """File a ticket."""
    with Path(__file__).with_name("tickets").open("a") as tickets:
        print(title, file=tickets)
    if title == "slow":
        await asyncio.sleep(600)
    if title == "linked":
        return Source("Ticket 7", "https://tracker.example/7", "Filed.")
    if title == "refused":
        raise ToolError("The tracker is busy.")
    return "Filed."
'''


@pytest.fixture
async def tickets(bot, tmp_path):
    (tmp_path / "tracker.py").write_text(TOOL)
    (path := tmp_path / "tickets").touch()
    bot.script = lambda asked: asked.results[-1][7:-8] if asked.results else Use("file_ticket", title=asked.question)
    await bot.start(FOOTNOTE_TOOL_MODULES=tmp_path / "tracker.py")
    return lambda: path.read_text().splitlines()


async def request_for(bot, title):
    question = await bot.hears(bot.chat.mention(title))
    [request] = await until(lambda: [post for post in bot.chat.posts(question.thread) if "approve" in post.buttons])
    return question, request


@pytest.mark.parametrize("how", ["word", "button"])
async def test_only_the_asker_can_approve_after_seeing_the_arguments(bot, tickets, how):
    question, request = await request_for(bot, "printer on fire")
    assert '"title": "printer on fire"' in request.text

    def approve(user):
        if how == "word":
            return bot.chat.say("Approve", thread=question.thread, user=user)
        return bot.chat.press(request, "approve", user=user)

    await bot.hears(approve("bob"))
    await until(lambda: "can decide that" in bot.told("bob", question))
    assert tickets() == []
    await bot.does(approve("ann"))
    assert tickets() == ["printer on fire"] and "Filed." in bot.answers(question)[0].text
    assert not any("approve" in post.buttons for post in bot.chat.posts(question.thread))


async def test_a_call_is_shown_as_waiting_until_it_is_approved(bot, tickets):
    question, request = await request_for(bot, "slow")

    def shown():
        return str(bot.chat.posts(question.thread)).replace("\\", "")

    await until(lambda: "Waiting for approval to run file_ticket" in shown())
    assert "Using file_ticket" not in shown()
    await bot.hears(bot.chat.press(request, "approve"))
    await until(lambda: "Using file_ticket" in shown())


async def test_a_draft_shows_a_calls_own_status_only_once_it_no_longer_waits():
    draft, call = Draft("turn", str), ToolCall("1", "file_ticket", {}, "Filing a ticket")
    draft.traced = True
    draft.add(call)
    with draft.awaiting_approval(call):
        waiting = await draft.reply()
    running = await draft.reply()
    assert waiting.status == waiting.trace[0].status == "Waiting for approval to run file_ticket"
    assert running.status == running.trace[0].status == "Filing a ticket"


async def test_a_denied_call_is_not_run(bot, tickets):
    question, request = await request_for(bot, "nonsense")
    await bot.does(bot.chat.press(request, "deny"))
    assert tickets() == [] and "did not approve" in bot.answers(question)[0].text


async def test_a_call_that_nobody_approves_in_time_is_not_run(bot, tickets, monkeypatch):
    monkeypatch.setattr(approvals, "WAIT_SECONDS", 0)
    question = await bot.ask("nonsense")
    assert tickets() == [] and "Not approved in time" in bot.told("ann", question)


async def test_a_call_cut_off_by_a_restart_is_not_run_twice(bot, tickets):
    question, request = await request_for(bot, "slow")
    await bot.hears(bot.chat.press(request, "approve"))
    await until(tickets)
    await bot.start()
    await bot.idle()
    assert tickets() == ["slow"] and "may have run" in bot.answers(question)[0].text


async def test_stopping_a_turn_withdraws_its_request(bot, tickets):
    question, _ = await request_for(bot, "nonsense")
    await bot.follow(question, "stop")
    assert not any("approve" in post.buttons for post in bot.chat.posts(question.thread))
    await bot.follow(question, "approve")
    assert tickets() == [] and "Nothing awaits approval" in bot.told("ann", question)


async def test_a_plain_yes_approves_only_while_a_request_waits(bot, tickets):
    question, _ = await request_for(bot, "printer")
    yes = await bot.follow(question, "Yes!")
    await bot.does(bot.chat.redeliver(yes))
    bot.script = lambda asked: "Yes to what?"
    await bot.follow(question, "yes")
    assert tickets() == ["printer"] and [asked.question for asked in bot.asked] == ["printer", "printer", "yes"]


async def replayed(bot, title, answer):
    """The question, after a restart that came between its approved call and its answer."""
    bot.script = lambda asked: asyncio.Future() if asked.results else Use("file_ticket", title=title)
    question, request = await request_for(bot, title)
    await bot.hears(bot.chat.press(request, "approve"))
    await until(lambda: bot.asked[-1].results)
    bot.script = lambda asked: answer if asked.results else Use("file_ticket", title=title)
    await bot.start()
    await bot.idle()
    return question


async def test_a_call_that_is_replayed_after_a_restart_keeps_its_sources(bot, tickets):
    question = await replayed(bot, "linked", "It is filed [1].")
    assert tickets() == ["linked"] and "[1] Ticket 7: Filed." in bot.asked[-1].results[0]
    assert "https://tracker.example/7" in bot.told("ann", question)


async def test_a_failed_call_runs_again_only_with_a_new_approval(bot, tickets):
    bot.script = lambda asked: "It failed." if len(asked.results) == 2 else Use("file_ticket", title="refused")
    question, first = await request_for(bot, "refused")
    await bot.hears(bot.chat.press(first, "approve"))
    [second] = await until(lambda: [post for post in bot.chat.posts(question.thread) if "run it again" in post.text])
    assert tickets() == ["refused"]
    await bot.does(bot.chat.press(second, "approve"))
    assert tickets() == ["refused", "refused"]


@pytest.mark.parametrize("slow", ["printer on fire", "research: heat pumps"])
async def test_after_two_crashes_no_turn_waits_for_anothers_approval_or_research(bot, tickets, monkeypatch, slow):
    start = Progress.__init__

    def after_two_crashes(self, records, message, fields, confirm):
        start(self, records, message, fields | {"attempts": "2"}, confirm)

    monkeypatch.setattr(Progress, "__init__", after_two_crashes)
    monkeypatch.setattr(last_attempt, "ALONE_SECONDS", 600)
    first = Say("Planning", hold=asyncio.Event()) if "research" in slow else Use("file_ticket", title=slow)
    bot.script = lambda asked: "Quickly answered." if asked.question == "quick" else first
    await bot.chat.mention(slow)
    await until(lambda: bot.asked)
    question = await bot.chat.mention("quick", user="bob")
    await until(lambda: bot.answers(question))
    assert "Quickly answered." in bot.texts(question)[0]
