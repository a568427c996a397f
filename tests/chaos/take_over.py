"""`python -m tests.chaos.take_over` times how soon a killed worker's turn is taken up, at the default lease."""

import asyncio
import signal
import tempfile
import time
from pathlib import Path

from tests.chaos.installation import Thread, installation
from tests.chaos.verdict import answer_to
from tests.standins.loopback import until
from tests.standins.model import Say
from tests.standins.redis_server import RedisServer


async def seconds_to_answer(env):
    """The kill comes early in the lease, which is the worst time, and the next worker only starts then."""
    async with installation([Say(answer_to("q"), hold=asyncio.Event()), answer_to("q")], env) as site:
        doomed = await site.start("slack", "worker")
        thread = Thread(site.platforms["slack"])
        await thread.ask("q")
        await until(lambda: thread.posts)
        doomed.signal(signal.SIGKILL)
        killed = time.monotonic()
        await site.start("worker")
        await until(thread.is_answered)
        return time.monotonic() - killed


with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
    for name, url in ("SQLite", ""), ("Redis", redis.url):
        seconds = asyncio.run(seconds_to_answer({"FOOTNOTE_DATA_DIR": folder, "REDIS_URL": url}))
        print(f"{name}: {seconds:.1f} s from the kill to the final answer")
