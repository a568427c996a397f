"""Tools from MCP servers: the configuration file, connections, and the redaction of secrets."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent_core.settings import SetupError
from agent_core.tools import check_tools
from agent_core.tools.mcp.config import Server, read_servers
from agent_core.wiring import load_features

SHOP = str(Path(__file__).parents[1] / "standins/mcp_server.py")
TOKEN = "shop-token-for-tests"


@pytest.fixture
def with_servers(tmp_path, configured, monkeypatch):
    def write(servers, **settings):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        return configured(mcp_file=tmp_path / "mcp.json", **settings)

    monkeypatch.chdir(tmp_path)
    return write


def served(tools):
    return {tool.name: tool for tool in tools if not tool.is_built_in}


async def test_a_real_server_works_beside_others_that_are_down(with_servers, unused_tcp_port, caplog):
    servers = {
        "missing": {"command": "/no/such/program"},
        "quitter": {"command": sys.executable, "args": ["-c", ""]},
        "away": {"url": f"http://127.0.0.1:{unused_tcp_port}/mcp?key={TOKEN}"},
        "time": {"command": sys.executable, "args": ["-m", "mcp_server_time"], "env": {"TZ": "Asia/Tokyo"}},
    }
    context = with_servers(servers, disabled_tools="get_current_time, perhaps_one_of_aways")
    async with load_features().open_tools(context.settings) as tools:
        (convert,) = served(tools).values()
        arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
        result = await convert.run(arguments, context)
        assert "T21:00:00+09:00" in result.text
        assert "Asia/Tokyo" in result.text
        assert (convert.changes, convert.origin, convert.spec.extension) == (False, "MCP server time", True)
        assert (await convert.run({"time": "noon"}, context)).failed
        checks = await check_tools([convert], context)
    assert [check.ok for check in checks] == [False, False, False, True]
    for check, cause in zip(checks, ["not found", "closed the connection", "could not be reached"], strict=False):
        assert cause in check.detail
        assert f"{check.name} is not available" in caplog.text
    assert TOKEN not in caplog.text


async def test_a_subprocess_keeps_its_secret_and_is_restarted_after_dying(with_servers, monkeypatch, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("DISCORD_TOKEN", "not-for-servers")
    Path(".env").write_text(f"OUR_TOKEN={TOKEN}\n")
    context = with_servers({"shop": {"command": sys.executable, "args": [SHOP], "env": {"SHOP_TOKEN": "${OUR_TOKEN}"}}})
    async with load_features().open_tools(context.settings) as tools:
        shop = served(tools)
        assert {name: tool.changes for name, tool in shop.items()} == {
            "shop_calculate": False,
            "shop_photo": True,
            "die": True,
        }
        assert (await shop["shop_photo"].run({}, context)).pictures[0].data == b"\x89PNG"
        assert "may or may not have taken effect" in (await shop["die"].run({}, context)).text
        assert (await shop["shop_calculate"].run({}, context)).text == "token [secret], bot None"
    assert TOKEN not in caplog.text + capfd.readouterr().err


async def test_a_server_over_http_gets_its_headers_and_may_die(with_servers, caplog):
    command, environment = [sys.executable, SHOP, TOKEN], os.environ | {"SHOP_TOKEN": TOKEN}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment
    ) as process:
        try:
            url = process.stdout.readline().strip()
            servers = {"shop": {"url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}, "locked": {"url": url}}
            context = with_servers(servers)
            async with load_features().open_tools(context.settings) as tools:
                shop = served(tools)
                assert (await shop["shop_calculate"].run({}, context)).text.startswith("token [secret]")
                for name in ("die", "shop_calculate", "shop_calculate"):
                    assert "MCP server shop is not available" in (await shop[name].run({}, context)).text
                assert not (await tools[0].run({"expression": "1+1"}, context)).failed
        finally:
            process.kill()
    assert "MCP server locked is not available" in caplog.text


async def test_a_missing_extra_is_reported_with_its_install_command(with_servers, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "agent_core.tools.mcp.connection", raising=False)
    with pytest.raises(SetupError, match=r'pip install "\.\[mcp\]"'):
        async with load_features().open_tools(with_servers({"any": {"command": "any"}}).settings):
            pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_and_other_programs_save_it(tmp_path, encoding):
    entry = {"command": " café ", "args": ["--port", 80], "env": {"DEBUG": True, "A": "${UNSET_NAME:-b}"}, "cwd": None}
    entry["headers"] = {"Authorization": "Bearer\u00a0x"}
    content = {"servers": {"one": entry | {"autoApprove": []}, "two": {"command": "x", "disabled": True}}}
    (path := tmp_path / "mcp.json").write_text(
        json.dumps(content, indent=2, ensure_ascii=False), encoding, newline="\r\n"
    )
    (server,) = read_servers(path)
    assert server.headers == {"Authorization": "Bearer x"}
    assert (server.command, server.args, server.env) == ("café", ("--port", "80"), {"DEBUG": "true", "A": "b"})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"mcpServers": {\n"a": {"command": "x"},\n}}', "line [23].*no comma after the last"),
        ("[]", "must have the form"),
        ('{"mcpServers": {"a": {"comand": "x"}}}', "server “a” needs either"),
        ('{"mcpServers": {"a": {"command": "x", "args": "-v"}}}', "args should be a list"),
        ('{"mcpServers": {"a": {"url": "localhost:80"}}}', "whole address"),
        ('{"mcpServers": {"a": {"command": "${UNSET_NAME}"}}}', "UNSET_NAME, which is not set"),
        ('{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "“a” twice"),
        (None, "cannot be read"),
    ],
)
def test_a_faulty_file_is_reported_with_its_cause(tmp_path, text, complaint):
    if text:
        (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(SetupError, match=complaint):
        read_servers(tmp_path / "mcp.json")


async def test_long_names_stay_apart_and_structured_content_is_given_once(with_servers, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/app/lib")
    context = with_servers({"shop": {"command": sys.executable, "args": [SHOP], "env": {"SHOP_STOCK": "1"}}})
    async with load_features().open_tools(context.settings) as tools:
        stocks = [tool for name, tool in served(tools).items() if "stock" in name and len(name) <= 64]
        assert len(stocks) == 3
        assert (await served(tools)["loader"].run({}, context)).text == "/app/lib"  # or on Heroku it would not start
        assert "shop_read_file" in served(tools)  # or it would take the place of the tool for attachments
        assert (await stocks[2].run({"summary": True}, context)).text == 'Found 1 item.\n{"bolts":41}'
        assert (await stocks[0].run({"summary": False}, context)).text == '{ "bolts": 41 }'


@pytest.mark.parametrize(
    "entry",
    [
        {"args": ["--api-key", "SECRET", "/srv/shop"]},
        {"args": ["/srv/shop", "--access-token=SECRET"]},
        {"args": ["run", "-e", "SHOP_PASSWORD=SECRET", "/srv/shop"]},
        {"args": ["--header", "Authorization: Bearer SECRET"]},
        {"args": ["postgresql://shop:SECRET@db.example.com/orders"]},
        {"args": ["mcp-remote", "https://mcp.example.com/s/SECRET/sse"]},
        {"args": ["--no-auth", "--verbose", "--token", "SECRET"]},
        {"args": ["https://mcp.example.com/orders-of-the-shop-2024", "--author", "Merchant", "--key", "SECRET"]},
        {"env": {"DATABASE": "postgresql://shop:SECRET@db.example.com/orders"}},
        {"url": "https://mcp.example.com/s/SECRET/mcp"},
        {"url": "https://shop:SECRET@mcp.example.com/mcp"},
    ],
)
def test_a_secret_in_a_servers_arguments_or_address_is_blanked_and_nothing_else(entry):
    secret = "Zx81kQ0pLm42nVb7Tc9wYe"
    server = Server(name="shop", **json.loads(json.dumps(entry).replace("SECRET", secret)))
    rest = "/srv/shop, db.example.com/orders, mcp.example.com, --verbose, orders-of-the-shop-2024, Merchant"
    assert server.redact(f"{secret} was refused by {rest}") == f"[secret] was refused by {rest}"
