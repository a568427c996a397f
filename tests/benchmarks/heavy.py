"""While someone does a heavy thing: another's wait, the longest hold of the event loop, and memory."""

import asyncio
import io
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pypdf
from aiohttp import web
from PIL import Image

from agent_core.runtime.records import Records
from agent_core.runtime.records.totals import TALLIES
from agent_core.runtime.statistics.tally import Tally, day_of
from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.benchmarks.rig import ANSWER, rig
from tests.standins.loopback import serve
from tests.standins.model import Say, Use
from tests.standins.slack.workspace import TEAM
from tests.text.test_text import pdf

BYTES = "application/octet-stream"
NOTE = [("note.txt", BYTES, b"The ferry leaves at nine.")]
NO_CAPS = {"FOOTNOTE_DAILY_TOKENS": "0", "FOOTNOTE_QUESTIONS_PER_MINUTE": "0"}
ADDRESSES = [f"https://example.com/reports/{n}" for n in range(1500)]
REPLIES = {
    "links": " ".join(ADDRESSES[::5]),
    "prose": "Some words on the matter, at length.\n\n" * 10_500,
    "table": "| id | town |\n|---|---|\n" + "".join(f"| {n} | Town {n} |\n" for n in range(20_000)),
}


def script(asked):
    word, _, rest = asked.question.partition(" ")
    if word == "read" and not asked.results:
        return Use("read_page", url=rest)
    return Say(REPLIES[word], chunks=200, seconds=1) if word in REPLIES else Say(ANSWER, chunks=20, seconds=1)


def logs(count, characters):
    text = "".join(
        f"12:00:{n % 60:02} worker {n % 9} did job {n:09} without trouble\n" for n in range(characters // 52)
    )
    return [(f"{n}.log", BYTES, text.encode()) for n in range(count)]


def slow_pdfs():
    [page] = pypdf.PdfReader(io.BytesIO(pdf(") Tj 0 -1 Td (".join(["Some words"] * 20_000)))).pages
    writer = pypdf.PdfWriter()
    for _ in range(3000):
        writer.add_page(page)
    writer.write(file := io.BytesIO())
    return [(f"{n}.pdf", BYTES, file.getvalue()) for n in range(2)]


def images():
    Image.frombytes("RGB", (2100, 1600), random.Random(1).randbytes(3 * 2100 * 1600)).save(file := io.BytesIO(), "png")
    return [(f"{n}.png", "image/png", file.getvalue()) for n in range(5)]


async def huge_page(request):
    rows = "".join(f"<div><p>Item {n} is <a href='/{n}'>here</a>, with words.</p></div>" for n in range(40_000))
    return web.Response(text=f"<html><body>{rows}</body></html>", content_type="text/html")


async def store_answers(folder):
    async with open_storage(Settings(data_dir=folder)) as (store, _):
        for day in range(25):
            tallies = {f"{day}-{n}": Tally(f"slack:{TEAM}:U{n % 300}", "model", (), 1, 900, False) for n in range(4000)}
            when = day_of(time.time() - day * 86_400)
            await Records(store, 30 * 86_400).of(TALLIES, when, f"slack:{TEAM}").put(tallies)


async def measure(text, files=(), people=1, before=None):
    """The other's slowest wait over a quiet bot's usual one, the longest hold and its CPU time, and megabytes."""

    def is_over(question):
        posts = running.chat.posts(question.thread)
        is_busy = running.chat.busy(question.thread) or running.awaits_check(question)
        return posts and not is_busy and not any(post.streaming for post in posts)

    with TemporaryDirectory() as data:
        if before:
            await before(data)
        async with rig("watched", "slack", script, {**NO_CAPS, "FOOTNOTE_DATA_DIR": data}) as running:
            quiet = median([await running.ask(files=NOTE) for _ in range(3)])
            (holds := Path(running.folder, "holds")).write_text("")
            asked = [await running.chat.mention(text, user=f"heavy{n}", files=files) for n in range(people)]
            waits, parsers = [], 0
            async with asyncio.timeout(180):
                while not (waits and all(map(is_over, asked))):
                    waits.append(await running.ask(files=NOTE))
                    parsers = max(parsers, running.children_memory)
            lines = (line.split()[:2] for line in holds.read_text().splitlines())
            hold, used = max(((float(a), float(b)) for a, b in lines), default=(0.005, 0.005))
            return max(waits) / quiet, hold, used, running.memory("VmHWM"), parsers


async def heavy_things():
    """Yields a row of the report for each."""
    site = web.Application()
    site.router.add_get("/", huge_page)
    async with serve(site) as url:
        things = {
            "1,500 addresses pasted, 300 repeated": lambda: measure(f"links {' '.join(ADDRESSES)}"),
            "three logs of a million characters": lambda: measure("What failed?", logs(3, 10**6)),
            "a log of 50 MB": lambda: measure("What failed?", logs(1, 50 * 10**6)),
            "`stats` with 100,000 answers": lambda: measure("stats", before=store_answers),
            "two slow PDFs": lambda: measure("Sum these up", slow_pdfs()),
            "a page of 2.7 MB": lambda: measure(f"read {url}/"),
            "six people's five 10 MB images": lambda: measure("What are these?", images(), people=6),
            "an answer of 400,000 characters": lambda: measure("prose"),
            "a table of 20,000 rows": lambda: measure("table"),
        }
        for name, run in things.items():
            ratio, hold, used, memory, parsers = await run()
            found = (
                f"**{ratio:.2f}x** a quiet bot's wait; loop held {hold * 1000:.0f} ms ({used * 1000:.0f} of CPU); "
                f"{memory:.0f} MB, and {parsers:.0f} in its parsers"
            )
            yield f"Beside {name}", found, ratio <= 1.5 and hold <= 0.1 and memory < 400
