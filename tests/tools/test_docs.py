import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agent_core.features.weather.tool import Weather
from agent_core.tools.loader import BUILT_IN
from agent_core.tools.mcp.config import read_servers

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/tools.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_table_lists_each_tool_with_its_parameters():
    listed = re.findall(r"^\| `(\w+\(.*?\))`", PAGE, re.MULTILINE)
    tools = (*BUILT_IN, Weather().as_tool())
    assert listed == [f"{tool.name}({', '.join(tool.spec.parameters['properties'])})" for tool in tools]


@pytest.mark.parametrize(("command", "shown"), re.findall(r"^\$ footnote (.*)\n(.*)", PAGE, re.MULTILINE))
def test_each_command_prints_what_the_page_shows(tmp_path, command, shown):
    (tmp_path / "orders.py").write_text(block("python"))
    program = [sys.executable, "-c", "from bots.cli.main import main; main()", *shlex.split(command)]
    environment = os.environ | {"FOOTNOTE_TOOL_MODULES": "orders.py"}
    done = subprocess.run(program, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[:1] == [shown], done.stderr


def test_the_mcp_file_is_valid(tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "token")
    (tmp_path / "mcp.json").write_text(block("json"))
    time, wiki = read_servers(tmp_path / "mcp.json")
    assert (time.command, wiki.headers) == ("uvx", {"Authorization": "Bearer token"})
