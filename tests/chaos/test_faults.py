"""One fault at a time, done to real processes."""

import asyncio
import resource
import signal
from collections import defaultdict

import pytest

from agent_core.runtime.turn_runner import GAVE_UP
from tests.chaos.installation import Thread, installation
from tests.chaos.verdict import Verdict, answer_to
from tests.standins.loopback import until
from tests.standins.model import Say, Use
from tests.standins.slack import SlackStandIn

CRASHING_TOOL = '''
import os
from agent_core import tool

@tool
def crash() -> str:
    """End the process."""
    os._exit(9)
'''


class Script:
    """Answers each question. The first answer to one that begins with "slow" hangs halfway until it is released."""

    def __init__(self):
        self.releases = defaultdict(asyncio.Event)

    def __call__(self, asked):
        question = asked.question.split()[-1]
        if question == "fatal":
            return Use("crash")
        hangs = question.startswith("slow") and question not in self.releases
        return Say(answer_to(question), hold=self.releases[question] if hangs else None)


@pytest.fixture
async def site(tmp_path):
    """On SQLite, unless a test adds `REDIS_URL` to its `env`."""
    env = {"FOOTNOTE_DATA_DIR": tmp_path / "data", "FOOTNOTE_LEASE_SECONDS": 2}
    async with installation(Script(), env, forked=True) as site:
        yield site


async def half_answered(site, name, question="slow"):
    thread = Thread(site.platforms[name])
    await thread.ask(question)
    await until(lambda: any("Answer to" in post.text for post in thread.posts))
    return thread


async def end(*processes):
    for process in processes:
        process.signal(signal.SIGTERM)
    assert await asyncio.gather(*(process.wait() for process in processes)) == [0] * len(processes)


def assert_answered_once(thread):
    assert thread.verdict == Verdict(answered=len(thread.questions)), [post.text for post in thread.posts]
    if isinstance(thread.platform, SlackStandIn):  # Discord's typing sign ends by itself
        assert not thread.platform.busy(thread.sent[0].thread)


async def test_a_kill_in_mid_answer_leaves_one_answer_on_each_platform(site, store_env):
    site.env |= store_env
    doomed = await site.start("slack", "discord", "worker")
    threads = await asyncio.gather(*(half_answered(site, name, f"slow_{name}") for name in site.platforms))
    assert threads[0].posts[0].streaming
    doomed.signal(signal.SIGKILL)
    heir = await site.start("worker")
    await until(lambda: all(map(Thread.is_answered, threads)))
    await end(heir)
    for thread in threads:
        assert_answered_once(thread)


async def test_a_frozen_worker_that_wakes_posts_nothing(site, redis_server):
    site.env["REDIS_URL"] = redis_server.url
    sleeper = await site.start("slack", "discord", "worker")
    threads = await asyncio.gather(*(half_answered(site, name, f"slow_{name}") for name in site.platforms))
    sleeper.signal(signal.SIGSTOP)
    for release in site.model.script.releases.values():
        release.set()
    heir = await site.start("worker")
    await until(lambda: all(map(Thread.is_answered, threads)))
    await end(heir)
    before = [len(platform.calls) for platform in site.platforms.values()]
    sleeper.signal(signal.SIGCONT)
    await end(sleeper)
    for thread, count in zip(threads, before, strict=True):
        assert_answered_once(thread)
        assert [call for call in thread.platform.calls[count:] if is_write(call)] == []


def is_write(call):
    return call.method.startswith(("chat.", "agents.", "POST", "PATCH", "DELETE"))


async def test_sigterm_finishes_what_it_can_and_hands_back_the_rest(site, store_env):
    site.env |= store_env | {"FOOTNOTE_LEASE_SECONDS": 600}  # so only a hand-back lets the heir take over
    leaver = await site.start("slack", "discord", "worker", FOOTNOTE_DRAIN_SECONDS=3)
    finished, *handed_back = await asyncio.gather(
        half_answered(site, "discord"), *(half_answered(site, name, f"slow_{name}") for name in site.platforms)
    )
    leaver.signal(signal.SIGTERM)
    site.model.script.releases["slow"].set()
    assert await leaver.wait() == 0
    assert_answered_once(finished)
    heir = await site.start("worker")
    await until(lambda: all(map(Thread.is_answered, handed_back)))
    await end(heir)
    for thread in handed_back:
        assert_answered_once(thread)


async def test_a_question_that_kills_three_workers_gets_an_apology_and_blocks_nothing(site, tmp_path):
    (tmp_path / "crashing.py").write_text(CRASHING_TOOL)
    site.env["FOOTNOTE_TOOL_MODULES"] = tmp_path / "crashing.py"
    await site.start("slack")
    thread = Thread(site.platforms["slack"])
    await thread.ask("fatal")
    await thread.ask("next")
    for _ in range(3):
        assert await (await site.start("worker")).wait() == 9
    survivor = await site.start("worker")
    await until(thread.is_answered)
    await end(survivor)
    assert [post.text for post in thread.posts] == [GAVE_UP, answer_to("next")]


async def test_turns_and_new_questions_outlast_a_redis_restart(site, redis_server):
    bot = await site.start("slack", "discord", "worker", REDIS_URL=redis_server.url)
    threads = await asyncio.gather(*(half_answered(site, name, f"slow_{name}") for name in site.platforms))
    redis_server.stop()
    for release in site.model.script.releases.values():
        release.set()
    for thread in threads:
        await thread.ask("meanwhile")
    await until(lambda: "Check that it is running" in bot.log)
    redis_server.start()
    await until(lambda: all(map(Thread.is_answered, threads)))
    await end(bot)
    assert "Traceback" not in bot.log
    for thread in threads:
        assert_answered_once(thread)


def set_full(bot, redis_server, full):
    """Returns the fix that the log should give."""
    if redis_server:
        redis_server.command("CONFIG SET", "maxmemory", int(full))
        return "raise its `maxmemory`"
    # A limit on the size of files stands in for a full disk: the short log fits under it, and a transaction does not.
    resource.prlimit(bot.process.pid, resource.RLIMIT_FSIZE, (24_000 if full else -1, -1))
    return "disk is working and not full"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
async def test_a_full_store_acknowledges_nothing_until_it_has_room(site, store_env, request):
    redis_server = request.getfixturevalue("redis_server") if "REDIS_URL" in store_env else None
    bot = await site.start("slack", "worker", **store_env)
    thread = Thread(slack := site.platforms["slack"])
    fix = set_full(bot, redis_server, True)
    sent = await thread.ask("first")
    await until(lambda: bot.log.count("not acknowledged") >= 2)
    assert fix in bot.log
    assert not slack.acknowledged(sent)
    set_full(bot, redis_server, False)
    await until(lambda: slack.acknowledged(sent) and thread.is_answered())
    await end(bot)
    assert_answered_once(thread)


async def test_a_question_that_slack_sends_again_is_not_overtaken_by_the_next(site, redis_server):
    bot = await site.start("slack", "worker", REDIS_URL=redis_server.url)
    thread = Thread(site.platforms["slack"])
    await thread.ask("first")
    await until(lambda: "Turn answered" in bot.log)
    set_full(bot, redis_server, True)
    await thread.ask("second")
    await until(lambda: "not acknowledged" in bot.log)
    set_full(bot, redis_server, False)
    await thread.ask("third")
    await until(thread.is_answered)
    await end(bot)
    assert_answered_once(thread)


@pytest.mark.parametrize(("broken", "sound"), [("SLACK_BOT_TOKEN", "discord"), ("DISCORD_TOKEN", "slack")])
async def test_one_platforms_failure_does_not_stop_the_other(site, broken, sound):
    bot = await site.start(ready=[sound], **{broken: "xoxb-revoked"})
    await until(lambda: broken in bot.log)
    thread = Thread(site.platforms[sound])
    await thread.ask("first")
    await until(thread.is_answered)
    await end(bot)
    assert_answered_once(thread)


async def test_follow_ups_sent_during_downtime_are_answered_once_and_in_order(site, store_env):
    site.env |= store_env
    threads = [Thread(platform) for platform in site.platforms.values()]
    for missed, live in ([], "first"), (["missed1", "missed2"], "live"), ([], "last"):
        for thread in threads:
            for question in missed:
                await thread.ask(question)
        bot = await site.start("slack", "discord", "worker")
        for thread in threads:
            await thread.ask(live)
        await until(lambda: all(map(Thread.is_answered, threads)))
        await end(bot)
    for thread in threads:
        assert_answered_once(thread)
