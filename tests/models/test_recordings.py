"""Streams that real providers sent."""

import json

import pytest

from agent_core.conversation import Usage
from agent_core.models import ContextOverflow, ModelError
from tests.models.asking import ask, scripted
from tests.standins.model import Replay

TOKYO = {"city": "Tokyo"}
# The start of the answer, the start of the reasoning, the calls, and the usage if it is given.
STREAMS = {
    "azure-empty-choices": ("- The question to ask", "", [], (50, 4350, 0, 0, 4160)),
    "deepseek-reasoning-parallel-tools": (
        "",
        "The user",
        [("get_weather", TOKYO), ("get_air_quality", TOKYO)],
        (492, 108, 384, 0, 30),
    ),
    "deepseek-truncated-arguments": ("", "", [("file_report", {})], (372, 32, 256)),
    "gpustack-no-done": ("1, 2, 3.", "Okay", [], (15, 171, 0, 0, 160)),
    "groq-midstream-tool-error": ("", "We need", [("get_something_by_name", {})], None),
    "groq-think-tags": ("To make Uruguayan", "Okay", [], (21, 988)),
    "kimi-repeated-id-no-finish": ("", "", [("llm_version", {})], (57, 17, 0, 0, 0, 0.00007159)),
    "llamacpp-reasoning-tool": ("", "Okay", [("subtract", {"x": 2, "y": 5})], (291, 97, 290)),
    "mistral-list-content": ("To cross the street", "Okay", [], (10, 232)),
    "ollama-reasoning-tool": ("", "Okay", [("weather", {"latitude": "52.5200", "longitude": "13.4050"})], (195, 140)),
    "openai-chat-parallel-tools": ("", "", [("get_country", {}), ("get_product_name", {})], (364, 40)),
    "openai-responses-reasoning-tool": ("", "", [("get_capital", {"country": "PotatoLand"})], (63, 69, 0, 0, 26)),
    "openai-responses-text": ("1231 × 2331", "", [], (94, 18)),
    "openrouter-reasoning-details-tool": (
        "",
        "The user",
        [("reasoning_weather", {"city": "Berlin"})],
        (626, 106, 0, 0, 54, 0.001156),
    ),
    "vllm-think-tags-tool": ("", "Okay", [("get_time", {"timezone": "UTC"})], None),
}
FAULTY_CALLS = {"deepseek-truncated-arguments", "groq-midstream-tool-error"}
FAILURES = [
    ("llamacpp-context-overflow.json", 400, ContextOverflow, "exceeds the available context"),
    ("openai-responses-400-orphan-reasoning.json", 400, ModelError, "required following item"),
    ("openrouter-429.json", 429, ModelError, "rate-limited upstream"),
    ("openrouter-midstream-error.sse", 200, ModelError, "token limit reached"),
]


@pytest.fixture
def folder(shared_data):
    return shared_data / "recordings" / "models"


def replay(path, status=200, size=997):
    return Replay(
        path.read_bytes(), status, "application/json" if path.suffix == ".json" else "text/event-stream", size
    )


async def two_steps(path):
    """The recorded step, and the request that followed it."""
    async with scripted([replay(path), "Done."], "responses" if "responses" in path.name else "chat") as (
        model,
        provider,
    ):
        first = await ask(model)
        await ask(model, first.next_entries)
    return first, provider.requests[1]


def test_every_recorded_stream_is_replayed(folder):
    assert {path.stem for path in folder.glob("*.sse")} == {*STREAMS, "openrouter-midstream-error"}


@pytest.mark.parametrize("name", STREAMS)
async def test_a_recorded_stream_is_read(folder, name):
    answer, reasoning, calls, usage = STREAMS[name]
    streamed, _ = await two_steps(folder / f"{name}.sse")
    assert streamed.ever_shown[: len(answer) or None] == answer
    assert streamed.completion.reasoning[: len(reasoning) or None] == reasoning
    assert streamed.calls == calls
    assert any(call.fault for call in streamed.entry.calls) == (name in FAULTY_CALLS)
    assert streamed.completion.usage == Usage(*usage) if usage else streamed.completion.usage.tokens > 0


@pytest.mark.parametrize(("name", "status", "kind", "cause"), FAILURES)
async def test_a_recorded_failure_reaches_the_operator(folder, name, status, kind, cause):
    async with scripted(lambda asked: replay(folder / name, status)) as (model, _):
        with pytest.raises(ModelError) as raised:
            await ask(model, seconds=0)
    assert type(raised.value) is kind
    assert cause in raised.value.fix


async def test_responses_items_go_back_unchanged_and_commentary_is_a_note(folder):
    path = folder / "openai-responses-reasoning-tool.sse"
    first, asked = await two_steps(path)
    events = [json.loads(line[5:]) for line in path.read_bytes().splitlines() if line.startswith(b"data:")]
    assert asked.body["input"][1:-1] == [event["item"] for event in events if event["type"].endswith("item.done")]
    assert first.entry.text.startswith("I’ll check")


@pytest.mark.parametrize(
    ("name", "field"),
    [("deepseek-reasoning-parallel-tools", "reasoning_content"), ("ollama-reasoning-tool", "reasoning")],
)
async def test_reasoning_goes_back_under_the_name_it_came_in(folder, name, field):
    first, asked = await two_steps(folder / f"{name}.sse")
    assert asked.messages[2][field].strip() == first.completion.reasoning


async def test_signed_reasoning_goes_back_as_one_block(folder):
    first, asked = await two_steps(folder / "openrouter-reasoning-details-tool.sse")
    [block] = asked.messages[2]["reasoning_details"]
    assert (block["text"], block["signature"][:4]) == (first.completion.reasoning, "EvsC")


async def test_geminis_call_gets_an_id_and_keeps_its_signature(folder):
    first, asked = await two_steps(folder / "gemini-compat-empty-tool-id.json")
    assert first.calls == [("get_current_time", {})]
    assert first.entry.calls[0].id
    assert asked.messages[2]["extra_content"]["google"]["thought_signature"].startswith("AVSo")
