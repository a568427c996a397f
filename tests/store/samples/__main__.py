"""Runs a release's real bot on SQLite and on Redis, and saves what it stored in a new folder here.

    PYTHONPATH=CHECKOUT python tests/store/samples/__main__.py release-0.2.0

CHECKOUT holds the release, whose own bot and stand-ins are used. It takes about four minutes, since it waits for
briefings to come due. Never remake an old sample: it stands for the data that people already have.

    format-1        written by commit 4bc15b3, with a shorter conversation than this one
    release-0.2.0   written by commit 8d340a8
"""

import asyncio
import json
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from agent_core.settings import Settings
from tests.standins.loopback import until
from tests.standins.model import Use, model_standin
from tests.standins.process import footnote, output_of
from tests.standins.redis_server import RedisServer
from tests.standins.slack import SlackStandIn

FAR_AHEAD = 10**13  # in milliseconds
ZONE = "Europe/Oslo"
INTERRUPTED = "How tall is the lighthouse?"
MINUTES = ("minutes.txt", "text/plain", b"The launch was moved to 14 March. Priya owns the checklist.")


async def model_reply(asked):
    if INTERRUPTED in asked.question:
        await asyncio.Future()
    if "8317" in asked.question:
        return "It is 2,461,832." if asked.results else Use("calculate", expression="8317 * 296")
    return f"Old answer to {asked.question}"


class Conversation:
    """One workspace's history. `threads` names each thread that a test needs to find."""

    def __init__(self, slack, env):
        self.slack, self.env, self.threads = slack, env, {}

    async def turn(self, bot, happening, name=None):
        """Do something in the chat, and wait for the end of its turn."""
        before = bot.log.count(" Turn ")
        sent = await happening
        await until(lambda: bot.log.count(" Turn ") > before)
        if name:
            self.threads[name] = sent.thread
        return sent.thread

    async def ask_and_answer(self):
        """Everything that is finished, and the schedules that come due in `leave_waiting`."""
        slack = self.slack
        async with footnote("run", env=self.env) as bot:
            await slack.ready()
            await self.turn(bot, slack.mention("What is 8317 times 296?"), "sums")
            rated = await self.turn(bot, slack.mention("Multiply 8317 by 296"), "rated")
            await slack.react(slack.posts(rated)[0], "up")
            await self.turn(bot, slack.mention("Summarise these minutes", files=[MINUTES]), "file")
            await self.turn(bot, slack.say("How do I get a parking permit?", user="bob", channel="help"), "handover")

            first = (time.time() // 60 + 2) * 60
            answered, waiting = (f"{datetime.fromtimestamp(at, ZoneInfo(ZONE)):%I:%M%p}" for at in (first, first + 60))
            for command in (
                "remember that I like short answers",
                "set home Bergen",
                "set units imperial",
                "set cold 41F",
                f"set timezone {ZONE}",
                f"brief me on tides every day at {answered}",
                f"brief this channel on ferries every day at {answered}",
                f"brief me on pollen every day at {waiting}",
                f"brief this channel on roadworks every day at {waiting}",
                f"remind me to water the ferns at {waiting}",
                f"remind us to lock the shed at {waiting}",
                "remind me to renew the passport in 20 hours",
                "remind us to order toner in 20 hours",
            ):
                await self.turn(bot, slack.mention(command), "shed" if "shed" in command else None)
            before = bot.log.count(" Turn ")
            await until(lambda: bot.log.count(" Turn ") == before + 2, 150)
            await stop(bot)
        return first + 60

    async def leave_waiting(self, due):
        """A worker with room for one turn is kept busy, so the schedules that it finds due stay in the inbox."""
        slack = self.slack
        async with footnote("run", env=self.env | {"FOOTNOTE_CONCURRENCY": 1, "FOOTNOTE_DRAIN_SECONDS": 0}) as bot:
            await slack.ready()
            self.threads["interrupted"] = (await slack.mention(INTERRUPTED, user="bob")).thread
            await asyncio.sleep(due + 20 - time.time())
            await stop(bot)
        async with footnote("run", "slack", env=self.env) as listener:
            await slack.ready()
            waiting = {
                "sums": await slack.say("Now divide that by 8", self.threads["sums"]),
                "research": await slack.mention("research the Alder bridge", user="bob"),
                "support": await slack.say("When did the Birch tunnel open?", user="bob", channel="help"),
                "unanswerable": await slack.say("Where is the spare projector?", user="bob", channel="help"),
            }
            await until(lambda: all(map(slack.acknowledged, waiting.values())))
            self.threads |= {name: sent.thread for name, sent in waiting.items()}
            await stop(listener)

    def facts(self):
        """The named threads, and what Slack holds, which a test puts back into its stand-in."""
        messages, posts = [], []
        for (channel, _), thread in self.slack.workspace.threads.items():
            for each in thread.values():
                if isinstance(each, dict):
                    messages.append({name: each[name] for name in each if name != "files"} | {"channel": channel})
                else:
                    fields = {name: getattr(each, name) for name in ("channel", "ts", "thread_ts", "metadata")}
                    posts.append(fields | {"fallback": each.text})
        return {"threads": self.threads, "messages": messages, "posts": posts}


async def stop(bot):
    bot.signal(signal.SIGTERM)
    await bot.wait()


async def converse(scratch, store_env):
    async with SlackStandIn() as slack, model_standin(model_reply) as model:
        await slack.set_up("general", ["ann", "bob"])
        support = await slack.set_up("help", ["ann", "bob", "helper"])
        (channels := scratch / "channels.toml").write_text(
            f'[{support}]\nsupport = true\nhandover = "{slack.role("helper")}"\n'
        )
        conversation = Conversation(slack, slack.env | model.env | store_env | {"FOOTNOTE_CHANNELS_FILE": channels})
        await conversation.leave_waiting(await conversation.ask_and_answer())
        return conversation.facts()


async def on_sqlite(samples, scratch):
    scratch.mkdir()
    facts = await converse(scratch, {"FOOTNOTE_DATA_DIR": scratch})
    with closing(sqlite3.connect(scratch / "footnote.db")) as database:
        database.execute("VACUUM INTO ?", [str(samples / "footnote.db")])
    return facts


async def on_redis(samples, scratch):
    scratch.mkdir()
    with RedisServer(scratch) as redis:
        env = {"REDIS_URL": redis.url, "FOOTNOTE_DATA_DIR": scratch}
        facts = await converse(scratch, env)
        await output_of("export", str(samples / "backup.jsonl"), env=env)
        # A test can set Footnote's clock back, but not the server's.
        for key in redis.command("KEYS", "*"):
            redis.command("PERSIST", key)
        for key in redis.command("ZRANGE", "{footnote}:waiting", 0, -1):
            redis.command("ZADD", "{footnote}:waiting", FAR_AHEAD, key)
        redis.command("SAVE")
        shutil.copy(scratch / "dump.rdb", samples)
    return facts


async def make(samples, scratch):
    samples.mkdir()
    sqlite, redis = await asyncio.gather(on_sqlite(samples, scratch / "sqlite"), on_redis(samples, scratch / "redis"))
    (samples / "facts.json").write_text(json.dumps({"made_at": time.time(), "sqlite": sqlite, "redis": redis}) + "\n")


for variable in Settings.variables():
    os.environ.pop(variable, None)
with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(make(Path(__file__).absolute().with_name(sys.argv[1]), Path(scratch)))
