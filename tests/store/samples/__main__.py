"""`python -m tests.store.samples` runs the real bot on each store, and keeps what it stored in a new folder here.

Run it once for each new format. Never remake an old sample: it stands for the data that people already have.
"""

import asyncio
import json
import os
import shutil
import signal
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from agent_core.settings import Settings
from agent_core.store.protocols import FORMAT
from tests.standins.loopback import until
from tests.standins.model import Use, model_standin
from tests.standins.process import footnote, output_of
from tests.standins.redis_server import RedisServer
from tests.standins.slack import SlackStandIn

FAR_AHEAD = 10**13  # in milliseconds


async def converse(store_env):
    """Leaves an answer, its rating, a lesson, a briefing and a waiting question. Returns their thread."""
    script = [Use("calculate", expression="8317 * 296"), "It is 2,461,832."]
    async with SlackStandIn() as slack, model_standin(script) as model:
        env = slack.env | model.env | store_env
        async with footnote("run", env=env) as bot:
            await slack.ready()
            thread = (await slack.mention("What is 8317 times 296?")).thread
            await until(lambda: "Turn answered" in bot.log)
            await slack.react(slack.posts(thread)[0], "up")
            await slack.say("remember that I like short answers", thread)
            await slack.say("brief me on the weather in Oslo at 7:30 on weekdays", thread)
            await until(lambda: bot.log.count("Turn answered") == 3)
            bot.signal(signal.SIGTERM)
            await bot.wait()
        async with footnote("run", "slack", env=env):
            await slack.ready()
            waiting = await slack.say("Now divide that by 8", thread)
            await until(lambda: slack.acknowledged(waiting))
    return thread


async def make(samples, scratch):
    samples.mkdir()
    threads = {"footnote.db": await converse({"FOOTNOTE_DATA_DIR": scratch})}
    with closing(sqlite3.connect(scratch / "footnote.db")) as database:
        database.execute("VACUUM INTO ?", [str(samples / "footnote.db")])
    with RedisServer(scratch) as redis:
        threads["dump.rdb"] = threads["backup.jsonl"] = await converse({"REDIS_URL": redis.url})
        await output_of("export", str(samples / "backup.jsonl"), env={"REDIS_URL": redis.url})
        # A test can set Footnote's clock back, but not the server's.
        for key in redis.command("KEYS", "*"):
            redis.command("PERSIST", key)
        for key in redis.command("ZRANGE", "{footnote}:waiting", 0, -1):
            redis.command("ZADD", "{footnote}:waiting", FAR_AHEAD, key)
        redis.command("SAVE")
        shutil.copy(scratch / "dump.rdb", samples)
    (samples / "facts.json").write_text(json.dumps({"made_at": time.time(), "threads": threads}, indent=2) + "\n")


for variable in Settings.variables():
    os.environ.pop(variable, None)
with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(make(Path(__file__).with_name(f"format-{FORMAT}"), Path(scratch)))
