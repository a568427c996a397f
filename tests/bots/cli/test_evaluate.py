import asyncio
import json
import os
from pathlib import Path

import pytest

from agent_core.evaluation.short_answers import PROMPT
from agent_core.models import ModelError
from agent_core.settings import SetupError
from bots.cli.evaluate import evaluate
from tests.benchmarks import hotpotqa
from tests.standins.model import Fail, Use, model_standin
from tests.standins.services import services

KEEPER = "Who was the last keeper of Harrowmere Lighthouse?"
ARMS = ("with_tools", "without_tools")
QUESTIONS = f"question,answer\n{KEEPER},Ottilie Brandvold\nWhat is 6 times 7?,42\nHello,\n"


def researcher(asked):
    if asked.system == PROMPT:
        return "Ottilie Brandvold" if "Ottilie" in asked.prompt else "42"
    if not asked.tools or asked.question == "Hello":
        return "42"
    if asked.results:
        return "It was Ottilie Brandvold [1]." if asked.question == KEEPER else "42"
    if asked.question == KEEPER:
        return Use("wikipedia_read", title="Harrowmere Lighthouse", section="Keepers")
    return Use("calculate", expression="6*7")


@pytest.fixture
async def provider(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bots.cli.logs.configure_logging", lambda *arguments, **options: None)
    Path("q.csv").write_text(QUESTIONS)
    async with model_standin(researcher) as provider, services() as world:
        for name, value in {**provider.env, **world.env}.items():
            monkeypatch.setenv(name, value)
        yield provider


@pytest.fixture
def run(provider, capsys):
    async def run(file="q.csv", whole=True, **options):
        capsys.readouterr()
        provider.requests.clear()
        await asyncio.to_thread(evaluate, file and Path(file), whole=whole, **options)
        printed = capsys.readouterr()
        return json.loads(printed.out) if options.get("as_json") else printed

    return run


async def test_it_scores_the_agent_beside_the_same_model_without_tools(run, provider):
    report = await run(as_json=True)
    measures = ("questions", "scored", "exact_match", "contains", "citation_rate", "steps")
    assert [report["with_tools"][name] for name in measures] == pytest.approx([3, 2, 0.5, 1, 1 / 3, (5 + 2) / 3])
    assert [report["without_tools"][name] for name in measures] == [3, 2, 0.5, 0.5, 0, 1]
    assert report["with_tools"]["f1"] == pytest.approx((2 / 3 + 1) / 2)
    assert report["with_tools"]["tokens"] > report["without_tools"]["tokens"] > 0
    assert report["with_tools"]["calls"] == {"wikipedia_read": 1, "calculate": 1}
    assert [bool(asked.tools) for asked in provider.requests] == [True] * 5 + [False] * 3
    assert "your own knowledge" in provider.requests[-1].system
    assert len(provider.checks) == 2  # one for each answer that had a source


async def test_a_short_answer_is_asked_for_alike_with_tools_and_without(run, provider):
    report = await run(whole=False, as_json=True)
    keeper, _, hello = report["with_tools"]["results"]
    assert (keeper["answer"], keeper["short"]) == ("It was Ottilie Brandvold [1].", "Ottilie Brandvold")
    assert hello["short"] == ""
    assert [(report[arm]["exact_match"], report[arm]["f1"]) for arm in ARMS] == [(1, 1), (0.5, 0.5)]
    _, with_tools, _, without_tools = (asked.body for asked in provider.requests if asked.system == PROMPT)
    assert with_tools == without_tools  # both had answered "42"
    await run(whole=False)
    assert provider.requests == []


async def test_one_set_of_answers_can_be_scored_whole_or_short(run, provider):
    await run()
    assert (await run(whole=False, as_json=True))["with_tools"]["exact_match"] == 1
    assert {asked.system for asked in provider.requests} == {PROMPT}
    assert (await run(as_json=True))["with_tools"]["exact_match"] == 0.5


async def test_the_expected_answer_is_never_shown_to_the_model(run, provider):
    Path("q.csv").write_text("question,answer\nHello,Xanadu\n")
    await run(whole=False)
    assert len(provider.requests) == 4
    assert not any("Xanadu" in json.dumps(asked.body) for asked in provider.requests)


async def test_an_answer_that_could_not_be_shortened_scores_nothing_but_is_not_researched_again(run, provider):
    provider.script = lambda asked: (
        Fail(400) if asked.system == PROMPT and KEEPER in asked.prompt else researcher(asked)
    )
    first = (await run(whole=False, as_json=True))["with_tools"]
    provider.script = researcher
    second = (await run(whole=False, as_json=True))["with_tools"]
    assert [(each["failed"], each["exact_match"]) for each in (first, second)] == [(1, 0.5), (0, 1)]
    assert [asked.system for asked in provider.requests] == [PROMPT] * 2


async def test_it_shows_progress_and_writes_each_trace(run):
    printed = await run()
    assert "with tools 1/3" in printed.err
    assert "Holds the expected text 100% 50%" in " ".join(printed.out.split())
    assert len(list(Path("footnote-eval").glob("*/*/*.json"))) == 6
    (file,) = Path("footnote-eval").glob("*/with_tools/1-*.json")
    action, observation = json.loads(file.read_text(encoding="utf-8"))["trace"]
    assert action["tool"] == "wikipedia_read"
    assert "left in 1987" in observation["text"]


async def test_it_goes_on_where_it_stopped(run, provider):
    await run(limit=2)
    (cut,) = Path("footnote-eval").glob("*/without_tools/2-*.json")
    cut.write_bytes(cut.read_bytes()[:40])
    report = await run(as_json=True)
    assert [asked.question for asked in provider.requests] == ["Hello", "What is 6 times 7?", "Hello"]
    assert (report["with_tools"]["contains"], report["with_tools"]["calls"]["calculate"]) == (1, 1)


async def test_another_model_question_or_a_fresh_run_reuses_nothing(run, provider, monkeypatch):
    await run(skip=2)
    await run(skip=2, fresh=True)
    assert len(provider.requests) == 2
    Path("q.csv").write_text(QUESTIONS.replace("Hello", "What is 7 times 6?"))
    await run(skip=2)
    assert len(provider.requests) == 3
    monkeypatch.setenv("OPENAI_MODEL", "another")
    await run(skip=2)
    assert len(provider.requests) == 3


async def test_a_corrected_expected_answer_is_scored_without_asking_again(run, provider):
    await run(skip=2)
    Path("q.csv").write_text(QUESTIONS.replace("Hello,", "Hello,42"))
    assert (await run(skip=2, as_json=True))["with_tools"]["exact_match"] == 1
    assert provider.requests == []


async def test_a_failed_question_scores_nothing_and_is_asked_again_next_time(run, provider):
    provider.script = lambda asked: Fail(400) if asked.question == KEEPER else researcher(asked)
    first = (await run(as_json=True))["with_tools"]
    provider.script = researcher
    second = (await run(as_json=True))["with_tools"]
    assert [(each["failed"], each["contains"]) for each in (first, second)] == [(1, 0.5), (0, 1)]


async def test_a_model_that_keeps_failing_ends_the_run(run, provider):
    provider.script = lambda asked: Fail(401)
    with pytest.raises(ModelError):
        await run(None)
    assert len({asked.question for asked in provider.requests}) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"skip": 3}, "leaves nothing"), ({"file": "none.csv"}, "cannot be read"), ({"out": Path("q.csv")}, "--out")],
)
async def test_a_mistake_in_the_command_costs_no_tokens(run, provider, options, message):
    with pytest.raises(SetupError, match=message):
        await run(**options)
    assert provider.requests == []


async def test_the_hotpotqa_benchmark_runs_the_command_against_the_corpus(shared_data, tmp_path, capfd):
    def reader(asked):
        if not asked.tools:
            return "I do not know."
        return asked.results[0].partition(" <http")[0] if asked.results else Use("wikipedia_read", title="VIVA Media")

    async with model_standin(reader) as provider:
        options = ["--limit", "1", "--json", "--out", tmp_path]
        assert await hotpotqa.run(shared_data / "hotpotqa", options, {**os.environ, **provider.env}) == 0
    (result,) = json.loads(capfd.readouterr().out)["with_tools"]["results"]
    assert "VIVA Media GmbH" in result["answer"]
