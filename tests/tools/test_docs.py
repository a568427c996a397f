"""The examples on the manual's pages about tools, and in the guide "Your own tool", work as they are shown."""

import re
import shlex
from pathlib import Path

import pytest

from agent_core.features.weather.tool import Weather
from agent_core.settings import Settings
from agent_core.settings.channels import ChannelRules, read_channels
from agent_core.tools.loader import BUILT_IN
from agent_core.tools.mcp.config import read_servers
from agent_core.wiring import load_features
from tests.bots.cli.command import on_a_terminal, run_forked
from tests.standins.model import Use, model_standin

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = "guides/own-tool.md"


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def shown_commands(page):
    """The arguments of each command on a page, with the output that is shown under it."""
    parts = (block.partition("\n") for block in blocks(page, "console"))
    return [(shlex.split(command.removeprefix("$ footnote")), output) for command, _, output in parts]


def shop(asked):
    if "Cancel" in asked.question:
        return f"It says: {asked.results[0]}" if asked.results else Use("cancel_order", number=1043)
    return "Order 1042 was shipped on 3 March [1]." if asked.results else Use("find_order", number=1042)


@pytest.fixture
async def following(tmp_path):
    """Save a page's Python and its setting as it says to. Returns the environment in which to run its commands."""

    def save(page):
        for line, file in re.findall(r"(FOOTNOTE_TOOL_MODULES=([\w.]+))", text_of(page))[:1]:
            (tmp_path / ".env").write_text(line)
            (tmp_path / file).write_text("\n\n".join(blocks(page, "python")))
        return provider.env | {"FOOTNOTE_DATA_DIR": tmp_path / "data"}

    async with model_standin(shop) as provider:
        yield save


def test_the_table_lists_each_tool_with_its_parameters():
    listed = re.findall(r"^\| `(\w+\(.*?\))`", text_of("tools.md"), re.MULTILINE)
    tools = (*BUILT_IN, Weather().as_tool())
    assert listed == [f"{tool.name}({', '.join(tool.spec.parameters['properties'])})" for tool in tools]


@pytest.mark.parametrize("page", ["tools.md", "writing-tools.md", GUIDE])
async def test_each_command_prints_what_the_page_shows(tmp_path, following, page):
    env, commands = following(page), shown_commands(page)
    assert commands
    for arguments, shown in commands:
        ran = await run_forked(*arguments, env=env, cwd=tmp_path)
        assert re.sub(r"\([\d.]+ s\)", "(0.0 s)", ran.err + ran.out).strip() == shown.strip()


async def test_the_guides_tool_is_listed_as_shown(tmp_path, following):
    [shown] = [block for block in blocks(GUIDE, "text") if block.startswith("find_order")]
    ran = await run_forked("tools", env=following(GUIDE), cwd=tmp_path)
    assert shown.replace("/home/you/footnote", str(tmp_path.resolve())) in ran.out


async def test_the_guides_second_tool_runs_once_it_is_approved(tmp_path, following):
    request = blocks(GUIDE, "text")[-1].splitlines()
    async with on_a_terminal("chat", env=following(GUIDE), cwd=tmp_path) as (person, _):
        await person.sees("Ask anything")
        person.types("Cancel order 1043\r")
        seen = await person.sees(request[0], request[-1])
        assert "was cancelled" not in seen and "can also say" not in seen
        person.types("approve\r")
        await person.sees("Order 1043 was cancelled")


def test_the_mcp_file_is_valid(tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "token")
    (tmp_path / "mcp.json").write_text(blocks("mcp.md", "json")[0])
    time, wiki = read_servers(tmp_path / "mcp.json")
    assert (time.command, wiki.headers) == ("uvx", {"Authorization": "Bearer token"})


def test_the_channels_file_is_valid(tmp_path):
    (tmp_path / "channels.toml").write_text(blocks("channels-file.md", "toml")[0])
    finance, desk = read_channels(Settings(channels_file=tmp_path / "channels.toml")).values()
    assert (finance.allows("calculate"), finance.allows("weather"), desk.support) == (True, False, True)


def test_the_channels_page_names_each_key_and_each_tool_that_a_list_can_leave_out():
    named = set(re.findall(r"`(\w+)`", text_of("channels-file.md")))
    always_kept = {"ask_for_details", "hand_over", "list_schedules", "cancel_schedule", "stay_silent"}
    assert {*ChannelRules.model_fields, *load_features().turn_tools} - named == always_kept
