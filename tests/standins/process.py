"""The real `footnote` command, as a child process."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.standins.forking import ROOT, Fork

PYTHONPATH = os.pathsep.join([str(ROOT), str(ROOT / "tests/standins/guard")])


class Footnote:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def log(self):
        """All that it has printed so far."""
        return self._log.read_text()

    def signal(self, number):
        with suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def wait(self):
        return await self.process.wait()


def environment(env):
    inherited = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")}
    return {**inherited, "PYTHONPATH": PYTHONPATH, **{name: str(value) for name, value in env.items()}}


@asynccontextmanager
async def footnote(*arguments, env, forked=False):
    """Start it in an empty folder, so that it reads no `.env`, and kill it on leaving. A `Fork` starts much sooner."""
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        if forked:
            process = await Fork(arguments, env=environment(env), cwd=folder, stdout=log, stderr=log).start()
        else:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "bots.cli", *arguments),
                env=environment(env),
                cwd=folder,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        running = Footnote(process, log)
        try:
            yield running
        except BaseException:
            print(running.log[-8000:], file=sys.stderr)
            raise
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def output_of(*arguments, env, forked=False):
    """Run a command that must succeed, and return what it printed."""
    async with footnote(*arguments, env=env, forked=forked) as running:
        assert await running.wait() == 0
        return running.log
