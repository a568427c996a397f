"""The `footnote` command in a process that is forked from one that has done the imports.

Imports are most of what a short run costs. Use this where the subject is what the command does, and a new interpreter
where it is how Python starts or exits, or a variable that a library reads as it is imported.
"""

import asyncio
import gc
import multiprocessing
import os
import runpy
import signal
import socket
import sys
from pathlib import Path

from tests.standins.guard import sitecustomize as guard

ROOT = Path(__file__).parents[2]
IMPORTED = [
    __name__,
    "agent_core.models.endpoint",
    "agent_core.store.redis",
    "bots.cli.main",
    "bots.cli.serve",
    "bots.discord",
    "bots.slack",
    "bots.terminal.talk",
    "genai_prices.data",
    "httpcore2",
    "openai",
]


class Fork:
    """Behaves as asyncio's `Process` does. `stdin` is a few lines to pipe in, and `stdout` and `stderr` are paths."""

    def __init__(self, arguments, *, env, cwd, stdout, stderr, stdin=b""):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(IMPORTED)
        self._process = context.Process(target=_run, args=(arguments, env, cwd, stdin, stdout, stderr))

    async def start(self):
        await asyncio.to_thread(self._process.start)  # the first one waits for the imports
        return self

    @property
    def pid(self):
        return self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.02)
        return self.returncode


def _run(arguments, env, cwd, stdin, stdout, stderr):
    gc.freeze()  # a collection would write to every page that the processes share
    os.setsid()  # out of reach of the terminal of whoever runs the tests
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as pipe:
        pipe.write(stdin)
    os.dup2(reader, 0)
    sys.stdin = os.fdopen(0)
    for number, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    sys.path[:0] = env["PYTHONPATH"].split(os.pathsep)
    if Path(sys.path[0]) != ROOT:  # another copy of the source is to run
        for name in [name for name in sys.modules if name.partition(".")[0] in ("agent_core", "bots")]:
            del sys.modules[name]
    socket.socket.connect = guard.connect  # a new interpreter would have found it on PYTHONPATH
    sys.argv[1:] = arguments
    runpy.run_module("bots.cli", run_name="__main__")
