"""Data that an earlier Footnote stored must still work in this one."""

import asyncio
import json
import time
from pathlib import Path

import pytest

from agent_core.settings import Settings
from bots.cli.serve import serve
from bots.slack import Slack
from tests.standins.loopback import until
from tests.standins.model import model_standin
from tests.standins.slack import SlackStandIn
from tests.store.released import as_the_store

SAMPLES = Path(__file__).with_name("samples") / "format-1"


@pytest.fixture(params=["footnote.db", "dump.rdb", "backup.jsonl"])
async def thread(request, tmp_path, monkeypatch):
    """The sample's thread, with the sample as the store and the clock set back to when it was made."""
    facts, clock = json.loads((SAMPLES / "facts.json").read_text()), time.time
    age = clock() - facts["made_at"]
    monkeypatch.setattr(time, "time", lambda: clock() - age)
    async with as_the_store(SAMPLES / request.param, tmp_path, monkeypatch):
        yield tuple(facts["threads"][request.param])


async def test_format_1_still_works(thread, monkeypatch):
    async with SlackStandIn() as slack, model_standin(["It is 307,729."]) as model:
        for name, value in (slack.env | model.env).items():
            monkeypatch.setenv(name, value)
        channel, ts = thread
        slack.workspace.threads[channel, ""][ts] = {"type": "message", "ts": ts, "user": slack.user_id("ann")}

        def shown(text):
            return any(text in post.text for post in [*slack.posts(thread), *slack.private_posts("ann")])

        bot = asyncio.create_task(serve(Settings(), [Slack(Settings())], one_shot=True, signals=()))
        try:
            await slack.ready()
            await until(lambda: shown("It is 307,729."))
            for command, reply in ("briefings", "Oslo"), ("lessons", "short answers"), ("stats", "1 up, 0 down"):
                await slack.say(command, thread)
                await until(lambda reply=reply: shown(reply))
        finally:
            bot.cancel()
            await asyncio.wait([bot])

    [asked] = model.requests
    assert "Now divide that by 8" in asked.question
    assert "short answers" in asked.prompt
    assert "It is 2,461,832." in asked.texts("assistant")
    assert "461" in asked.texts("tool")[0]
