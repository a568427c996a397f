import asyncio
import json

import pytest

from tests.bots.cli.command import run_forked
from tests.standins.loopback import until
from tests.standins.model import Say, Use

A_DIME = "500/2500"  # for the stand-in's 100 tokens in and 20 out


async def test_cost_is_counted_by_day_person_channel_and_model(stored_bot, tmp_path):
    bot = stored_bot
    await bot.start(FOOTNOTE_MODEL_PRICE=A_DIME)
    await bot.ask("calculate 1 + 1")  # two replies and a check
    await bot.ask("hello", user="bob", channel="sales")
    found = json.loads((await run_forked("stats", "--json", "--chart", "cost.png", cwd=tmp_path)).out)
    costs = {
        kind: sorted(each["cost"] for each in found[f"by_{kind}"].values())
        for kind in ("day", "model", "person", "channel")
    }
    assert found["cost"] == 0.4 and costs == {"day": [0.4], "model": [0.4], "person": [0.1, 0.3], "channel": [0.1, 0.3]}
    assert (tmp_path / "cost.png").read_bytes().startswith(b"\x89PNG")


async def test_an_unknown_model_shows_as_unpriced_and_is_not_free_under_a_cap(one_bot, tmp_path):
    await one_bot.start(FOOTNOTE_DAILY_SPEND=0.005)
    questions = [await one_bot.ask("hello") for _ in range(2)]
    assert "budget is used up" in one_bot.texts(questions[1])[0] and (await one_bot.stats()).cost is None
    assert "Cost: unpriced" in (await run_forked("stats", cwd=tmp_path)).out


async def test_only_admins_see_other_peoples_costs_and_only_in_private(bot):
    await bot.start(FOOTNOTE_MODEL_PRICE=A_DIME, FOOTNOTE_ADMINS=bot.chat.user_id("root"))
    await bot.ask("calculate 1 + 1", user="bob")
    await bot.ask("hello")
    asked = [await bot.ask("stats"), await bot.ask("stats costs"), await bot.ask("stats", user="root")]
    assert "$" not in "".join(text for sent in asked for text in bot.texts(sent))
    own, all_of_it = ("".join(post.text for post in bot.chat.private_posts(user)) for user in ("ann", "root"))
    assert "Their cost: $0.10" in own and bot.chat.user_id("bob") not in own and "$0.30" not in own
    assert bot.chat.user_id("bob") in all_of_it and "$0.30" in all_of_it


async def test_admins_hear_once_at_four_fifths_and_once_at_the_cap_across_restarts(bot):
    await bot.start(FOOTNOTE_MODEL_PRICE="1/1", FOOTNOTE_DAILY_SPEND="$1", FOOTNOTE_ADMINS=bot.chat.user_id("root"))
    heard = []
    for tokens in (700_000, 150_000, 50_000, 100_000, 1):
        bot.script = lambda asked, tokens=tokens: Say("Done.", usage=(tokens, 0))
        last = await bot.ask("hello")
        heard.append(len(bot.chat.private_posts("root")))
        await bot.start()
    warning, reached = (post.text for post in bot.chat.private_posts("root"))
    assert heard == [0, 1, 1, 2, 2] and "$0.85" in warning and "80%" in warning and "no more questions" in reached
    assert len(bot.asked) == 4 and "budget is used up" in bot.texts(last)[0]


async def test_questions_sent_at_once_pass_the_cap_by_one_call_at_most(stored_bot):
    bot = stored_bot
    await bot.start(FOOTNOTE_MODEL_PRICE="0/100", FOOTNOTE_DAILY_SPEND=0.25)
    bot.script = lambda asked: Say("Done.", seconds=0.2, usage=(100, 1_000))
    for number in range(8):
        await bot.hears(bot.chat.mention("hello", user=f"user{number}"))
    await bot.idle()
    assert len(bot.asked) == 3 and (await bot.stats()).cost == pytest.approx(0.3)


async def test_a_forgotten_person_leaves_the_costs_but_not_the_cap(one_bot):
    await one_bot.start(FOOTNOTE_MODEL_PRICE=A_DIME, FOOTNOTE_DAILY_SPEND=0.1)
    await one_bot.ask("hello")
    await one_bot.follow(await one_bot.ask("forget me"), "confirm")
    assert not (await one_bot.stats()).by_person and "used up" in one_bot.texts(await one_bot.ask("again"))[0]


async def test_what_a_turn_spent_before_a_restart_stays_in_its_cost(one_bot):
    bot, never = one_bot, asyncio.Event()
    await bot.start(FOOTNOTE_MODEL_PRICE=A_DIME, FOOTNOTE_DRAIN_SECONDS=0.01)
    bot.script = lambda asked: never.wait() if asked.results else Use("calculate", expression="1 + 1")
    await bot.chat.mention("a sum")
    await until(lambda: len(bot.asked) == 2)
    bot.script = lambda asked: "Two."
    await bot.start(FOOTNOTE_LEASE_SECONDS=1)
    await bot.idle()
    [ann] = (await bot.stats()).by_person.values()
    assert ann.questions == 1 and ann.cost >= 0.2
