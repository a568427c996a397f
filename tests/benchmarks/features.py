"""What research, statistics and traces cost as they grow or fail. Each function yields rows for the report."""

import asyncio
import socket
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agent_core.runtime.records.kinds import Records
from agent_core.runtime.records.ratings import gather_stats
from agent_core.runtime.records.totals import Totals
from agent_core.runtime.statistics.costs import Charge
from agent_core.runtime.statistics.tally import Tally, day_of
from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.benchmarks.rig import ANSWER, rig
from tests.features.research.scripts import TOOLS, researching

REPLY_SECONDS = 0.5


async def sub_agents():
    async def seconds_with(count):
        script = researching([f"alder bridge, part {number}?" for number in range(count)])

        async def slowly(asked):
            await asyncio.sleep(REPLY_SECONDS)
            reply = script(asked)
            return f"{reply} END" if isinstance(reply, str) else reply

        running.provider.script = slowly
        return median([await running.ask(text="research the crossings") for _ in range(3)])

    with TemporaryDirectory() as folder:
        Path(folder, "archive.py").write_text(TOOLS)
        async with rig("footnote", "slack", None, {"FOOTNOTE_TOOL_MODULES": f"{folder}/archive.py"}) as running:
            one, five = await seconds_with(1), await seconds_with(5)
    yield "Deep research with five sub-agents", f"**{five / one:.2f}x** the time with one", five < 1.5 * one


async def statistics():
    async def seconds_with(answers):
        with TemporaryDirectory() as folder:
            async with open_storage(settings := Settings(data_dir=folder, redis_url=None)) as (store, _):
                records, times = Records(store, settings.retention), []
                for number in range(answers):
                    charges = (Charge("model", 900, 12_000),)
                    tally = Tally(f"slack:T1:U{number % 5}", "model", (), 2 + number % 3, 900, charges=charges)
                    day = day_of(time.time() - number % 29 * 86_400)
                    await Totals(records, day, "slack:T1").count(f"turn{number}", tally)
                for _ in range(21):
                    started = time.perf_counter()
                    await gather_stats(records, 30)
                    times.append(time.perf_counter() - started)
                return median(times)

    ratio = await seconds_with(100_000) / await seconds_with(1_000)
    yield "`stats` over 100,000 answers", f"**{ratio:.2f}x** the time with 1,000, from the same people", ratio <= 1.2


async def dead_collector():
    async def seconds_with(env):
        async with rig("footnote", "slack", lambda asked: ANSWER, env) as running:
            return median([await running.ask(poll=0.0005) for _ in range(101)])

    with socket.create_server(("127.0.0.1", 0)) as deaf:  # it takes connections, and never answers
        dead = await seconds_with({"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}"})
    extra = (dead - await seconds_with({})) * 1000
    yield "A question while the collector hangs", f"**{extra:+.1f} ms** over no traces", extra < 5
