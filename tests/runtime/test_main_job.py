"""The real `footnote run`, as a process, on each platform and store."""

import asyncio
import json
import signal

import pytest

from tests.bot import PLATFORMS
from tests.standins.loopback import until
from tests.standins.model import Use, model_standin
from tests.standins.process import footnote, output_of


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_question_tool_trace_follow_up_and_rating(platform, store_env):
    script = [
        Use("calculate", expression="8317 * 296"),
        "That is 2,461,832.",
        Use("calculate", expression="2461832 / 8"),
        "That is 307,729.",
    ]
    async with PLATFORMS[platform][0]() as chat, model_standin(script) as provider:
        env = {**chat.env, **provider.env, **store_env, "FOOTNOTE_TRACE": "on"}
        async with footnote("run", env=env) as bot:
            await chat.ready()
            question = await chat.mention("What is 8317 times 296?")
            await until(lambda: "Turn answered" in bot.log)
            await chat.say("now divide that by 8", thread=question.thread)
            await until(lambda: bot.log.count("Turn answered") == 2)

            first, second = [post for post in chat.posts(question.thread) if "good" in post.buttons]
            assert "2,461,832" in first.text and "307,729" in second.text
            assert "2461832 / 8 = 307729" in "\n".join(post.text for post in chat.posts(question.thread))
            assert "8317 * 296 = 2461832" in provider.requests[2].texts("tool")[0]

            await chat.react(second, "up")
            async with asyncio.timeout(60):
                while not (stats := json.loads(await output_of("stats", "--json", env=env, forked=True)))["up"]:
                    pass
            assert (stats["questions"], stats["up"], stats["down"]) == (2, 1, 0)

            bot.signal(signal.SIGTERM)
            assert await bot.wait() == 0
            assert "8317" not in bot.log and "Traceback" not in bot.log
        assert chat.violations == []
