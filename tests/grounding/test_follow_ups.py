"""The check of a follow-up that cites nothing, in a thread that has sources."""

from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from agent_core.agent import Agent
from agent_core.grounding.claims import may_state_something
from agent_core.grounding.verifier import FOLLOW_UP_PROMPT, PROMPT
from agent_core.settings import Settings
from tests.benchmarks import follow_ups
from tests.standins.model import model_standin, verdicts

QUOTE = "within 30 days of purchase"


@asynccontextmanager
async def agent_that_says(*texts):
    async with model_standin(list(texts)) as provider, Agent.open(Settings(**provider.settings), []) as agent:
        yield agent, provider


async def answer_of(agent, *, has_memory=True):
    memory = follow_ups.memory_in("en") if has_memory else []
    return [step async for step in agent.run("how long again?", memory=memory)][-1]


def system_prompts(provider):
    return [asked.messages[0]["content"] for asked in provider.checks]


@pytest.mark.parametrize("text", ["👍", "Which refund do you mean?", "¿Cuál?", "どの商品ですか？"])
def test_an_answer_without_words_or_that_only_asks_states_nothing(text):
    assert not may_state_something(text)


@pytest.mark.parametrize("text", ["Yes.", "Three months, anything else?", "Did you know it is 90?", "No. Why?"])
def test_any_other_answer_may_state_something(text):
    assert may_state_something(text)


async def test_only_an_uncited_follow_up_is_let_off_on_other_subjects_and_comes_with_the_earlier_question():
    async with agent_that_says("30 days.", "30 days [1].", "30 days.", "30 days.") as (agent, provider):
        await answer_of(agent)
        await answer_of(agent)
        await answer_of(replace(agent, is_strict=True))
        await answer_of(agent, has_memory=False)
    assert system_prompts(provider) == [FOLLOW_UP_PROMPT, PROMPT, PROMPT]
    assert ["Can I get a refund?" in asked.prompt for asked in provider.checks] == [True, False, False]


async def test_a_correction_leaves_a_statement_on_another_subject_alone():
    async with agent_that_says("90 days. Lima is in Peru.", "30 days [1]. Lima is in Peru.") as (agent, provider):
        provider.verifier = [verdicts((verdict, 1, QUOTE), "no_claim") for verdict in ("contradicted", "supported")]
        answer = await answer_of(agent)
    assert answer.corrected and not answer.unsupported
    assert system_prompts(provider) == [FOLLOW_UP_PROMPT] * 2
    assert "Leave out" not in provider.requests[-1].prompt


async def test_a_weak_verifier_is_given_no_uncited_follow_up(monkeypatch):
    async with agent_that_says("A leap year has 366 days.") as (agent, provider):
        weak = replace(agent.model.profile, verifies_reliably=False)
        monkeypatch.setattr(type(agent.model), "profile", property(lambda model: weak), raising=False)
        answer = await answer_of(agent)
    assert not (answer.claims or answer.awaits_check) and len(provider.requests) == 1


async def test_every_case_of_the_benchmark_reaches_the_verifier_and_is_counted(capsys):
    async with agent_that_says() as (agent, provider):
        provider.verifier = lambda asked: verdicts(*["no_claim"] * len(asked.claims))
        results = await follow_ups.measure(agent)
    follow_ups.report(results)
    assert system_prompts(provider) == [FOLLOW_UP_PROMPT] * len(results)
    assert "| courtesy | 7 | left alone | 0 | 0 | 0 | 7 | 0 |" in capsys.readouterr().out
