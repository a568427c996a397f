"""Sending requests and reading streamed replies, on every API."""

import asyncio
import json
import random
import subprocess
import sys
from asyncio.selector_events import _SelectorTransport
from contextlib import aclosing

import pytest

from agent_core.conversation import AnswerText, Picture, Usage
from agent_core.models import Call, ModelEntry, ToolEntry, UserEntry
from agent_core.models.wire import ServerSentEventParser
from tests.models.asking import QUESTION, ask, deltas, request, scripted, sse
from tests.standins.loopback import certified, until
from tests.standins.model import Fail, Replay, Say, Use

PAST = [QUESTION, ModelEntry("", (Call("a", "calculate", {"expression": "1"}),)), ToolEntry("a", "1")]
SCHEMA = {"type": "object", "properties": {"mood": {"enum": ["good", "bad"]}}}


def call(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


async def test_text_is_streamed_then_completed(api):
    async with scripted([Say("It is\u2028 42 €.", reasoning="Hm.", usage=(11, 7))], api) as (model, provider):
        streamed = await ask(model)
    assert streamed.shown == streamed.entry.text == "It is\u2028 42 €."
    assert (streamed.completion.reasoning, streamed.completion.usage) == ("Hm.", Usage(11, 7))
    assert (provider.requests[0].api, provider.requests[0].system) == (api, "Be brief.")


@pytest.mark.parametrize("secure", [False, True])
async def test_tokens_wait_in_the_socket_between_reads_and_none_is_lost(api, secure, monkeypatch, tmp_path):
    """It fails if an SDK or asyncio moves the connection that `pause_reading` reaches for."""
    paused, pause = [], _SelectorTransport.pause_reading
    monkeypatch.setattr(_SelectorTransport, "pause_reading", lambda transport: paused.append(pause(transport)))
    text = "".join(f"{number} " for number in range(20))
    tls = certified("IP:127.0.0.1", tmp_path, monkeypatch) if secure else None
    async with scripted([Say(text, chunks=20, seconds=0.5)], api, tls) as (model, _):
        assert (await ask(model)).shown == text
    assert paused


async def test_calls_and_their_results_go_round(api):
    calls = [Use("calculate", expression="6 * 7"), Use("calculate", expression="1")]
    async with scripted([Say("Let me see.", calls, reasoning="Hm."), "42"], api) as (model, provider):
        first = await ask(model)
        await ask(model, first.next_entries, may_call=False)
    assert first.calls == [("calculate", {"expression": "6 * 7"}), ("calculate", {"expression": "1"})]
    assert first.entry.text == "Let me see."
    last = provider.requests[1]
    assert (last.results, last.tools, last.may_call) == (["42", "42"], ["calculate"], False)


async def test_remembered_calls_need_nothing_native(api):
    async with scripted(["Yes."], api) as (model, provider):
        await ask(model, [*PAST, ModelEntry("It is 1."), UserEntry("Sure?")])
    roles = [message["role"] for message in provider.requests[0].messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


@pytest.mark.parametrize("raw", ['{"expression": "6 *', "[1]", "[" * 5000])
async def test_broken_arguments_are_a_faulty_call_that_can_be_sent_back(api, raw):
    async with scripted([Say(calls=[Use("calculate", raw=raw)], reasoning="Hm."), "Sorry."], api) as (model, _):
        first = await ask(model)
        assert "JSON" in first.entry.calls[0].fault
        assert (await ask(model, first.next_entries)).shown == "Sorry."


async def test_a_call_cut_off_before_its_arguments_is_never_run(api):
    async with scripted([Say(calls=[Use("calculate", raw="")], then="length")], api) as (model, _):
        streamed = await ask(model)
    assert streamed.completion.cut_short
    assert "cut off" in streamed.entry.calls[0].fault


async def test_no_optional_parameter_is_sent_unless_it_is_set(api):
    async with scripted(["a"], api) as (model, plain):
        await ask(model, tools=(), may_call=False)
    async with scripted(["a"], api, reasoning_effort="low") as (model, eager):
        await ask(model, tools=())
    needed = {"chat": {"messages", "stream_options"}, "responses": {"instructions", "input", "store"}}
    needed["messages"] = {"system", "messages", "max_tokens"}
    assert set(plain.requests[0].body) == {"model", "stream", *needed[api]}
    body = eager.requests[0].body
    assert (body.get("reasoning_effort") or (body.get("reasoning") or body["output_config"])["effort"]) == "low"


async def test_usage_is_estimated_where_none_is_given(api):
    async with scripted([Say("word " * 80, usage=None)], api) as (model, _):
        usage = (await ask(model, [UserEntry("word " * 800)], tools=())).completion.usage
    assert (round(usage.input_tokens, -2), round(usage.output_tokens, -1)) == (800, 80)


async def test_pictures_are_sent_inline(api):
    async with scripted(["A cat."], api) as (model, provider):
        await ask(model, [UserEntry("What is this?", (Picture("a.jpg", b"abc", media_type="image/jpeg"),))])
    url = "data:image/jpeg;base64,YWJj"
    assert provider.requests[0].images == [{"url": url} if api == "chat" else url]


async def test_a_schema_is_enforced_on_responses_and_not_sent_to_an_unknown_provider():
    async with scripted(["{}"], "responses") as (model, known), scripted(["{}"]) as (other, unknown):
        await ask(model, schema=SCHEMA)
        await ask(other, schema=SCHEMA)
    sent = known.requests[0].body["text"]["format"]
    assert sent["strict"]
    assert sent["schema"] == SCHEMA | {"required": ["mood"], "additionalProperties": False}
    assert "response_format" not in unknown.requests[0].body


async def test_a_burst_of_events_is_passed_on_in_few_pieces(api):
    async with scripted([Say("x" * 200, chunks=200)], api) as (model, _):
        streamed = await ask(model)
    assert streamed.shown == "x" * 200
    assert len(streamed.pieces) < 10


async def test_streams_do_not_queue_for_a_connection():
    hold = asyncio.Event()
    async with scripted(lambda asked: Say("abc", hold=hold)) as (model, provider):
        answers = asyncio.gather(*(ask(model) for _ in range(150)))
        await until(lambda: len(provider.requests) == 150)
        hold.set()
        assert {streamed.shown for streamed in await answers} == {"abc"}


async def test_leaving_a_stream_hangs_up(api):
    async with scripted([Say("abc", hold=asyncio.Event())], api) as (model, provider):
        async with aclosing(model.stream(request())) as stream:
            assert await anext(stream) == AnswerText("a")
        await until(lambda: provider.requests[0].abandoned)


A, B = '{"x": 1}', '{"x": 2}'
PARALLEL_CALLS = {
    "Ollama gives each index 0": [call("f", A, id="a", index=0), call("f", B, id="b", index=0)],
    "Gemini gives no index": [call("f", A[:3], id="a"), call(None, A[3:]), call("f", B, id="b")],
    "Gemini gives no index and an empty id": [call("f", A, id=""), call("f", B, id="")],
    "llama.cpp gives objects": [call("f", {"x": 1}, id="a", index=0), call("f", {"x": 2}, id="b", index=1)],
    "one id for both": [call("f", A, id="a", index=0), call("f", B, id="a", index=1)],
    "interleaved": [call("f", id="a", index=0), call("f", B, id="b", index=1), call(None, A, index=0)],
}


@pytest.mark.parametrize("parts", PARALLEL_CALLS.values(), ids=PARALLEL_CALLS)
async def test_parallel_calls_are_told_apart(parts):
    async with scripted([deltas(*parts), "Done."]) as (model, _):
        first = await ask(model)
        assert first.calls == [("f", {"x": 1}), ("f", {"x": 2})]
        assert (await ask(model, first.next_entries)).shown == "Done."


@pytest.mark.parametrize("order", [1, -1])
async def test_a_signature_that_arrives_alone_goes_back_with_its_call(order):
    signed = {"extra_content": {"google": {"thought_signature": "sig"}}}
    async with scripted([deltas(*[call("f", id="a"), {"tool_calls": [signed]}][::order]), "ok"]) as (model, provider):
        first = await ask(model)
        await ask(model, first.next_entries)
    assert first.calls == [("f", {})]
    assert provider.requests[1].messages[2]["tool_calls"][0]["extra_content"] == signed["extra_content"]


async def test_an_id_that_a_provider_uses_in_every_step_is_replaced():
    async with scripted(lambda asked: deltas(call("f", A, id="0", index=0))) as (model, _):
        first = await ask(model)
        second = await ask(model, first.next_entries)
    assert first.entry.calls[0].id != second.entry.calls[0].id


async def test_a_running_total_of_usage_is_not_summed():
    chunks = [{"choices": [{"index": 0}], "usage": {"prompt_tokens": 9, "completion_tokens": n}} for n in (1, 2, 3)]
    async with scripted([Replay(sse(*chunks) + b"data: [DONE]")]) as (model, _):
        assert (await ask(model)).completion.usage == Usage(9, 3)


async def test_a_provider_that_refuses_stream_options_is_asked_without_from_then_on():
    async with scripted([Fail(422, "Extra inputs are not permitted: stream_options"), "a", "b"]) as (model, provider):
        assert [(await ask(model)).shown, (await ask(model)).shown] == ["a", "b"]
    assert ["stream_options" in asked.body for asked in provider.requests] == [True, False, False]


async def test_deepseek_gets_reasoning_with_remembered_calls_once_it_asks():
    refusal = Fail(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    async with scripted(lambda asked: "ok" if "reasoning_content" in asked.messages[2] else refusal) as (model, _):
        assert (await ask(model, [*PAST, ModelEntry("It is 1."), UserEntry("Sure?")])).shown == "ok"


async def test_mistral_gets_no_question_straight_after_a_result_once_it_asks():
    refusal = Fail(400, "Unexpected role 'user' after role 'tool'")
    async with scripted(lambda asked: refusal if asked.messages[-2]["role"] == "tool" else "ok") as (model, _):
        assert (await ask(model, [*PAST, UserEntry("Answer now.")])).shown == "ok"


async def test_half_a_surrogate_pair_never_leaves_the_model():
    stream = b'data: {"choices": [{"delta": {"content": "a\\ud83d b"}, "finish_reason": "stop"}]}\n\n'
    async with scripted([Replay(stream)]) as (model, _):
        streamed = await ask(model)
    assert streamed.shown == streamed.entry.text == "a? b"


async def test_reasoning_that_comes_under_two_names_goes_back_whole_under_both():
    thinking = [{"reasoning_content": piece, "reasoning": piece} for piece in ("Six ", "sevens.")]
    call = {"tool_calls": [{"id": "a", "function": {"name": "calculate", "arguments": "{}"}}]}
    async with scripted([deltas(*thinking, call), "42"]) as (model, provider):
        await ask(model, (await ask(model)).next_entries)
    sent = provider.requests[-1].messages[-2]
    assert sent["reasoning_content"] == sent["reasoning"] == "Six sevens."


def test_events_are_the_same_however_the_bytes_are_cut():
    chance = random.Random(1)
    for _ in range(200):
        events = [{"text": "".join(chance.choices("a é\n\u2028😀:", k=9))} for _ in range(5)]
        lines = [chance.choice(["data:", "data: "]) + json.dumps(event, ensure_ascii=False) for event in events]
        data = chance.choice(["\n\n", "\r\n\r\n", "\n: ping\nevent: x\n"]).join([*lines, "data: [DONE]", ""]).encode()
        splitter, size = ServerSentEventParser(), chance.randint(1, 60)
        assert [e for start in range(0, len(data), size) for e in splitter.feed(data[start : start + size])] == events
        assert splitter.done


def test_importing_the_package_imports_no_sdk():
    code = "import sys, agent_core.models.retry; assert not {'openai', 'anthropic'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
