import asyncio
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import Field

from agent_core.conversation import Picture, Source
from agent_core.tools import Context, ToolError, ToolResult, tool
from tests.standins.services import SERPAPI_KEY


@tool(status="Ordering {item} for {schema}")
def order(
    item: Annotated[str, Field(description="What to buy")],
    context: Context,
    count: int = 1,
    schema: Literal["a", "b"] = "a",
) -> str:
    """Order something."""
    return f"{count} {item} {schema} {context.budget}"


def giving(value):
    @tool
    async def give() -> object:
        """Give a value."""
        if isinstance(value, BaseException):
            raise value
        return value

    return give


def test_the_schema_comes_from_the_signature_and_hides_the_context():
    assert order.spec.description == "Order something."
    assert order.spec.parameters == {
        "type": "object",
        "required": ["item"],
        "properties": {
            "item": {"type": "string", "description": "What to buy"},
            "count": {"type": "integer", "default": 1},
            "schema": {"type": "string", "enum": ["a", "b"], "default": "a"},
        },
    }
    assert order.origin.startswith(f"{__file__}:")


def test_the_function_stays_callable(context):
    assert order("tea", context, 2) == "2 tea a 6000"


def test_the_status_is_one_line_whatever_the_arguments():
    assert order.status({"item": "green\ntea {x}"}) == "Ordering green tea {x}"
    assert giving("").status({}) == "Using give"


def test_a_misspelt_name_in_the_status_is_warned_of_and_the_tool_still_loads(caplog):
    @tool(status="Finding {kind} {{order}} {num}")
    def find(kind: str, number: int) -> str:
        """Find an order."""

    [warning] = caplog.messages
    assert "has {num}" in warning and "parameters: kind, number." in warning
    assert find.status({"kind": "rush", "number": 7}) == "Finding rush {order}"


@pytest.mark.parametrize("source", [Source("Oak", text="Free."), Source("Oak", None, "Free.")])
async def test_a_source_needs_no_address(context, source):
    result = await giving(source).run({}, context)
    assert result.sources == (Source("Oak", "", "Free."),)


async def test_arguments_are_read_as_models_send_them(context):
    assert (await order.run({"item": 7, "count": "3", "schema": None}, context)).text == "3 7 a 6000"


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({}, "item: Field required"),
        ({"item": "x", "count": "many"}, "count:"),
        ({"item": "x", "context": 1}, "context:"),
    ],
)
async def test_wrong_arguments_are_named_with_the_right_call(context, arguments, fault):
    result = await order.run(arguments, context)
    assert result.failed
    assert fault in result.text
    assert "order(item, count, schema)" in result.text


def test_a_function_without_a_docstring_or_types_is_refused():
    def untyped(value):
        """Has no types."""

    with pytest.raises(TypeError, match="docstring"):
        tool(lambda: None)
    with pytest.raises(TypeError, match="`value` of untyped"):
        tool(untyped)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (None, "Done."),
        (0, "0"),
        ("half \ud83d", "half ?"),
        ([], "[]"),
        ({"café": date(2020, 1, 2)}, '{"café":"2020-01-02"}'),
        (Source("T", "https://example.com", "said"), "[0] T: said"),
        ([Source("T", "https://example.com", "said"), "more"], "[0] T: said\nmore"),
        (Picture("a.png", b"x", "A map"), "A picture is attached to your answer: A map"),
    ],
)
async def test_any_value_becomes_a_result(context, value, shown):
    assert (await giving(value).run({}, context)).render() == shown


@pytest.mark.parametrize(
    "error", [KeyError("private words"), SystemExit("private words"), TimeoutError("private words")]
)
async def test_a_crash_is_reported_by_its_kind_alone(context, caplog, error):
    result = await giving(error).run({}, context)
    assert result.failed
    assert type(error).__name__ in result.text
    assert "private words" not in result.text + caplog.text
    assert "test_decorator.py" in caplog.text


async def test_the_fix_of_an_error_goes_to_the_operator_only(context, caplog):
    result = await giving(ToolError("Locked.", fix="Set LOCK.")).run({}, context)
    assert (result.text, result.failed) == ("Locked.", True)
    assert "Set LOCK." in caplog.text


async def test_secrets_are_blanked_everywhere(context):
    key = SERPAPI_KEY
    leaky = ToolResult(key, (Source(key, f"https://example.com/?k={key}", key),), (Picture("a", b"", key),))
    assert key not in repr(await giving(leaky).run({}, context))
    assert key not in repr(await giving(ToolError(key)).run({}, context))


async def test_a_long_result_is_cut_between_words_and_keeps_its_short_parts(context):
    sources = (Source("Long", "u", "1234567 " * 999), Source("Short", "v", "all of this"))
    result = await giving(ToolResult("note", sources)).run({}, replace(context, budget=200))
    assert 170 < len(result.render()) <= 200
    assert result.render().endswith(" 1234567…\n[0] Short: all of this\nnote")


async def test_a_hung_sync_tool_times_out_and_starves_no_other(context):
    release = threading.Event()

    @tool(timeout=0.05)
    def hang() -> None:
        """Never return."""
        release.wait()

    try:
        results = await asyncio.gather(*(hang.run({}, context) for _ in range(50)))
        assert all(result.failed and "took more than 0.05 s" in result.text for result in results)
        assert not (await order.run({"item": "tea"}, context)).failed
    finally:
        release.set()


async def test_cancellation_passes_through(context):
    started = asyncio.Event()

    @tool
    async def wait() -> None:
        """Wait."""
        started.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(wait.run({}, context))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def test_a_process_loads_no_heavy_library_and_exits_past_a_hung_tool():
    program = """
import asyncio, sys, threading
from agent_core.settings import Settings
from agent_core.tools import Cache, Context, Http, open_tools, tool

@tool(timeout=0.01)
def hang() -> None:
    "Never return."
    threading.Event().wait()

async def main(settings):
    async with open_tools(settings), Http(settings) as http:
        assert (await hang.run({}, Context(settings, http, Cache()))).failed

asyncio.run(main(Settings()))
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pint", "matplotlib", "trafilatura", "lxml", "pypdf", "ddgs", "serpapi", "mcp", "httpx"} & set(loaded)
