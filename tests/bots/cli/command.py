"""The real command, with its streams kept apart."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.standins.forking import Fork
from tests.standins.loopback import until
from tests.standins.process import environment


@dataclass
class Ran:
    code: int
    out: str
    err: str


def invocation(env):
    """The command and its environment. `FOOTNOTE_TEST_COMMAND` names an installed copy to run instead."""
    variables, command = environment(env), [sys.executable, "-m", "bots.cli"]
    if installed := os.environ.get("FOOTNOTE_TEST_COMMAND"):
        command = [installed]
        del variables["PYTHONPATH"]
    return command, variables


@asynccontextmanager
async def started(*arguments, env=None, cwd, **streams):
    command, variables = invocation(env or {})
    # In a session of its own, it cannot reach the terminal of whoever runs the tests.
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "start_new_session": True} | streams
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
    return _ran(process, out, err)


async def run_forked(*arguments, env=None, cwd, stdin=""):
    """As `run`, without the wait for imports. An installed copy cannot be forked, so it starts as usual."""
    if os.environ.get("FOOTNOTE_TEST_COMMAND"):
        return await run(*arguments, env=env, cwd=cwd, stdin=stdin)
    with TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        process = Fork(arguments, env=environment(env or {}), cwd=cwd, stdin=stdin.encode(), stdout=out, stderr=err)
        await process.start()
        try:
            await process.wait()
        finally:
            process.kill()
        return _ran(process, out.read_bytes(), err.read_bytes())


def _ran(process, out, err):
    assert b"Traceback" not in err, err.decode()
    return Ran(process.returncode, out.decode(), err.decode())


class Person:
    def __init__(self, descriptor):
        self._descriptor, self._output = descriptor, b""

    def read(self):
        with suppress(OSError):
            self._output += os.read(self._descriptor, 65536)

    def types(self, keys):
        self._output = b""
        os.write(self._descriptor, keys.encode())

    async def sees(self, *texts):
        def screen():
            return " ".join(re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", " ", self._output.decode(errors="replace")).split())

        try:
            await until(lambda: all(text in screen() for text in texts))
        except TimeoutError:
            raise AssertionError(f"{texts} not in {screen()!r}") from None
        return screen()


@asynccontextmanager
async def on_a_terminal(*arguments, cwd, env):
    ours, theirs = os.openpty()
    person, loop = Person(ours), asyncio.get_running_loop()
    loop.add_reader(ours, person.read)
    env = {**env, "PROMPT_TOOLKIT_NO_CPR": "1", "COLUMNS": "100", "LINES": "40"}
    try:
        async with started(*arguments, cwd=cwd, env=env, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            yield person, process
    finally:
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)
