"""`chat` and `ask` as real processes: in pipes, and on a real terminal."""

import asyncio
import csv
import json
import os
import re
import signal

import pytest

from agent_core.evaluation import read_cases
from tests.bots.cli.command import on_a_terminal, run, run_forked, started
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, model_standin
from tests.standins.services import services

TOOL = '''
from pathlib import Path
from agent_core.tools import tool

@tool(changes=True)
def touch(name: str) -> str:
    """Make a file."""
    Path(name).touch()
    return "made"
'''


def script(asked):
    if asked.results:
        return f"It came to **{asked.results[-1]}**"
    if asked.question.startswith("sum "):
        return Use("calculate", expression=asked.question[4:])
    if asked.question.startswith("touch "):
        return Use("touch", name=asked.question[6:])
    if asked.question == "ramble":
        return Say("Once upon a time " * 20, chunks=2, hold=asyncio.Event())
    return Fail(401) if asked.question == "fail" else f"Question {len(asked.texts('user'))} here."


@pytest.fixture
async def provider():
    async with model_standin(script) as provider:
        yield provider


@pytest.fixture
def here(provider, tmp_path):
    (tmp_path / "touch.py").write_text(TOOL)
    return {"cwd": tmp_path, "env": {**provider.env, "FOOTNOTE_TOOL_MODULES": "touch.py", "TERM": "xterm"}}


async def test_a_typed_chat_streams_stops_asks_for_approval_and_leaves(here, provider, tmp_path):
    async with on_a_terminal("chat", "-v", **here) as (person, process):
        await person.sees("Ctrl-D leaves. >")
        person.types("um 6*7\x01s\r")
        await person.sees('calculate(expression="6*7")', "It came to")
        person.types("ramble\r")
        await person.sees("Once upon a time", "Ctrl-C stops")
        person.types("\x03")
        await until(lambda: provider.requests[-1].abandoned)
        person.types("touch made\r")
        await person.sees("Type approve or deny.")
        assert not (tmp_path / "made").exists()
        person.types("approve\r")
        await until((tmp_path / "made").exists)
        person.types("\x04")
        assert await process.wait() == 0


async def test_ask_takes_an_approval_from_the_keyboard(here, tmp_path):
    async with on_a_terminal("ask", "touch made", **here) as (person, process):
        await person.sees("Type approve or deny.")
        person.types("approve\n")
        assert await process.wait() == 0
    assert (tmp_path / "made").exists()


async def test_bare_run_is_a_piped_chat_that_remembers_and_approves_nothing(here, tmp_path):
    ran = await run("run", stdin=b"\xef\xbb\xbfsum 8317*296\r\n\r\ncaf\xe9\r\ntouch made\nlast", **here)
    assert (ran.code, ran.err) == (0, "")
    assert re.search(r"^It came to \*\*.*2,?461,?832.*Question 2 here.*denied.*Question 4 here", ran.out, re.DOTALL)
    assert not (tmp_path / "made").exists()


async def test_exit_and_quit_leave_the_chat_unless_they_are_part_of_a_question(here, provider):
    assert (await run_forked("chat", stdin="exit polls\nExit\nhello\n", **here)).code == 0
    async with on_a_terminal("chat", **here) as (person, process):
        await person.sees("Ctrl-D leaves. >")
        person.types("/quit\r")
        assert await process.wait() == 0
    assert [asked.question for asked in provider.requests] == ["exit polls"]


async def test_ratings_in_the_chat_reach_stats_and_feedback(here, cli, tmp_path):
    await run_forked("chat", stdin="hello\n+\nsum 2+2\n-\n=1+1 is what?\n-\n", **here)

    stats = json.loads((await cli("stats", "--json")).out)
    assert (stats["questions"], stats["up"], stats["down"]) == (3, 1, 2)
    assert "3 questions" in (await cli("stats", "--days", "7")).out
    assert '> sum 2+2\ncalculate(expression="2+2")' in (await cli("feedback")).out

    for name in ("bad.jsonl", "bad.csv"):
        assert (await cli("feedback", "--out", name)).code == 0
    rows = [json.loads(line) for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    assert [(row["question"], row["answer"]) for row in rows] == [("=1+1 is what?", ""), ("sum 2+2", "")]
    assert rows[1]["trace"][0]["tool"] == "calculate"
    cells = csv.DictReader((tmp_path / "bad.csv").read_text("utf-8-sig").splitlines())
    assert [row["question"] for row in cells] == ["'=1+1 is what?", "sum 2+2"]
    filled = (tmp_path / "bad.csv").read_text("utf-8").replace(',"",', ',"4",')
    (tmp_path / "filled.csv").write_text(filled, "utf-8")
    assert [case.question for case in read_cases(tmp_path / "filled.csv")] == ["=1+1 is what?", "sum 2+2"]
    assert "File exists" in (await cli("feedback", "--out", "bad.csv")).err


async def test_ask_keeps_stdout_for_the_answer_and_remembers_only_named_threads(here):
    traced = await run_forked("ask", "sum", "1+2", "--trace", "--thread", "t", **here)
    assert traced.out.startswith("It came to")
    assert 'calculate(expression="1+2")' in traced.err
    again, fresh = await asyncio.gather(
        run_forked("ask", "hi", "--thread", "t", **here), run_forked("ask", "hi", **here)
    )
    assert (again.out.splitlines()[0], fresh.out) == ("Question 2 here.", "Question 1 here.\n")


async def test_ask_gives_json_with_sources_steps_and_usage(here, provider):
    provider.script = [Use("wikipedia_read", title="Brad Pitt"), "He is an actor [1]."]
    async with services() as world:
        ran = await run("ask", "Who is Brad Pitt?", "--json", cwd=here["cwd"], env={**here["env"], **world.env})
    found = json.loads(ran.out)
    assert (ran.code, ran.err, found["answer"]) == (0, "", "He is an actor [1].")
    assert [(source["number"], source["title"]) for source in found["sources"]] == [(1, "Brad Pitt")]
    assert [step["kind"] for step in found["steps"]] == ["action", "observation"]
    assert found["usage"]["input_tokens"] > 0


async def test_a_failed_answer_is_on_stderr_with_a_failing_status(here):
    ran = await run_forked("ask", "fail", **here)
    assert (ran.code, ran.out) == (1, "")
    assert "OPENAI_API_KEY" in ran.err


async def test_ctrl_c_in_a_pipe_stops_the_answer_and_leaves_quietly(here, provider):
    async with started("chat", **here) as process:
        process.stdin.write(b"ramble\nhello\n")
        await until(lambda: provider.requests)
        process.send_signal(signal.SIGINT)
        assert await process.wait() == 130
        assert await process.stderr.read() == b""
    assert len(provider.requests) == 1


async def test_a_closed_pipe_ends_the_chat_quietly(here, provider):
    reader, writer = os.pipe()
    os.close(reader)
    async with started("chat", stdout=writer, **here) as process:
        os.close(writer)
        _, err = await process.communicate(b"one\ntwo\n")
    assert (err, len(provider.requests)) == (b"", 1)
