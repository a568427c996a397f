"""The admins' digest, through the whole product."""

import asyncio
import shutil
from datetime import UTC, datetime

import pytest

from agent_core.access import ACL
from agent_core.features.digest import job, report
from agent_core.runtime.records.answers import last_dates
from tests.features.admin import command, with_admins
from tests.features.support.desk import answering, pings, post, staffed
from tests.retrieval.conftest import embedder, handbook, local_model, model_folder, one_library  # noqa: F401
from tests.retrieval.handbook import add, resync
from tests.standins.loopback import until


@pytest.fixture
def a_day_later(monkeypatch):
    """A weekly digest leaves today out, so today is made yesterday."""
    monkeypatch.setattr(report, "last_dates", lambda days: ["2000-01-01", *last_dates(days - 1)])


async def digests(bot, day, hour=9, user="ann"):
    """What someone has been sent, once two workers have looked at that UTC hour. 3 May 2027 is a Monday."""
    now = datetime(2027, 5, day, hour, tzinfo=UTC).timestamp()
    await asyncio.gather(job.enqueue_due(bot.services, now), job.enqueue_due(bot.services, now))
    await bot.idle()
    return [each.text for each in bot.chat.private_posts(user) if "Footnote's week" in each.text]


async def test_each_admin_gets_one_on_their_monday_morning_until_they_switch_it_off(bot, a_day_later):
    await with_admins(bot, "ann", "bob")
    await bot.ask("set timezone Asia/Tokyo")
    await bot.ask("set timezone UTC", user="bob")
    await bot.ask("Where is Oslo")
    assert not await digests(bot, 2, 23)
    [sent] = await digests(bot, 3, 0)
    assert "1 question" in sent and "100% answered" in sent and "Cost:" in sent
    assert not await digests(bot, 3, 0, "bob")

    await with_admins(bot, "ann", "bob", FOOTNOTE_TIMEZONE="UTC")  # another worker
    assert [len(await digests(bot, 4, 1)), len(await digests(bot, 4, 9, "bob"))] == [1, 1]
    await command(bot, "digest off")
    assert [len(await digests(bot, 10, 0)), len(await digests(bot, 10, 9, "bob"))] == [1, 2]
    assert "Asia/Tokyo" in await command(bot, "digest on")
    assert len(await digests(bot, 17, 0)) == 2


async def test_it_is_switched_in_everyday_words(one_bot):
    await with_admins(one_bot)
    for words in ("turn off the weekly digest", "stop digest", "digest stop"):
        assert "no weekly digest" in await command(one_bot, words)
    assert "on Mondays" in await command(one_bot, "turn the digest on")


async def test_a_silent_week_sends_nothing_unless_a_sync_fails(one_bot, one_library, handbook, monkeypatch):  # noqa: F811
    bot = one_bot
    await add(one_library, handbook, audience=ACL.of(bot.chat.user_id("bob")))
    await with_admins(bot, "ann", "bob")
    monkeypatch.setattr(job, "HOURS", range(24))
    assert not await digests(bot, 4)

    shutil.rmtree(handbook)
    await resync(one_library)
    monkeypatch.setattr(job, "WEEKDAYS", range(7))
    monkeypatch.setattr(job, "POLL_SECONDS", 0.05)
    await with_admins(bot, "ann", "bob", FOOTNOTE_TIMEZONE="UTC")
    [to_ann], [to_bob] = [await until(lambda user=user: bot.chat.private_posts(user)) for user in ("ann", "bob")]
    assert "1 collection that you may not read" in to_ann.text and "handbook" not in to_ann.text
    assert "handbook" in to_bob.text and "The last sync failed" in to_bob.text


async def test_it_has_the_share_solved_and_the_gaps_of_channels_that_the_admin_may_read(bot, tmp_path):
    admins = f"{bot.chat.user_id('bob')},{bot.chat.user_id('carol')}"
    await staffed(bot, tmp_path, FOOTNOTE_ADMINS=admins, flags={"private": True})
    await bot.follow(await post(bot), "solved")
    bot.script = answering("No idea.")
    await post(bot, "How do I order a badge?")
    pings(bot)
    told = await command(bot, "digest", "bob")
    assert "2 support posts" in told and "50% solved" in told and "order a badge" in told
    told = await command(bot, "digest", "carol")
    assert "2 questions" in told and "support post" not in told and "badge" not in told
