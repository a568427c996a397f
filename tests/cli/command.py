"""The real command, with its streams kept apart."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from tests.standins.process import environment


@dataclass
class Ran:
    code: int
    out: str
    err: str


@asynccontextmanager
async def started(*arguments, env=None, cwd, **streams):
    """`FOOTNOTE_TEST_COMMAND` names an installed copy to run instead of the checkout."""
    variables, command = environment(env or {}), [sys.executable, "-m", "bots.cli"]
    if installed := os.environ.get("FOOTNOTE_TEST_COMMAND"):
        command = [installed]
        del variables["PYTHONPATH"]
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    process = await asyncio.create_subprocess_exec(*command, *arguments, env=variables, cwd=cwd, **streams)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def run(*arguments, env=None, cwd, stdin=""):
    async with started(*arguments, env=env, cwd=cwd) as process:
        out, err = await process.communicate(stdin if isinstance(stdin, bytes) else stdin.encode())
    assert b"Traceback" not in err, err.decode()
    return Ran(process.returncode, out.decode(), err.decode())
