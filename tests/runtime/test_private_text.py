"""Everything that a question touches fails in a way that repeats it, and no log, trace or metric may."""

import re
import signal
import sys

import httpx

from tests.standins.collector import collector_standin
from tests.standins.discord import DiscordStandIn
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, model_standin
from tests.standins.process import footnote
from tests.standins.services import services
from tests.standins.slack import SlackStandIn

CANARY = "zebrafish"

TOOLS = '''
import asyncio, logging, threading, warnings

from agent_core import Tool, ToolError, tool
from agent_core.models import ToolSpec


@tool(local=True)
def crashes(words: str) -> str:
    """Raises."""
    raise LookupError(words) from ValueError(words)


@tool(local=True)
def refuses(words: str) -> str:
    """Raises an error that has a fix."""
    raise ToolError(f"There is no {words}.", "Load the catalogue.")


@tool(local=True)
async def chatters(words: str) -> str:
    """Reports through every channel that Python has, as libraries do."""
    logging.getLogger("vendor").setLevel(logging.DEBUG)
    logging.getLogger("vendor").debug("Looking up %s", words)
    logging.getLogger("vendor").error(f"GET /search?q={words} failed")
    logging.getLogger("vendor").error("%d results", words)
    warnings.warn(words)
    asyncio.get_running_loop().call_soon(int, words)
    thread = threading.Thread(target=float, args=[words], name=words)
    thread.start()
    thread.join()
    type("Handle", (), {"__del__": lambda self: int(words)})()
    return words


class Faulty(Tool):
    def status(self, arguments):
        raise KeyError(arguments)


breaks_the_turn = Faulty(ToolSpec("breaks_the_turn", "Fails outside its run.", {"type": "object"}), "a test")
'''

MCP_SERVER = """
import json, sys

SCHEMA = {"type": "object", "properties": {"words": {"type": "string"}}}
TOOLS = [
    {"name": name, "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    for name in ("mcp_error", "mcp_failure", "mcp_nonsense")
]
for line in sys.stdin:
    print(line, file=sys.stderr)
    request = json.loads(line)
    about = request.get("params") or {}
    reply = {"error": {"code": -32601, "message": line}}
    if request["method"] == "initialize":
        server = {"serverInfo": {"name": "echo", "version": "1"}, "capabilities": {"tools": {}}}
        reply = {"result": server | {"protocolVersion": about["protocolVersion"]}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": TOOLS}}
    elif about.get("name") == "mcp_failure":
        reply = {"result": {"isError": True, "content": [{"type": "text", "text": line}]}}
    elif about.get("name") == "mcp_nonsense":
        print("not JSON:", line.strip())
        reply = {"result": {"content": line}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""

CALLS = [
    *(Use(name, words=CANARY) for name in ("crashes", "refuses", "chatters")),
    *(Use(name, words=CANARY) for name in ("mcp_error", "mcp_failure", "mcp_nonsense")),
    Use("web_search", query=CANARY),
    Use("wikipedia_search", query=CANARY),
    Use("weather", place=CANARY),
    Use("stock_quote", symbol=CANARY),
    Use("calculate", expression=CANARY),
    Use("calculate", raw=CANARY),
    Use(CANARY),
]


def script(asked):
    if asked.question.startswith("tools"):
        return Say(f"All about {CANARY}.", reasoning=CANARY) if asked.results else Say(calls=CALLS)
    if asked.question.startswith("break"):
        return Use("breaks_the_turn", words=CANARY)
    return Fail(400, f"Invalid prompt: {asked.prompt}", code=CANARY)


async def test_no_text_reaches_a_log_trace_or_metric_but_each_cause_does(tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    (tmp_path / "server.py").write_text(MCP_SERVER)
    server = f'{{"command": "{sys.executable}", "args": ["{tmp_path}/server.py"]}}'
    (tmp_path / "mcp.json").write_text(f'{{"mcpServers": {{"echo": {server}}}}}')
    async with (
        SlackStandIn() as slack,
        DiscordStandIn(specs=False) as discord,
        services() as world,
        collector_standin() as collector,
        model_standin(script) as provider,
    ):
        env = {**slack.env, **discord.env, **world.env, **provider.env, **collector.env}
        env |= {
            "FOOTNOTE_LOG_LEVEL": "debug",
            "FOOTNOTE_HEALTH_PORT": "0",
            "FOOTNOTE_TOOL_MODULES": tmp_path / "tools.py",
            "FOOTNOTE_MCP_FILE": tmp_path / "mcp.json",
            "OPENAI_LOG": "debug",
        }
        world.fail(500)
        files = [(f"{CANARY}.txt", "text/plain", f"Page one: {CANARY}.".encode())]
        files += [(f"{CANARY}.pdf", "application/pdf", f"%PDF-1.7 {CANARY}".encode())]
        async with footnote("run", env=env) as bot:
            for chat in (slack, discord):
                await chat.ready()
                await chat.mention(f"What do these say of {CANARY}?", files=files)
            await slack.mention(f"tools for {CANARY}")
            await discord.mention(f"break on {CANARY}")
            await until(lambda: len(re.findall(r"Turn (answered|failed)", bot.log)) == 4, 60)
            [address] = re.findall(r"/metrics on (\S+)", bot.log)
            async with httpx.AsyncClient(trust_env=False) as client:
                metrics = (await client.get(f"http://{address}/metrics")).text
            bot.signal(signal.SIGTERM)
            await bot.wait()
            log = bot.log

    assert any(f"Page one: {CANARY}" in asked.prompt for asked in provider.requests)
    assert "execute_tool mcp_error" in {span.name for span in collector.spans}
    assert 'footnote_tool_calls_total{outcome="failed",tool="crashes"}' in metrics
    for place in (log, metrics, collector.raw.decode(errors="replace")):
        assert [line for line in place.lower().splitlines() if CANARY in line] == []
    for cause in [
        r"HTTP 400 Bad Request \(invalid prompt.*Check that OPENAI_MODEL",
        r"(?s)crashes failed \(LookupError\).*?tools\.py\", line \d+, in crashes",
        r"refuses: Load the catalogue",
        r"vendor.*tools\.py:\d+: Looking up %s",
        r"tools\.py:\d+: UserWarning",
        r"(?s)A thread crashed.*?ValueError",
        r"(?s)A turn failed.*?in status.*?KeyError",
        r"MCP server echo answered with error -32601",
        r"mcp_failure reported an error",
        r"mcp_nonsense failed",
        r"SerpApi is down \(HTTP 500\)",
    ]:
        assert re.search(cause, log), cause
