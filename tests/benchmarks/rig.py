"""A bot in a process of its own, between the stand-ins, and what it uses. Linux only, as it reads /proc."""

import asyncio
import itertools
import os
import re
import sys
import time
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_core.grounding.notes import NOT_YET
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import until
from tests.standins.model import model_standin
from tests.standins.process import environment
from tests.standins.slack import SlackStandIn

STANDINS = {"slack": SlackStandIn, "discord": partial(DiscordStandIn, specs=False)}
ANSWER = "word " * 199 + "END"


class Rig:
    def __init__(self, chat, provider, process, folder):
        self.chat, self.provider, self._proc = chat, provider, Path(f"/proc/{process.pid}")
        self.folder = folder
        self._askers = itertools.count()
        self._latest = []

    @property
    def cpu(self):
        """Seconds."""
        user, system = (self._proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def memory(self, field="VmRSS"):
        """Megabytes."""
        return int(re.search(rf"{field}:\s+(\d+)", (self._proc / "status").read_text())[1]) / 1024

    @property
    def children_memory(self):
        """The sum of their peaks, in megabytes."""
        total = 0
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError, TypeError):  # it has just ended
                if f"PPid:\t{self._proc.name}\n" in (text := status.read_text()):
                    total += int(re.search(r"VmHWM:\s+(\d+)", text)[1])
        return total / 1024

    async def ask(self, count=1, channels=1, poll=0.02, text="What is new?", **more):
        """That many people ask at once. Returns the seconds until the last is shown a whole answer, checked or not."""
        started = time.perf_counter()
        self._latest = waiting = [
            await self.chat.mention(text, user=f"p{asker}", channel=f"room{asker % channels}", **more)
            for asker in itertools.islice(self._askers, count)
        ]
        async with asyncio.timeout(30 + 2 * count):
            while waiting := list(itertools.dropwhile(self._is_answered, waiting)):
                await asyncio.sleep(poll)
        return time.perf_counter() - started

    async def until_checked(self, *questions):
        """Wait for the checks of the answers that these questions, or else those of the last `ask`, were shown."""
        await until(lambda: not any(map(self.awaits_check, questions or self._latest)))

    def awaits_check(self, question):
        return any(NOT_YET in post.text for post in self.chat.posts(question.thread))

    def _is_answered(self, question):
        posts = self.chat.posts(question.thread)
        return any("END" in post.text and not post.streaming and "stop" not in post.buttons for post in posts)


@asynccontextmanager
async def rig(bot, platform, script, env=(), workers=0, **options):
    """`bot` is "footnote", "watched" or "floor". It has answered one question by the time that this yields.

    With `workers`, its own process only listens.
    """
    command = ["-m", "bots.cli", "run"] if bot == "footnote" else ["-m", f"tests.benchmarks.{bot}", platform]
    commands = [[*command, platform], *[[*command, "worker"]] * workers] if workers else [command]
    async with STANDINS[platform](**options) as chat, model_standin(lambda asked: ANSWER) as provider:
        with TemporaryDirectory() as folder:
            env = {"FOOTNOTE_DATA_DIR": folder, **chat.env, **provider.env, **dict(env)}
            with Path(folder, "log").open("w") as log:
                start = partial(
                    asyncio.create_subprocess_exec, env=environment(env), cwd=folder, stdout=log, stderr=log
                )
                processes = [await start(sys.executable, *command) for command in commands]
            try:
                await chat.ready()
                await asyncio.sleep(3)  # discord.py waits two seconds for its servers
                await (ready := Rig(chat, provider, processes[0], folder)).ask()
                provider.script = script
                yield ready
            except Exception:
                print(Path(folder, "log").read_text()[-4000:], file=sys.stderr)
                raise
            finally:
                for process in processes:
                    with suppress(ProcessLookupError):
                        process.kill()
                    await process.wait()
