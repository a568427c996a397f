"""From a Slack attachment to a grouped sum, beside bare DuckDB."""

import asyncio
import random
import sys
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.rig import rig
from tests.standins.model import Use

SQL = "SELECT region, sum(amount) FROM sales GROUP BY 1"
BARE = f"import duckdb, sys; duckdb.connect(config={{'threads': 1}}).execute(sys.argv[1] + '; {SQL}').fetchall()"
NO_CAPS = {"FOOTNOTE_DAILY_TOKENS": "0", "FOOTNOTE_QUESTIONS_PER_MINUTE": "0"}


def sales(count):
    """The same rows clean and as a German spreadsheet saves them, and their sums."""
    rng, sums = random.Random(1), Counter()
    clean, saved = ["id,day,region,units,amount"], ["Umsätze", "", "id;day;region;units;amount"]
    for n in range(count):
        year, month, day, units = rng.randint(2020, 2024), rng.randint(1, 12), rng.randint(1, 28), rng.randrange(90)
        region, amount = rng.choice(("Nord", "Süd", "Ost", "West")), Decimal(rng.randrange(10**6)).scaleb(-2)
        sums[region] += amount
        clean.append(f"{n},{year}-{month:02}-{day:02},{region},{units or ''},{amount}")
        saved.append(
            f"{n};{day:02}.{month:02}.{year};{region};{units or 'n/a'};{amount:,} €".translate(
                {44: 46, 46: 44}
            ).replace(",", ".", 2)
        )
    saved.append(f"Summe;;;;{sums.total()}".replace(".", ","))
    return "\n".join(clean).encode(), "\r\n".join(saved).encode(), sums


async def bare(data):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "sales.csv")).write_bytes(data)
        started = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", BARE, f"CREATE TABLE sales AS FROM '{path}'"
        )
        assert await process.wait() == 0
        return time.perf_counter() - started


async def ours(data, sums):
    """The seconds for a first and a second question, the peak memory, and whether the file was loaded only once."""

    def script(asked):
        if not asked.results:
            return Use("query_table", sql=SQL)
        right.append(all(f"{region} | {amount}" in asked.results[-1] for region, amount in sums.items()))
        return "Summed."

    async def timed(asking, answers):
        started, question = time.perf_counter(), await asking
        async with asyncio.timeout(120):
            while sum("good" in post.buttons for post in running.chat.posts(question.thread)) < answers:
                await asyncio.sleep(0.01)
        return question, time.perf_counter() - started

    def databases():
        return [path.stat().st_mtime_ns for path in Path(running.folder).glob("files/*/*.duckdb")]

    right = []
    async with rig("footnote", "slack", script, NO_CAPS) as running:
        question, first = await timed(running.chat.mention("Sum it", files=[("sales.csv", "text/csv", data)]), 1)
        await running.until_checked(question)  # or the second question's time would include the wait for it
        loaded = databases()
        _, second = await timed(running.chat.say("And once more?", thread=question.thread), 2)
        assert right == [True, True]
        return first, second, running.memory("VmHWM") + running.children_memory, databases() == loaded != []


async def measure_tables(report):
    clean, saved, sums = sales(10**6)
    tenth, _, tenth_sums = sales(10**5)
    runs = [
        (await bare(clean), await ours(clean, sums), await ours(saved, sums), await ours(tenth, tenth_sums))
        for _ in range(3)
    ]
    floors, *kinds = zip(*runs, strict=True)
    floor, (whole, untidy, small) = (
        median(floors),
        ([median(figure) for figure in zip(*kind, strict=True)] for kind in kinds),
    )
    for label, (seconds, _, memory, _) in (("a clean CSV", whole), ("an untidy CSV", untidy)):
        found = f"**{seconds / floor:.1f}x** bare DuckDB ({seconds:.1f} s against {floor:.2f} s), {memory:.0f} MB"
        report(f"Grouped sum of a million rows, {label}", found, seconds <= 10 * floor and memory < 500)
    report("A table of ten times the rows", f"**{whole[0] / small[0]:.1f}x** the time", whole[0] <= 12 * small[0])
    once = all(run[3] for kind in kinds for run in kind)
    report("A second query of the million rows", f"{whole[1]:.2f} s, {'not ' if once else ''}loaded again", once)
