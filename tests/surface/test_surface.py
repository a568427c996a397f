"""Programs that follow a release's docs keep working."""

import inspect
import json
from pathlib import Path

import pytest

import agent_core
from agent_core import Agent, Context, Settings, ToolError, conversation, tool, tools
from tests.standins.model import model_standin
from tests.surface.snapshot import listed


def test_no_command_flag_tool_setting_route_or_metric_is_gone():
    released, now = json.loads(Path(__file__).with_name("released.json").read_text()), listed()
    assert {group: sorted({*names} - {*now[group]}) for group, names in released.items()} == {
        group: [] for group in now
    }


def test_the_tools_page_can_import_its_names_from_where_it_does():
    assert (conversation.Source, tools.ToolError) == (agent_core.Source, agent_core.ToolError)


@pytest.mark.parametrize(
    ("documented", "parameters"),
    [
        (Context, "question asker audience cache http"),
        (tool, "timeout changes status local"),
        (ToolError, "fix"),
        (Agent.open, "tools"),
    ],
)
def test_what_the_docs_name_is_still_there(documented, parameters):
    assert {*parameters.split()} <= {*inspect.signature(documented).parameters}


async def test_an_agent_opened_with_no_tools_named_has_those_of_the_features_too():
    async with model_standin([]) as provider, Agent.open(Settings(**provider.settings)) as agent:
        assert {"calculate", "weather"} <= {each.name for each in agent.tools}
