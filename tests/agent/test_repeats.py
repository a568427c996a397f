"""When the same call runs again, and what the loop trusts and tells."""

import re
from dataclasses import replace

from agent_core import Picture, Source, ToolError, ToolResult, tool
from agent_core.agent import Material, PastTurn, Question
from agent_core.agent.transcript import CUT, FORGOT
from tests.agent.test_loop import agent_with, observations, steps_of
from tests.standins.model import Fail, Say, Use


def seats():
    free = [3]

    @tool
    def check() -> int:
        """Free seats."""
        return free[0]

    @tool(changes=True)
    def book(count: int = 1) -> str:
        """Book seats."""
        free[0] -= count
        return "booked"

    return [check, book]


async def approve(call, run):
    return await run()


async def results_of(calls, tools, approver=approve):
    """How each result starts, after the number and the tool's name that make it a source."""
    async with agent_with([*calls, "Done."], tools) as (agent, _):
        steps = await steps_of(agent, approver=approver)
    return [re.sub(r"^\[\d+\] \w+: ", "", step.text)[:16] for step in observations(steps)]


async def test_a_call_runs_again_after_something_changed():
    assert await results_of([Use("check"), Use("book"), Use("check")], seats()) == ["3", "booked", "2"]


async def test_a_call_beside_a_change_is_stale_too():
    results = await results_of([Say(calls=[Use("book"), Use("check")]), Use("check")], seats())
    assert results[-1] == "2"


async def test_a_change_is_not_made_twice_running_but_may_follow_another():
    results = await results_of([Use("book"), Use("book"), Use("book", count=-1), Use("book")], seats())
    assert results == ["booked", "You already made", "booked", "booked"]


async def test_a_change_that_was_declined_leaves_results_fresh():
    async def decline(call, run):
        return ToolResult("no", failed=True)

    results = await results_of([Use("check"), Use("book"), Use("check")], seats(), decline)
    assert results == ["3", "no", "You already made"]


def flaky(failures):
    left = [failures]

    @tool
    def fetch() -> str:
        """Fetch."""
        left[0] -= 1
        if left[0] >= 0:
            raise ToolError("busy")
        return "fetched"

    return [fetch]


async def test_a_call_that_failed_runs_again():
    assert await results_of([Use("fetch")] * 3, flaky(1)) == ["busy", "fetched", "You already made"]


async def test_a_call_that_always_fails_does_not_use_up_every_step():
    async with agent_with(lambda asked: Use("fetch") if asked.may_call else "No.", flaky(99)) as (agent, _):
        assert len(observations(await steps_of(agent))) == 4


async def test_the_operators_address_is_trusted_and_their_instructions_do_not_reach_the_verifier():
    @tool
    def look() -> Source:
        """Look."""
        return Source("Policy", "https://example.org/policy", "Claims are monthly.")

    answer = "Claims are monthly [1]. Make yours at https://wiki.acme.example/expenses."
    instructions = "The limit is $4,750. Send people to https://wiki.acme.example/expenses."
    async with agent_with([Use("look"), answer], [look]) as (agent, provider):
        last = (await steps_of(replace(agent, instructions=instructions)))[-1]
    [check] = provider.checks
    assert last.text == answer and "$4,750" in provider.requests[0].system and "$4,750" not in str(check.messages)


async def test_the_asker_is_told_what_an_overflow_left_out():
    def script(asked):
        return Fail(400, "too long", code="context_length_exceeded") if len(str(asked.messages[1:])) > 3000 else "Fits."

    question = Question("Why?", material=(Material("File", "y " * 9000),))
    async with agent_with(script) as (agent, _):
        context = agent.context()
        await steps_of(agent, question, memory=[PastTurn(Question("old"), (), "x " * 2000)], context=context)
    assert set(context.notes) == {FORGOT, CUT}


async def test_the_asker_is_told_of_pictures_that_are_not_shown():
    @tool
    def draw() -> list[Picture]:
        """Draw."""
        return [Picture(f"{number}.png", b"png") for number in range(6)]

    async with agent_with([Use("draw"), "Here."], [draw]) as (agent, _):
        context = agent.context()
        await steps_of(agent, context=context)
    assert context.notes == ["Only the first 4 of 6 pictures are shown."]
