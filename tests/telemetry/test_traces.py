"""The traces that a running bot exports."""

import socket

import pytest

from agent_core.settings import Settings
from agent_core.telemetry import check_telemetry
from tests.bot import PLATFORMS, running_bot
from tests.features.research.scripts import TOOLS, researching
from tests.standins import collector as standin
from tests.standins.loopback import until
from tests.standins.model import KEY, Fail, Say, Use, doubting


@pytest.fixture
async def collector():
    async with standin.collector_standin() as running:
        yield running


@pytest.fixture
async def bot(collector, monkeypatch):
    """Stopping it sends the spans that wait."""
    async with running_bot(PLATFORMS["slack"], monkeypatch, collector.env) as running:
        yield running


def children(collector, name):
    parents = {span.id for span in collector.spans if span.name == name}
    return sorted(span.name for span in collector.spans if span.parent in parents)


async def test_a_turn_is_one_trace_without_text_and_a_later_rating_joins_it(bot, collector):
    await bot.start(FOOTNOTE_MODEL_PRICE="500/2500")
    question = await bot.ask("calculate 8317 * 296")
    await bot.start()
    await bot.does(bot.chat.react(bot.answers(question)[0], "down"))
    await bot.stop()
    assert len({span.trace for span in collector.spans}) == 1 and b"8317 * 296" not in collector.raw
    stages = ["checks", "delivery", "delivery", "inbox", "invoke_agent footnote", "preparation", "rating"]
    assert children(collector, "turn") == stages
    assert children(collector, "invoke_agent footnote") == ["chat standin"] * 2 + ["execute_tool calculate"]
    spans = {span.name: span for span in collector.spans}
    expected = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 100, "footnote.cost_usd": 0.1}
    assert expected.items() <= spans["chat standin"].about.items()
    assert spans["rating"].links[0].span_id == spans["turn"].id
    assert spans["rating"].about["gen_ai.evaluation.score.label"] == "bad"


async def test_the_verifiers_call_is_a_span_under_checks_and_its_tokens_count(bot, collector):
    await bot.start(FOOTNOTE_VERIFY_MODEL="careful", FOOTNOTE_VERIFY_PRICE="1000/10000")
    bot.provider.verifier = lambda asked: Say(calls=[doubting()(asked)], usage=(700, 30))
    await bot.ask("calculate 8317 * 296")
    assert (await bot.stats()).tokens == 2 * 120 + 730
    await bot.stop()
    assert children(collector, "checks") == ["chat careful"]
    spans = {span.name: span for span in collector.spans}
    used = {"gen_ai.usage.input_tokens": 700, "gen_ai.usage.output_tokens": 30, "footnote.cost_usd": 1}
    assert used.items() <= spans["chat careful"].about.items()
    found = {"footnote.claims": 1, "footnote.unchecked_claims": 0, "footnote.corrected": False}
    assert found.items() <= spans["checks"].about.items()


async def test_a_revision_and_its_check_are_under_checks_too(bot, collector):
    replies = [Use("calculate", expression="6 * 7"), "It is 41 [1].", "It is 42 [1]."]
    bot.script, bot.provider.verifier = lambda asked: replies.pop(0), doubting("41")
    await bot.ask("six sevens?")
    await bot.stop()
    [checks] = [span for span in collector.spans if span.name == "checks"]
    assert children(collector, "checks") == ["chat standin"] * 3 and checks.about["footnote.corrected"]


async def test_sub_agents_hang_from_the_call_that_ran_them(bot, collector, tmp_path):
    (tmp_path / "archive.py").write_text(TOOLS)
    await bot.start(FOOTNOTE_TOOL_MODULES=tmp_path / "archive.py")
    bot.script = researching(["alder?", "birch?"])
    await bot.ask("research crossings")
    await bot.stop()
    assert children(collector, "execute_tool investigate") == ["invoke_agent researcher"] * 2
    assert children(collector, "invoke_agent researcher").count("execute_tool archive") == 2


async def test_a_failure_is_marked_without_its_words(bot, collector):
    bot.script = lambda asked: Fail(400, "zebrafish")
    await bot.ask("hello")
    await bot.stop()
    assert {span.name for span in collector.spans if span.failed} == {"turn", "invoke_agent footnote", "chat standin"}
    assert b"zebrafish" not in collector.raw


async def test_text_is_sent_on_request_but_never_a_secret_or_a_team_message(bot, collector):
    await bot.start(FOOTNOTE_OTEL_TEXT="yes")
    bot.script = lambda asked: f"The keys are {KEY} and {standin.KEY}."
    await bot.ask("a plain question")
    for number in range(60):  # enough to be read in parts
        bot.chat.plant("zebrafish " * 50, "sales", ago=100 - number)
    bot.script = lambda asked: (
        "A zebrafish [1]." if asked.results or not asked.tools else Use("read_channel", channel="sales")
    )
    question = await bot.ask("catch me up")
    bot.script = lambda asked: "Still a zebrafish."
    await bot.follow(question, "again?")
    await bot.stop()
    assert b"a plain question" in collector.raw and b"The keys are [secret] and [secret]" in collector.raw
    assert b"zebrafish" not in collector.raw and any(not asked.tools for asked in bot.asked)
    assert "zebrafish" in bot.provider.checks[0].prompt


async def test_tracing_leaves_approvals_as_they_are(bot):
    bot.chat.plant("news", "sales", ago=60)
    calls = [
        Use("read_channel", channel="sales"),
        Use("calculate", expression="1 + 1"),
        Use("wikipedia_search", query="x"),
    ]
    bot.script = lambda asked: calls[len(asked.results)] if len(asked.results) < 3 else "Done."
    question = await bot.chat.mention("catch me up")
    await until(lambda: "May I run" in "".join(bot.texts(question)))
    await bot.follow(question, "deny")
    assert [text.split("`")[1] for text in bot.texts(question) if "May I run" in text] == ["wikipedia_search"]


async def test_a_collector_that_never_answers_holds_up_no_answer(bot):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        await bot.start(
            OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}", OTEL_BSP_SCHEDULE_DELAY=1
        )
        assert all([bot.answers(await bot.ask("hello")) for _ in range(3)])


async def test_doctor_tells_whether_the_collector_takes_traces(collector):
    address, header = collector.env.values()
    checks = [await check_telemetry(Settings(otel_endpoint=address, otel_headers=each)) for each in (header, "a=b")]
    assert [check.ok for [check] in checks] == [True, False] and "OTEL_EXPORTER_OTLP_HEADERS" in checks[1][0].detail


async def test_staying_out_of_a_conversation_is_no_error(bot, collector):
    question = await bot.ask("hello")
    bot.script = lambda asked: Use("stay_silent")
    await bot.follow(question, "see you all at lunch", user="bob")
    await bot.stop()
    turns = {span.about["footnote.outcome"]: span for span in collector.spans if span.name == "turn"}
    assert "error.type" not in turns["silent"].about
