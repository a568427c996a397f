"""`make bench [ARGS="cpu crowd …"]`: Footnote beside its peers and a bare bot. Only ratios within a run mean much."""

import asyncio
import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.benchmarks import library, permissions, stacks
from tests.benchmarks.features import dead_collector, statistics, sub_agents
from tests.benchmarks.heavy import heavy_things
from tests.benchmarks.prefix import ALONE, MIXED, repeated_share
from tests.benchmarks.rig import ANSWER, STANDINS, rig
from tests.benchmarks.tables import measure_tables
from tests.standins.model import Say, Use, model_standin
from tests.standins.process import ROOT, environment
from tests.standins.redis_server import RedisServer

HERE = Path(__file__).parent
PEERS = Path(os.environ.get("FOOTNOTE_BENCH_PEERS", ROOT / ".venv-peers"))
NO_CAP = {"FOOTNOTE_DAILY_TOKENS": "0"}


def report(work, found, met):
    print(f"| {work} | {found} | {'' if met is None else 'yes' if met else 'NO'} |", flush=True)


def streaming(asked):
    return Say(ANSWER, chunks=100, seconds=2)


@contextmanager
def store(name):
    with TemporaryDirectory() as folder:
        if name == "SQLite":
            yield {"FOOTNOTE_DATA_DIR": folder}
        else:
            with RedisServer(Path(folder)) as server:
                yield {"REDIS_URL": server.url}


async def cpu():
    if not PEERS.exists():
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, PEERS], check=True)
        subprocess.run([uv, "pip", "install", "--quiet", "--python", PEERS, "-r", HERE / "peers.txt"], check=True)

    async def measure(name, url, at_once):
        python = sys.executable if name == "footnote" else PEERS / "bin/python"
        command = (python, HERE / "stacks.py", name, url, str(max(20, 2 * at_once)), str(at_once))
        process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, env=environment({}))
        return float((await process.communicate())[0])

    for label, seconds, at_once in (("in one burst", 0, 1), ("over 1 s, alone", 1, 1), ("over 2 s, 50 at once", 2, 50)):
        answer = Say(stacks.ANSWER, chunks=200, seconds=seconds)
        async with model_standin(
            lambda asked, say=answer: say if asked.results else Use("timetable", line="north"), like="llama.cpp"
        ) as model:
            names = ("footnote", "langchain", "openai_agents", "pydantic_ai")
            costs = {name: await measure(name, model.url, at_once) for name in names}
        ratio = costs["footnote"] / min(costs[name] for name in names[1:])
        found = ", ".join(f"{name.replace('_', '-')} {cost:.1f} ms" for name, cost in costs.items())
        report(f"CPU a turn, 200 chunks {label}", f"**{ratio:.2f}x** the best peer: {found}", ratio <= 0.34)


async def crowd():
    async def once(bot, platform, count):
        async with rig(bot, platform, streaming) as running:
            before, seconds = running.cpu, await running.ask(count)
            await asyncio.sleep(1)  # whatever follows the last answer counts too
            return seconds, running.cpu - before, running.memory("VmHWM")

    for platform in STANDINS:
        for count in (200, 1000):
            runs = [[await once(bot, platform, count) for bot in ("footnote", "floor")] for _ in range(3)]
            (seconds, used, memory), (floor_seconds, floor_used, _) = (
                map(median, zip(*bot, strict=True)) for bot in zip(*runs, strict=True)
            )
            found = (
                f"**{seconds / floor_seconds:.2f}x** the floor's time ({seconds:.1f} s), "
                f"**{used / floor_used:.2f}x** its CPU ({used:.1f} s), {memory:.0f} MB"
            )
            lean = used <= {"slack": 1.5, "discord": 1.3}[platform] * floor_used and memory <= 110
            met = lean if count == 200 else seconds <= 1.25 * floor_seconds
            report(f"{count:,} at once, {platform.title()}", found, met)


async def workers():
    async def seconds_with(count):
        with store("Redis") as env:
            async with rig("footnote", "slack", lambda asked: ANSWER, env | NO_CAP, workers=count) as running:
                return median([await running.ask(500) for _ in range(3)])

    one, two = await seconds_with(1), await seconds_with(2)
    report("Two workers against one", f"**{one / two:.2f}x** the answers a second ({500 / two:.0f})", None)


async def prefix():
    for label, turns in ("one asker", ALONE), ("a file and a colleague join", MIXED):
        report(f"Repeated prefix in ten turns, {label}", f"**{await repeated_share(turns):.0%}** of the input", None)


async def limited():
    # Slack takes one post a second in a channel. Discord takes 50 calls a second, and each answer needs a thread and
    # a post. The first call can go at once, so n seconds' worth of calls take n - 1 seconds at the least.
    for platform, channels, least in (("slack", 1, 99), ("slack", 10, 9), ("discord", 100, 3)):
        async with rig("footnote", platform, streaming, rate_limits=True) as running:
            await asyncio.sleep(2)
            seconds = await running.ask(100, channels)
        found = f"**{seconds / least:.2f}x** the least possible ({seconds:.1f} s against {least} s)"
        met = seconds <= {"slack": 1.25, "discord": 1.2}[platform] * least
        report(f"100 at once under rate limits, {platform.title()}, {channels} channel(s)", found, met)


async def latency():
    async def overhead(bot, platform, env):
        async def pause_then_answer(asked):
            started = time.perf_counter()
            await asyncio.sleep(0.2)
            pauses.append(time.perf_counter() - started)
            return Say(ANSWER, chunks=1)

        pauses, totals = [], []
        async with rig(bot, platform, pause_then_answer, env) as running:
            for _ in range(21):
                totals.append(await running.ask(poll=0.0005))
                await asyncio.sleep(0.2)
        return median(total - pause for total, pause in zip(totals, pauses, strict=True)) * 1000

    for platform in STANDINS:
        floor = await overhead("floor", platform, {})
        for name in ("SQLite", "Redis"):
            with store(name) as env:
                ours = await overhead("footnote", platform, env)
            found = f"**{ours - floor:+.1f} ms** ({ours:.1f} against {floor:.1f})"
            report(f"One question, {platform.title()} on {name}", found, ours - floor < 25)


async def soak():
    async with rig("footnote", "slack", lambda asked: ANSWER, NO_CAP) as running:
        sizes = []
        for _ in range(200):
            await running.ask(100)
            running.provider.requests.clear()
            sizes.append(running.memory())
    warm, middle, last = sizes[49], sizes[124], sizes[-1]
    found = f"{warm:.0f} MB after 5,000, {middle:.0f} after 12,500, {last:.0f} at the end"
    report("20,000 turns, each from a new person", found, last <= 1.05 * warm)


async def stored():
    async def seconds_with(threads, env):
        async with open_storage(Settings(**{k.removeprefix("FOOTNOTE_").lower(): v for k, v in env.items()})) as (
            kept,
            _,
        ):
            for first in range(0, threads, 100):
                keys = [
                    f"{kind}:slack:T1:C1:{first + n}" for n in range(100) for kind in ("thread", "memory", "answer")
                ]
                await asyncio.gather(*(kept.put(key, {"field": ANSWER}, 3600) for key in keys))
        async with rig("footnote", "slack", lambda asked: ANSWER, env) as running:
            return median([await running.ask(50, poll=0.002) for _ in range(21)])

    for name in ("SQLite", "Redis"):
        with store(name) as few, store(name) as many:
            ratio = await seconds_with(100_000, many) / await seconds_with(100, few)
        report(f"100,000 stored threads, {name}", f"**{ratio:.2f}x** the time with 100", ratio <= 1.1)


async def sizes():
    async def cost(factor):
        text = "".join(f"## Part {n}\n\nSome **words**, {n * 137} of them [1].\n\n" for n in range(40 * factor))
        file = ("notes.txt", "text/plain", text.encode() * 50)
        env = {**NO_CAP, "FOOTNOTE_QUESTIONS_PER_MINUTE": "0"}
        # A long answer is attached, and only its start is posted.
        async with rig("footnote", "slack", lambda asked: f"END\n\n{text}", env) as running:
            used, memory = running.cpu, running.memory("VmHWM")
            for _ in range(10):
                await running.ask(text=text, files=[file])
                await running.until_checked()
            return running.cpu - used, running.memory("VmHWM") - memory

    (used, memory), (more_used, more_memory) = await cost(1), await cost(10)
    found = f"**{more_used / used:.1f}x** the CPU; peak memory grows by {more_memory:.0f} MB against {memory:.0f}"
    report("Question, file and answer at ten times the size", found, more_used <= 11 * used)


async def tables():
    await measure_tables(report)


YIELDING = {
    "heavy": heavy_things,
    "research": sub_agents,
    "stats": statistics,
    "collector": dead_collector,
    "library": library.costs,
    "ranking": library.rankings,
    "permissions": permissions.costs,
    "million": permissions.growth,
}


async def main(names):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    print("| Work | Measured | Target met |\n|---|---|---|")
    for benchmark in (cpu, crowd, workers, prefix, limited, latency, soak, stored, sizes, tables):
        if benchmark.__name__ in names or not names:
            await benchmark()
    for name, rows in YIELDING.items():
        if name in names or not names:
            async for row in rows():
                report(*row)


asyncio.run(main(sys.argv[1:]))
