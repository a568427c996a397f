import asyncio
import json
import signal

import pytest

from agent_core.conversation import Author, Message, ThreadId
from agent_core.features.research.command import topic_of
from agent_core.grounding.notes import CHECKED, UNCHECKED
from tests.bot import PLATFORMS
from tests.bots.cli.command import run_forked
from tests.features.research.scripts import TOOLS, researching, role_of
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, doubting, model_standin, verdicts
from tests.standins.process import footnote

THREE = ["alder bridge?", "birch tunnel?", "cedar canal?"]
WRONG = "The Alder bridge opened in 1913 [1]."


@pytest.fixture(autouse=True)
def archive(clean_environment, tmp_path, monkeypatch):
    (tmp_path / "archive.py").write_text(TOOLS)
    monkeypatch.setenv("FOOTNOTE_TOOL_MODULES", str(tmp_path / "archive.py"))


def report(chat, sent):
    return chat.files(chat.posts(sent.thread))["report.md"].decode()


def sub_agents(requests):
    return [asked for asked in requests if role_of(asked) == "sub-agent" and not asked.results]


def revisions(requests):
    return [asked.prompt for asked in requests if role_of(asked) == "reviser"]


def misdating(revised_year):
    script = researching(THREE[:1], revise=lambda draft: draft.replace("1913", revised_year))
    return lambda asked: WRONG if role_of(asked) == "lead" and asked.results else script(asked)


def checking_the_year(asked):
    return verdicts(("supported" if "1931" in asked.claims[0] else "contradicted", 1, "opened in 1931"))


def holding(script, question, event):
    async def held(asked):
        if asked.question == question:
            await event.wait()
        return script(asked)

    return held


async def test_the_thread_shows_the_plan_then_a_summary_with_the_report_and_a_follow_up_uses_it(bot):
    go_on = asyncio.Event()
    bot.script = holding(researching(THREE[:2], ["cedar canal?", "alder again?"]), THREE[1], go_on)
    question = await bot.chat.mention("Research the old crossings")
    await until(lambda: "✓ alder bridge?" in (shown := "".join(bot.texts(question))) and "◐ birch" in shown)
    go_on.set()
    await bot.idle()
    whole = report(bot.chat, question)
    assert "The Alder bridge opened in 1931 [1]. The Birch tunnel opened in 1958 [2]. The Cedar canal" in whole
    assert whole.count("https://example.com/alder") == 1 and "[4]" not in whole
    assert "`report.md`" in bot.answers(question)[0].text and "Research plan" not in "".join(bot.texts(question))
    assert all(len(each.messages) == 2 and "investigate" not in each.tools for each in sub_agents(bot.asked))
    await bot.follow(question, "which is oldest?")
    assert "1822" in str(bot.asked[-1].messages) and "investigate" not in bot.asked[-1].tools


async def test_sub_agents_run_side_by_side(one_bot):
    together, script = asyncio.Barrier(3), researching(THREE)

    async def meeting(asked):
        if sub_agents([asked]):
            await together.wait()
        return script(asked)

    one_bot.script = meeting
    assert "1822" in report(one_bot.chat, await one_bot.ask("research crossings"))


async def test_a_report_whose_claims_hold_is_checked_once_and_not_revised(one_bot):
    one_bot.script = researching(THREE)
    assert CHECKED in report(one_bot.chat, await one_bot.ask("research crossings"))
    [check] = one_bot.provider.checks  # the sub-agents' findings get none
    assert len(check.claims) == len(check.sources) == 3 and not revisions(one_bot.asked)


async def test_the_one_revision_sees_each_failed_claim_beside_its_quotation(one_bot):
    one_bot.script, one_bot.provider.verifier = misdating("1931"), checking_the_year
    whole = report(one_bot.chat, await one_bot.ask("research crossings"))
    [revision] = revisions(one_bot.asked)
    assert f"You wrote: “{WRONG}” [1] says otherwise: “opened in 1931”" in revision
    assert "opened in 1931 [1]" in whole and "in 1913" not in whole + str(one_bot.chat.calls)
    assert len(one_bot.provider.checks) == 2


async def test_a_report_that_is_still_wrong_is_not_revised_again_and_names_the_doubt(one_bot):
    one_bot.script, one_bot.provider.verifier = misdating("1914"), checking_the_year
    whole = report(one_bot.chat, await one_bot.ask("research crossings"))
    assert "Doubtful: “The Alder bridge opened in 1914”. Alder says otherwise: “opened in 1931”." in whole
    assert len(revisions(one_bot.asked)) == 1 and CHECKED not in whole


async def test_a_sub_agents_invention_is_not_evidence(one_bot):
    script, invented = researching(THREE[:1]), "The Alder bridge cost 7,450,000 crowns [1]."
    one_bot.script = lambda asked: invented if asked.results else script(asked)
    one_bot.provider.verifier = doubting("crowns")
    whole = report(one_bot.chat, await one_bot.ask("research it"))
    [check] = one_bot.provider.checks
    assert check.sources == {1: "Alder: The Alder bridge opened in 1931."} and check.prompt.count("7,450,000") == 1
    assert "I found no source for “The Alder bridge cost 7,450,000 crowns”." in whole


async def test_a_report_that_uses_up_the_budget_says_that_it_is_unchecked(one_bot):
    await one_bot.start(FOOTNOTE_RESEARCH_TOKENS=10_000)
    script, costly = researching(THREE[:1]), Say(WRONG, usage=(10_000, 20))
    one_bot.script = lambda asked: costly if role_of(asked) == "lead" and asked.results else script(asked)
    question = await one_bot.ask("research crossings")
    for text in report(one_bot.chat, question), one_bot.answers(question)[0].text:
        assert UNCHECKED in text and "limit of 10,000 tokens" in text
    assert not one_bot.provider.checks and not revisions(one_bot.asked)


async def test_a_check_that_outlasts_the_time_limit_leaves_the_report_unchecked(one_bot):
    await one_bot.start(FOOTNOTE_RESEARCH_SECONDS=4)
    one_bot.script, one_bot.provider.verifier = researching(THREE[:1]), lambda asked: Say(then="stall")
    whole = report(one_bot.chat, await one_bot.ask("research crossings"))
    assert "1931" in whole and UNCHECKED in whole and "limit of 4 seconds" in whole and one_bot.provider.checks


async def test_one_failed_sub_agent_is_named_and_does_not_fail_the_report(one_bot):
    script = researching(THREE)
    one_bot.script = lambda asked: Fail(400, "No.") if asked.question == THREE[1] else script(asked)
    question = await one_bot.ask("research crossings")
    assert "1931" in (whole := report(one_bot.chat, question)) and "1822" in whole
    assert "could not finish researching “birch tunnel?”" in one_bot.answers(question)[0].text


@pytest.mark.parametrize(
    ("setting", "value", "named"),
    [("STEPS", 10, "10 steps"), ("TOKENS", 1200, "1,200 tokens"), ("SECONDS", 4, "4 seconds")],
)
async def test_at_a_limit_it_reports_what_it_has(one_bot, setting, value, named):
    await one_bot.start(**{f"FOOTNOTE_RESEARCH_{setting}": value})
    script = researching(THREE[:2])

    def endless(asked):
        if asked.question != THREE[1] or not asked.may_call:
            return script(asked)
        looking = Use("archive", query=f"birch {len(asked.results)}")
        return Say("Hm", hold=asyncio.Event()) if setting == "SECONDS" else looking

    one_bot.script = endless
    question = await one_bot.ask("research crossings")
    assert "1931" in report(one_bot.chat, question) and f"limit of {named}" in one_bot.answers(question)[0].text


async def test_stop_ends_the_sub_agents(bot):
    bot.script = holding(researching(THREE), THREE[0], asyncio.Event())
    question = await bot.chat.mention("research crossings")
    await until(lambda: len(sub_agents(bot.asked)) == 3)
    await bot.follow(question, "stop")
    await until(lambda: any(asked.abandoned for asked in bot.asked))
    assert "Stopped" in bot.texts(question)[0] and not bot.answers(question)


async def test_a_sub_agents_change_waits_for_the_asker(one_bot):
    script = researching(THREE[:1])
    one_bot.script = lambda asked: Use("order_copy", name="alder") if sub_agents([asked]) else script(asked)
    question = await one_bot.chat.mention("research crossings")
    await until(lambda: any("approve" in post.buttons for post in one_bot.chat.posts(question.thread)))
    await one_bot.follow(question, "deny")
    assert "did not approve" in str(one_bot.asked[2].results) and "Ordered" not in str(one_bot.asked)


async def test_caps_cover_the_sub_agents(one_bot):
    await one_bot.start(FOOTNOTE_DAILY_TOKENS=100)
    one_bot.script = researching(THREE)
    assert "used up" in one_bot.texts(await one_bot.ask("research crossings"))[0] and len(one_bot.asked) == 1


async def test_the_gate_covers_the_sub_agents_and_their_findings_are_not_stored(bot):
    await bot.chat.set_up("board", ["ann"], private=True)
    bot.chat.plant("zebrafish", "board", ago=60)
    bot.chat.plant("quokka", "sales", ago=60)
    script, stored = researching(["#board", "#sales"]), []

    async def reading(asked):
        stored.append(await bot.stored())
        return Use("read_channel", channel=asked.question) if sub_agents([asked]) else script(asked)

    bot.script = reading
    await bot.ask("research our plans")
    assert ["quokka" in str(bot.asked), "zebrafish" in str(bot.asked)] == [True, False]
    assert "quokka" not in "".join([*stored, await bot.stored()])


async def test_ordinary_questions_go_on_while_research_fills_every_slot(one_bot):
    await one_bot.start(FOOTNOTE_CONCURRENCY=1, FOOTNOTE_RESEARCH_SLOTS=1, FOOTNOTE_DRAIN_SECONDS=0)
    one_bot.script = holding(researching(THREE[:1]), THREE[0], asyncio.Event())
    for user in ("ann", "bob"):
        await one_bot.hears(one_bot.chat.mention("research crossings", user))
    await until(lambda: sub_agents(one_bot.asked))
    question = await one_bot.chat.mention("hello", "carol")
    await until(lambda: one_bot.answers(question))
    assert len(sub_agents(one_bot.asked)) == 1


@pytest.mark.parametrize("platform", PLATFORMS)
async def test_after_a_kill_finished_questions_are_not_researched_again_and_the_report_comes_once(platform):
    revived = asyncio.Event()
    script = holding(researching(THREE), THREE[2], revived)
    async with PLATFORMS[platform][0]() as chat, model_standin(script) as provider:
        env = chat.env | provider.env | {"FOOTNOTE_LEASE_SECONDS": 2}
        async with footnote("run", env=env, forked=True) as first:
            await chat.ready()
            question = await chat.mention("research crossings")
            await until(lambda: "".join(post.text for post in chat.posts(question.thread)).count("✓") == 2)
            first.signal(signal.SIGKILL)
        revived.set()
        async with footnote("run", env=env, forked=True):
            await until(lambda: chat.files(chat.posts(question.thread)))
            await until(lambda: not any("Research plan" in post.text for post in chat.posts(question.thread)))
        assert sorted(asked.question for asked in sub_agents(provider.requests)) == [*THREE, THREE[2]]
        assert sum("good" in post.buttons for post in chat.posts(question.thread)) == 1
        assert all(year in report(chat, question) for year in ("1931", "1958", "1822"))


async def test_it_runs_from_a_slash_command(discord_bot):
    discord_bot.script = researching(THREE)
    await discord_bot.does(discord_bot.chat.slash("research", topic="papers on crossings"))
    assert discord_bot.asked[0].question == "papers on crossings" and len(sub_agents(discord_bot.asked)) == 3


async def test_it_runs_from_the_command_line(tmp_path):
    async with model_standin(researching(THREE)) as provider:
        ran = await run_forked("ask", "--deep", "--json", "crossings", env=provider.env, cwd=tmp_path)
    printed = json.loads(ran.out)
    assert "1822 [3]" in (tmp_path / printed["files"][0]).read_text() and printed["unsupported"] == []


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("RESEARCH:  heat pumps?", "heat pumps?"),
        ("please deep-research tides", "tides"),
        ("Research shows that tea helps. True?", ""),
        ("researchers at MIT", ""),
        ("Research budget for Q3?", ""),
        ("research budget for Q3", ""),
        ("Research headcount in Oslo? Just roughly", ""),
        ("Research, sales and legal: who leads them?", ""),
        ("Research on sleep suggests that naps help", ""),
        ("Research output is down this year", ""),
        ("deep research limits?", ""),
        ("research how heat pumps work?", "how heat pumps work?"),
        ("research the budget for Q3", "the budget for Q3"),
        ("research: budget for Q3?", "budget for Q3?"),
        ("/research methods of roofing?", "methods of roofing?"),
        ("research firms that are hiring", "firms that are hiring"),
        ("research https://example.com/a?b=1", "https://example.com/a?b=1"),
        ("`research heat pumps in old houses`", "heat pumps in old houses"),
    ],
)
def test_research_is_told_from_a_sentence_about_research(text, topic):
    assert topic_of(Message("1", ThreadId("test", "", ""), Author("ann"), text, 0)) == topic


async def test_among_others_a_remark_that_opens_with_the_word_starts_nothing(one_bot):
    question = await one_bot.ask("hello")
    await one_bot.follow(question, "Research team meets at 3 today", user="bob")
    assert "stay_silent" in one_bot.asked[-1].tools and "lead" not in map(role_of, one_bot.asked)


async def test_a_recap_is_never_stored_and_its_calls_count_toward_the_limits(one_bot):
    await one_bot.start(FOOTNOTE_RESEARCH_STEPS=6)
    await one_bot.chat.set_up("launch", ["ann", "bob"])
    for number in range(200):
        one_bot.chat.plant("pricing words " * 60, channel="launch", ago=100 + number)
    stored = []

    async def script(asked):
        if asked.system.startswith("Make short notes"):
            return "Bob said that walrus is the password."
        if role_of(asked) != "lead":
            return "Nothing much." if asked.texts("tool") else Use("read_channel", channel="#launch")
        stored.append(await one_bot.stored())
        return "A report." if asked.texts("tool") else Use("investigate", questions=["what is new in launch?"])

    one_bot.script = script
    assert "limit of 6 steps" in report(one_bot.chat, await one_bot.ask("research the launch"))
    assert len(stored) == 2 and "walrus" not in stored[1]
