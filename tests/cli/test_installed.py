"""The main job, away from the checkout. CI runs these against the built wheel too."""

import asyncio
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.cli.command import invocation, run
from tests.standins.loopback import until
from tests.standins.process import ROOT


async def test_a_question_is_answered_through_a_tool(world, tmp_path):
    ran = await run("ask", "What is 8317 times 296?", env=world.env, cwd=tmp_path)
    assert ran.code == 0
    assert "2461832" in ran.out.replace(",", "")


async def test_doctor_finds_every_library_that_it_needs(world, tmp_path):
    assert (await run("doctor", env=world.env, cwd=tmp_path)).code == 0


async def test_the_procfile_answers_in_slack_under_a_process_manager_and_stops_cleanly(world, tmp_path):
    command, env = invocation(world.env)
    env["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{env['PATH']}"
    shutil.copy(ROOT / "Procfile", tmp_path)
    with (log := tmp_path / "log").open("wb") as output:
        honcho = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "honcho", "start", cwd=tmp_path, env=env, stdout=output, stderr=output
        )
    try:
        await world.slack.ready()
        sent = await world.slack.mention("What is 8317 times 296?")
        await until(lambda: any("2461832" in post.text.replace(",", "") for post in world.slack.posts(sent.thread)))
    finally:
        with suppress(ProcessLookupError):
            honcho.send_signal(signal.SIGTERM)
        await honcho.wait()
        print(log.read_text())
    assert "bot.1 stopped" in log.read_text()
    assert "Traceback" not in log.read_text()
